// Holds one world's instances, and does the bookkeeping after each step: it writes the record,
// updates the counts, sends the messages, sets the alarm, and notes whether the instance is awake.
//
//   Stepper& stepper = partition.Begin(ref);
//   stepper.SendEvent("open", Value());
//   if (partition.Conclude()) partition.Keep(ref);
//
// Not thread-safe.
#ifndef STATEHIVE_ENGINE_PARTITION_PARTITION_H_
#define STATEHIVE_ENGINE_PARTITION_PARTITION_H_

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <memory_resource>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "engine/instances/accounts.h"
#include "engine/instances/fences.h"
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

// For WorldOptions::observer. Its methods must not step the world.
class StepObserver {
 public:
  virtual ~StepObserver() = default;

  // Called for each step that does more than change variables. `before` is clear for a creation,
  // and of the old version for a migration. A row that the step deletes is still there.
  virtual void OnChange(const RowRef& ref, RowView before, const Stepper& stepper) = 0;
  // After Partition::AskForExplainers, this is called before each step. It may give null.
  virtual StepContext::Explainer ExplainerOfStep() { return nullptr; }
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
  FenceKeeper& fences() { return fences_; }
  // Takes up WorldOptions::fences, and counts the instances again if those have changed.
  void FollowFences();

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
  // The same, if the last Begin was at this time and for a row of the same table.
  [[gnu::always_inline]] Stepper& BeginAnother(const RowRef& ref) {
    stepper_.BeginAnother(ref.row().words(), ref.id());
    NoteStepOf(ref.key());
    return stepper_;
  }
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
  // The name that the changes of commands are recorded with.
  absl::string_view& caller() { return caller_; }
  // Records the concluded step and reschedules the instance. A deletion invalidates `ref`.
  void Keep(const RowRef& ref);
  // The same for a draft, which takes the place of `replaced` if there is one.
  RowRef KeepDraft(uint64_t hash, const DefinitionPtr& definition,
                   const std::optional<RowRef>& replaced);

  // Adds an instance that was exported at `export_time`, with its times moved to the present.
  absl::Status Import(const DefinitionPtr& definition, absl::string_view id, RowView row,
                      Micros export_time, const AccessScope* scope = nullptr);

  // These are for a world with an observer.
  static constexpr uint64_t kNoKey = UINT64_MAX;
  // The RowRef::key of the instance in the latest step, from before it; kNoKey for a creation.
  uint64_t stepped_key() const { return stepping_.key; }
  void AskForExplainers(bool ask) {
    asks_for_explainers_ = ask;
    stepper_.set_explainer(nullptr);
  }
  // Adds a tag for which IsPlainTag holds, or with `max_stacks` 0 removes it, without a step. Gives
  // false, having done nothing, if this instance needs a step after all.
  [[gnu::always_inline]] bool ChangePlainTag(const RowRef& ref, int tag, int max_stacks) {
    const MutableRow row = ref.row();
    if (row.status() != RunStatus::kRunning || ref.table->alarm(ref.handle.row) <= now_ ||
        !GetRareField(row, RareField::kPostbox).is_undefined()) {
      return false;
    }
    const int stacks = std::min(row.added_stacks(tag) + 1, max_stacks);
    if (stacks == row.added_stacks(tag)) return true;
    row.set_added_stacks(tag, stacks);
    row.set_revision(row.revision() + 1);
    ref.table->NoteTag(ref.handle.row, tag, stacks > 0 || row.HasTag(tag));
    Wake(ref);
    return true;
  }
  // Whether a row has been removed since the last Tidy.
  bool has_removed_rows() const { return has_removed_rows_; }

