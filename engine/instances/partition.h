// Holds one world's instances, and does the bookkeeping after each step: it writes the record,
// updates the counts, sends the messages, sets the alarm, and notes whether the instance is awake.
//
//   Stepper& stepper = partition.Begin(ref);
//   stepper.SendEvent("open", Value());
//   if (partition.Conclude()) partition.Keep(ref);
//
// Not thread-safe.
#ifndef STATEHIVE_ENGINE_INSTANCES_PARTITION_H_
#define STATEHIVE_ENGINE_INSTANCES_PARTITION_H_

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "engine/instances/accounts.h"
#include "engine/instances/memory_meter.h"
#include "engine/instances/options.h"
#include "engine/instances/outbox.h"
#include "engine/instances/record_writer.h"
#include "engine/instances/shard.h"
#include "engine/instances/stats_by_version.h"
#include "engine/lifecycle/stepper.h"
#include "engine/time/clock.h"
#include "engine/time/timer_wheel.h"

namespace statehive {

// What the worlds of one server have in common. All of it outlives them.
struct WorldContext {
  const WorldOptions& options;
  Clock& clock;
  Catalog& catalog;
  MemoryLimit& memory;
  std::atomic<int64_t>& instance_count;
  int shard_count = 0;
};

class Partition {
 public:
  // It holds the shards numbered [first_shard, end_shard), and serves none yet.
  Partition(const WorldContext& context, int first_shard, int end_shard);

  const WorldOptions& options() const { return options_; }
  const Clock& clock() const { return clock_; }
  int shard_count() const { return shard_count_; }
  std::vector<Shard>& shards() { return shards_; }
  Shard& shard(int number) { return shards_[number - first_shard_]; }
  Shard& ShardOf(uint64_t hash) { return shard(ShardOfHash(hash, shard_count_)); }
  Micros now() const { return now_; }
  void AdvanceNow(Micros time) { now_ = std::max(now_, time); }
  // Picks up jumps of the wall clock and, on the real clock, moves now() to the present.
  void CatchUpWithClock();
  Micros wall_offset() const { return stepper_.context().wall_offset(); }
  bool holds_timers() const { return hold_start_ != kNever; }
  // The records written since the world's owner last took them.
  ByteWriter& records() { return records_; }
  RecordWriter& record_writer() { return writer_; }
  Outbox& outbox() { return outbox_; }

  Accounts& accounts() { return accounts_; }
  Account& no_account() { return no_account_; }
  Account& AccountOfInstance(uint64_t hash, absl::string_view id) {
    const std::optional<RowRef> ref = ShardOf(hash).Find(hash, id);
    return ref.has_value() ? ref->table->account() : no_account_;
  }
  // The units of work of all steps so far, including the cost of writing their records.
  int64_t work() const { return work_; }
  // Charges the account for the work since the last call, and returns whether its turn continues.
  bool GoOn(Account& account) {
    return accounts_.GoOn(account, work_ - std::exchange(work_counted_, work_));
  }
  MemoryMeter& memory() { return meter_; }

  // Finds an instance, fires its due timers, and records what ticks have done to it.
  std::optional<RowRef> Open(uint64_t hash, absl::string_view id) {
    std::optional<RowRef> ref = ShardOf(hash).Find(hash, id);
    if (ref.has_value() && !Open(*ref)) ref.reset();
    return ref;
  }
  // The same for one that has been found. Gives false when a timer has deleted it.
  bool Open(const RowRef& ref) {
    if (ref.table->alarm(ref.handle.row) <= now_ && !FireTimers(ref, now_)) return false;
    if (ref.table->unpublished().size() > 0) Publish(ref, now_);
    return true;
  }

  Stepper& Begin(const RowRef& ref) { return Begin(ref, now_); }
  absl::Status CheckRoomForAnInstance() const;
  // Starts a step on a clear row that is in no table, for a creation or a migration.
  Stepper& BeginDraft(const Definition& definition, absl::string_view id,
                      const std::optional<RowRef>& replaced = std::nullopt);
  // As Stepper::Conclude, but also checks the world's limits on memory and undelivered messages.
  bool Conclude() {
    // Read now, since a step that fails gets its budget back.
    work_ += Environment::kStepBudget - std::max<int64_t>(stepper_.context().budget_left(), 0);
    return stepper_.Conclude() && IsWithinLimits();
  }
  // Concludes a step that has no caller to take an error, so an error faults the instance.
  void ConcludeUnattended(bool must_halt = false) {
    if (!Conclude()) ConcludeAsFault(must_halt);
  }
  // Records an event that made no change, unless its instance or definition has had too many.
  // `explain` gives the reason why it was not applied. Call it between Conclude and Keep.
  void RecordRefusal(const RowRef& ref, const Cause& event, Outcome outcome,
                     absl::FunctionRef<std::string()> explain);
  // The trace that steps get, apart from those of timers. See StepContext::trace.
  Value& trace() { return stepper_.trace(); }
  // Records the concluded step and reschedules the instance. A deletion invalidates `ref`.
  void Keep(const RowRef& ref);
  // The same for a draft, which takes the place of `replaced` if there is one.
  RowRef KeepDraft(uint64_t hash, const DefinitionPtr& definition,
                   const std::optional<RowRef>& replaced);

