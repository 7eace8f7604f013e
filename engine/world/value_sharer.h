// Makes equal values share their memory again after a recovery. Running instances share their
// defaults, their creation variables and whatever was broadcast or sent to many; without this, a
// restart would give each its own copy.
//
// Not thread-safe.
#ifndef STATEHIVE_ENGINE_WORLD_VALUE_SHARER_H_
#define STATEHIVE_ENGINE_WORLD_VALUE_SHARER_H_

#include <cstdint>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "engine/records/definition.h"

namespace statehive {

class ValueSharer {
 public:
  void Share(MutableRow row, const Definition& definition);
  void Share(Value& value) { Visit(value, /*is_default=*/false); }

 private:
  using ByHash = absl::flat_hash_map<uint64_t, Value>;

  // Gives the hash of its content.
  uint64_t Visit(Value& value, bool is_default);
  void ForgetUnused();

  absl::flat_hash_set<uint32_t> seen_definitions_;
  ByHash defaults_;
  ByHash large_;
  ByHash small_;  // Only recent ones, since an entry costs as much as a small value.
  size_t bytes_since_purge_ = 0;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_WORLD_VALUE_SHARER_H_
