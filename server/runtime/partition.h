// One worker's share of the instances, and all that follows from stepping one of them: its record,
// its counts, its letters, its alarm, and whether it is awake.
//
//   Stepper& stepper = partition.Begin(ref);
//   stepper.SendEvent("open", Value());
//   if (partition.Conclude()) partition.Keep(ref);
//
// Not thread-safe.
#ifndef STATEHIVE_SERVER_RUNTIME_PARTITION_H_
#define STATEHIVE_SERVER_RUNTIME_PARTITION_H_

#include <algorithm>
#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/btree_map.h"
#include "server/machine/stepper.h"
#include "server/runtime/clock.h"
#include "server/runtime/options.h"
#include "server/runtime/outbox.h"
#include "server/runtime/shard.h"
#include "server/runtime/timer_wheel.h"

namespace statehive {

class Partition {
 public:
  // It holds the shards numbered [first_shard, end_shard) of `shard_count`, and serves none yet.
  // `instance_count` is that of all partitions.
  Partition(const RuntimeOptions& options, const Clock& clock, int first_shard, int end_shard,
            int shard_count, std::atomic<int64_t>& instance_count);

  int shard_count() const { return shard_count_; }
  std::vector<Shard>& shards() { return shards_; }
  Shard& shard(int number) { return shards_[number - first_shard_]; }
  Shard& ShardOf(uint64_t hash) { return shard(ShardOfHash(hash, shard_count_)); }
  Micros now() const { return now_; }
  void AdvanceNow(Micros time) { now_ = std::max(now_, time); }
  // The records that the next commit will hold.
  ByteWriter& journal() { return journal_; }
  Outbox& outbox() { return outbox_; }
  // What the last step spent of its budget, if there has been one since the last call.
  int64_t TakeWork() { return std::exchange(last_work_, 0); }

  // Finds an instance, with its due timers fired and all that ticks did to it recorded.
  std::optional<RowRef> Open(uint64_t hash, absl::string_view id) {
    std::optional<RowRef> ref = ShardOf(hash).Find(hash, id);
    if (ref.has_value() && ref->table->alarm(ref->handle.row) <= now_ && !FireTimers(*ref, now_)) {
      ref.reset();
    }
    if (ref.has_value() && ref->table->unpublished().size() > 0) Publish(*ref, now_);
    return ref;
  }

  Stepper& Begin(const RowRef& ref) { return Begin(ref, now_); }
  absl::Status CheckRoomForAnInstance() const;
  // Starts a step on a clear row that is in no table, for a creation or a migration.
  Stepper& BeginDraft(const Definition& definition, absl::string_view id);
  // As Stepper::Conclude, with the limits that only the runtime knows.
  bool Conclude() {
    // Read now, since a step that fails gets its budget back.
    last_work_ = Environment::kStepBudget - std::max<int64_t>(stepper_.context().budget_left(), 0);
    if (!stepper_.context().messages().empty()) {
      stepper_.Fail(outbox_.CheckRoom(stepper_.context().id(), stepper_.context().messages()));
    }
    return stepper_.Conclude();
  }
  // Makes the concluded step part of the next commit. After a deletion, `ref` is no longer valid.
  void Keep(const RowRef& ref);
  // The same for a draft, which takes the place of `replaced` if there is one.
  RowRef KeepDraft(uint64_t hash, const DefinitionPtr& definition,
                   const std::optional<RowRef>& replaced);

  void Deliver(const Letter& letter);

  // Fires the earliest timers, if they are due by `limit`. Gives false when none is.
  bool FireEarliest(Micros limit);
  Micros earliest_alarm() const { return wheel_.Earliest(); }
  bool any_awake() const { return awake_count_ > 0; }
  bool has_senders() const;  // Whether any instance has a definition that calls send().
  // `elapsed` counts the ticks since the last, which is more than 1 after an overrun.
  void Tick(Shard& shard, int64_t tick, int64_t elapsed);
  // Records what ticks have done to variables.
  void PublishAll(Shard& shard);

  // For recovery: puts a row in place of any with its id, and records nothing.
  void Restore(uint64_t hash, const DefinitionPtr& definition, absl::string_view id, RowView row);
  // Once it is loaded: sets its alarms, wakes whatever can tick, and sends what has no receipt.
  void Serve(Shard& shard, int64_t tenure);
  // Empties a shard that is to be another node's.
  void Drop(Shard& shard);
  // Frees what deleted instances and definitions have left behind.
  void Tidy(const Catalog& catalog);

  const absl::btree_map<uint32_t, std::unique_ptr<DefinitionStats>>& definition_stats() const {
    return definition_stats_;
  }
  const absl::btree_map<std::string, NamedStats>& stats_of_deleted_versions() const {
    return stats_of_deleted_versions_;
  }
  ScheduleStats& schedule_stats() { return schedule_stats_; }

 private:
  Stepper& Begin(const RowRef& ref, Micros time) {
    stepper_.Begin(ref.table->machine(), ref.row().words(), ref.id(), time);
    return stepper_;
  }
  // Concludes a step that no caller waits for, so that an error is a fault.
  void ConcludeUnattended();
  void Record(const RowRef& ref, RowView before, const Definition* old_definition);
  void Publish(const RowRef& ref, Micros time);
  void TickRow(const RowRef& ref, double dt_seconds, bool publish);
  // Gives false when one of them deleted the instance.
  bool FireTimers(const RowRef& ref, Micros limit);
  Micros StepTimeOf(Micros deadline, const Shard& shard);
  std::optional<double> TickSecondsAt(Micros time) const;
  void Schedule(const RowRef& ref);
  void SetAwake(const RowRef& ref, bool awake) {
    awake_count_ += ref.table->awake.Set(ref.handle.row, awake);
  }
  void ResetAlarms();
  void Remove(const RowRef& ref);
  RowRef Place(uint64_t hash, const DefinitionPtr& definition, absl::string_view id, RowView row);

  const RuntimeOptions& options_;
  const Clock& clock_;
  const int first_shard_;
  const int shard_count_;
  std::atomic<int64_t>& instance_count_;
  absl::btree_map<std::string, NamedStats> stats_of_deleted_versions_;
  // Before the shards, whose tables refer to them.
  absl::btree_map<uint32_t, std::unique_ptr<DefinitionStats>> definition_stats_;
  std::vector<Shard> shards_;
  Micros now_ = 0;
  Stepper stepper_;
  int64_t last_work_ = 0;
  OwnedRow draft_;
  ByteWriter journal_;
  Outbox outbox_;
  TimerWheel wheel_;
  int64_t awake_count_ = 0;
  ScheduleStats schedule_stats_;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_RUNTIME_PARTITION_H_