  // Hands the earliest alarm to its account, if it is due by `limit`, and gives its time.
  std::optional<Micros> ReleaseAlarm(Micros limit, absl::FunctionRef<void(Account&)> on_due);
  void FireAlarm(TimerWheel::Alarm alarm);
  Micros earliest_alarm() const { return holds_timers() ? kNever : wheel_.Earliest(); }
  bool any_awake() const { return awake_count_ > 0; }
  bool has_senders() const;  // Whether any instance has a definition that calls send().
  // Ticks one instance. With `publish`, what ticks have done to its variables is recorded.
  void TickRow(const RowRef& ref, double dt_seconds, bool publish);
  // Records what ticks have done to variables.
  void PublishAll(Shard& shard);

  // For recovery: puts a row in place of any with its id, and records nothing.
  RowRef Restore(uint64_t hash, const DefinitionPtr& definition, absl::string_view id, RowView row);
  // Starts serving a loaded shard: sets its alarms, wakes the instances that need ticks, and
  // resends unacknowledged messages.
  void Serve(Shard& shard, int64_t since_version);
  // Empties a shard that is to be another node's.
  void Drop(Shard& shard);
  // Frees what deleted instances and definitions have left behind.
  void Tidy(const Catalog& catalog);

  const StatsByVersion& stats() const { return stats_; }
  ScheduleStats& schedule_stats() { return schedule_stats_; }

 private:
  Stepper& Begin(const RowRef& ref, Micros time) {
    stepper_.Begin(ref.table->machine(), ref.row().words(), ref.id(), time);
    stepping_.parts = &ref.table->machine().parts();
    stepping_.account = &ref.table->account();
    stepping_.replaced.reset();
    return stepper_;
  }
  bool IsWithinLimits() {
    const bool may_exceed_a_limit = stepper_.changed_heap() || stepping_.replaced.has_value() ||
                                    !stepper_.context().messages().empty();
    return !may_exceed_a_limit || CheckLimits();
  }

  bool CheckLimits();

  void ConcludeAsFault(bool must_halt);
  // Counts what the concluded step has done to the size of its instance.
  void Weigh();

  void FollowHistory();
  void Record(const RowRef& ref, RowView before, const Definition* old_definition);
  void Publish(const RowRef& ref, Micros time);
  // Returns false if a timer deleted the instance.
  bool FireTimers(const RowRef& ref, Micros limit);
  Micros StepTimeOf(Micros deadline, const Shard& shard);
  std::optional<double> TickSecondsAt(Micros time) const;
  void Schedule(const RowRef& ref);
  void SetAwake(const RowRef& ref, bool awake) {
    const int change = ref.table->awake.Set(ref.handle.row, awake);
    awake_count_ += change;
    ref.table->account().awake += change;
  }
  void ResetAlarms();
  void LengthenTimersArmedOnHold(Shard& shard);
  void Remove(const RowRef& ref);
  RowRef Place(uint64_t hash, const DefinitionPtr& definition, absl::string_view id, RowView row);

  const WorldOptions& options_;
  const Clock& clock_;
  const int first_shard_;
  const int shard_count_;
  std::atomic<int64_t>& instance_count_;
  MemoryMeter meter_;

  Accounts accounts_;
  Account& no_account_;
  StatsByVersion stats_;  // Before the shards, whose tables refer to it.
  std::vector<Shard> shards_;
  Micros now_ = 0;
  Stepper stepper_;
  struct {
    const MachineParts* parts = nullptr;
    Account* account = nullptr;
    std::optional<Footprint> replaced;  // Only for a draft: the size of what it replaces.
  } stepping_;
  int64_t work_ = 0;
  int64_t work_counted_ = 0;

  uint64_t history_version_ = 0;
  Micros hold_start_ = kNever;
  OwnedRow draft_;
  RecordWriter writer_;
  ByteWriter& records_ = writer_.records();
  Outbox outbox_;
  TimerWheel wheel_;
  int64_t awake_count_ = 0;
  std::array<Micros, 1024> refusals_paid_until_{};  // By the hash of an id.
  ScheduleStats schedule_stats_;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_INSTANCES_PARTITION_H_
