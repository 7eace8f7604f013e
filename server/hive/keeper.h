// What a hive needs of the work that outlasts its journal: archived history and subscriptions.
// server/history implements it. Thread-safe.
#ifndef STATEHIVE_SERVER_HIVE_KEEPER_H_
#define STATEHIVE_SERVER_HIVE_KEEPER_H_

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "server/store/store.h"

namespace statehive {

class Keeper {
 public:
  virtual ~Keeper() = default;

  // Ends its threads.
  virtual void Stop() = 0;
  // Whether archived changes may refer to the definition with this id.
  virtual bool NeedsDefinition(uint32_t id) = 0;
  // Whether that revision of the instance, given by its hash, was purged and is not yet trimmed.
  virtual bool IsPurged(uint64_t id_hash, int64_t revision) = 0;
  // For a backup: gives its blobs as they are at one moment. The journal must be pinned first.
  virtual absl::Status Copy(absl::FunctionRef<absl::Status(const Blob&)> add) = 0;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_HIVE_KEEPER_H_