  // Hands the earliest alarm to its account, if it is due by `limit`, and gives its time.
  std::optional<Micros> ReleaseAlarm(Micros limit, absl::FunctionRef<void(Account&)> on_due);
  void FireAlarm(TimerWheel::Alarm alarm);
  Micros earliest_alarm() const { return holds_timers() ? kNever : wheel_.Earliest(); }
  bool any_awake() const { return awake_count_ > 0; }
  bool has_senders() const;  // Whether any instance has a definition that calls send().
  // Ticks the table's awake rows from `first` on. If its account's turn ends, it gives the row to
  // go on from. With `publish`, what ticks have done to variables is recorded.
  std::optional<uint32_t> TickRows(Shard& shard, RowHandle first, double dt_seconds, bool publish);
  // Ticks one instance, which has no timer due, and publishes it.
  void TickRow(const RowRef& ref, double dt_seconds) {
    Begin(ref).Tick(dt_seconds);
    ConcludeUnattended();
    KeepTick(ref, dt_seconds, /*publish=*/true);
  }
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
    NoteStepOf(ref.key());
    return stepper_;
  }
  Stepper& BeginOnDraft(const Definition& definition, absl::string_view id,
                        const std::optional<RowRef>& replaced);
  void NoteStepOf(uint64_t key) {
    stepping_.key = key;
    if (asks_for_explainers_) [[unlikely]]
      AskForExplainer();
  }
  void AskForExplainer();
  bool IsWithinLimits() {
    const bool may_exceed_a_limit = stepper_.changed_heap() || stepping_.replaced.has_value() ||
                                    !stepper_.context().messages().empty();
    return !may_exceed_a_limit || CheckLimits();
  }

  bool CheckLimits();

  void ConcludeAsFault(bool must_halt);
  // Counts what the concluded step has done to the size of its instance.
  void Weigh();

  void KeepTick(const RowRef& ref, double dt_seconds, bool publish);

  void FollowHistory();
  void Record(const RowRef& ref, RowView before, const Definition* old_definition);
  void WriteRecord(const RowRef& ref, RowView before, const Definition* old_definition);
  void Publish(const RowRef& ref, Micros time);
  // Returns false if a timer deleted the instance.
  bool FireTimers(const RowRef& ref, Micros limit);
  Micros StepTimeOf(Micros deadline, const Shard& shard);
  std::optional<double> TickSecondsAt(Micros time) const;
  void Schedule(const RowRef& ref);
  // Wakes the instance if it needs ticks, and otherwise puts it to sleep.
  [[gnu::always_inline]] void Wake(const RowRef& ref) {
    const MachineParts& parts = ref.table->machine().parts();
    if (!parts.ticks && parts.systems == nullptr) return;
    const RowView row = ref.row();
    SetAwake(ref,
             row.status() == RunStatus::kRunning && (parts.ticks || parts.systems->WantTicks(row)));
  }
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
  FenceKeeper fences_;
  StepObserver* const observer_;
  bool asks_for_explainers_ = false;
  bool has_removed_rows_ = false;
  // With an observer, the queues of alarms reuse their memory, so that a frame allocates none.
  std::pmr::unsynchronized_pool_resource alarm_pool_;
  std::pmr::memory_resource* const alarm_memory_ =
      observer_ != nullptr ? &alarm_pool_ : std::pmr::new_delete_resource();

  Accounts accounts_;
  Account& no_account_;
  StatsByVersion stats_;  // Before the shards, whose tables refer to it.
  std::vector<Shard> shards_;
  Micros now_ = 0;
  Stepper stepper_;
  absl::string_view caller_;
  struct {
    const MachineParts* parts = nullptr;
    Account* account = nullptr;
    uint64_t key = kNoKey;
    std::optional<Footprint> replaced;  // Only for a draft: the size of what it replaces.
  } stepping_;
  int64_t work_ = 0;
  int64_t work_counted_ = 0;

  uint64_t history_version_ = 0;
  Micros hold_start_ = kNever;
  OwnedRow draft_;
  OwnedRow clear_row_;  // What an imported instance was before.
  RecordWriter writer_;
  ByteWriter& records_ = writer_.records();
  Outbox outbox_;
  TimerWheel wheel_{alarm_memory_};
  int64_t awake_count_ = 0;
  std::array<Micros, 1024> refusals_paid_until_{};  // By the hash of an id.
  ScheduleStats schedule_stats_;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_PARTITION_PARTITION_H_
