// Counts the memory that one partition's instances take, and refuses growth near the limit.
//
// Not thread-safe.
#ifndef STATEHIVE_ENGINE_INSTANCES_MEMORY_METER_H_
#define STATEHIVE_ENGINE_INSTANCES_MEMORY_METER_H_

#include <cstdint>
#include <optional>

#include "engine/instances/accounts.h"
#include "engine/instances/memory_limit.h"
#include "engine/lifecycle/stepper.h"

namespace statehive {

class MemoryMeter {
 public:
  MemoryMeter(MemoryLimit& limit, int threads, int shard_count)
      : limit_(limit), threads_(threads), shard_count_(shard_count) {}

  // Whether an owner that has `owned` bytes in this partition may take `more`.
  bool MayHoldMore(int64_t owned, int64_t more);
  // RESOURCE_EXHAUSTED if the step that `stepper` has taken grows its instance more than the
  // account may. `replaced` is for a new row: the size of the row whose place it takes.
  absl::Status CheckGrowth(const Stepper& stepper, const MachineParts& parts,
                           const Account& account, const std::optional<Footprint>& replaced);
  // Counts a change in the size of the account's instances.
  void Add(Account& account, const Footprint& more);

 private:
  void NoteAllocation(int64_t bytes);

  MemoryLimit& limit_;
  const int threads_;
  const int shard_count_;
  int64_t bytes_since_measure_ = 0;
  int64_t unreported_stored_bytes_ = 0;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_INSTANCES_MEMORY_METER_H_
