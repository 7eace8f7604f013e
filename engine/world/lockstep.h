// Moves one or several worlds through time on the manual clock. Messages are delivered between the
// steps, in sorted rounds, so that no result depends on how many worlds share the shards, or on how
// their threads are timed.
//
// Not thread-safe.
#ifndef STATEHIVE_ENGINE_WORLD_LOCKSTEP_H_
#define STATEHIVE_ENGINE_WORLD_LOCKSTEP_H_

#include <cstdint>
#include <functional>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/world/scheduler.h"

namespace statehive {

class Lockstep {
 public:
  using Job = absl::FunctionRef<void(Scheduler&, int world_number)>;
  struct Worlds {
    std::vector<uint16_t> world_of_shard;  // In rising order.
    // Runs the job for each world, perhaps side by side, and waits for them all.
    std::function<absl::Status(Job)> run;
    // Gives the messages that the worlds have sent since the last call.
    std::function<MessageBatch()> take_sent;
  };

  Lockstep(Clock& clock, Worlds worlds) : clock_(clock), worlds_(std::move(worlds)) {}

  // Call it after each batch. It delivers the messages that the batch led to.
  absl::Status FinishBatch(const Batch& batch);
  absl::Status DeliverMessages();
  // Returns the time reached, which falls short if `is_cancelled` returns true on the way.
  absl::StatusOr<Micros> Advance(Micros duration, absl::FunctionRef<bool()> is_cancelled);
  // Moves the clock, and runs nothing.
  absl::StatusOr<Micros> Skip(Micros duration);

 private:
  size_t world_count() const { return worlds_.world_of_shard.back() + 1; }
  absl::StatusOr<Micros> NextStop(Micros target);
  absl::Status MoveTo(Micros target, absl::FunctionRef<bool()> is_cancelled);

  Clock& clock_;
  const Worlds worlds_;
  MessageBatch undelivered_;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_WORLD_LOCKSTEP_H_
