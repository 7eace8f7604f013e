// How time passes for a Partition's instances.

#include <algorithm>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "engine/base/check.h"
#include "engine/base/text.h"
#include "engine/partition/partition.h"
#include "engine/time/held_timers.h"

namespace statehive {
namespace {

// A timer later than this was not merely waiting for a tick: the host was down or suspended.
constexpr Micros kDowntime = 2 * kSecond;
constexpr int kMaxTimersAtOneInstant = 1000;
// Limits one instance's timers that are due together, since nothing else runs between them.
constexpr int64_t kMaxWorkOfDueTimers = 8'500'000;
constexpr int64_t kWorkOfCatchingUp = Environment::kStepBudget;

}  // namespace

void Partition::CatchUpWithClock() {
  const Micros now = clock_.Now();
  if (clock_.history_version() != history_version_) FollowHistory();
  if (!clock_.manual()) AdvanceNow(now);
}

void Partition::FollowHistory() {
  history_version_ = clock_.history_version();
  const std::shared_ptr<const WallHistory> history = clock_.history();
  stepper_.set_wall_offset(history->offset());
  const bool was_holding = holds_timers();
  hold_start_ = history->holds_timers() && !clock_.manual() ? history->holds.back().start : kNever;
  if (!was_holding || holds_timers()) return;
  AdvanceNow(clock_.Now());
  for (Shard& shard : shards_) {
    shard.served_since = now_;
    if (shard.served) LengthenTimersArmedOnHold(shard);
  }
}

void Partition::LengthenTimersArmedOnHold(Shard& shard) {
  const std::shared_ptr<const WallHistory> history = clock_.history();
  if (history->holds.empty()) return;
  shard.ForEachRow([&](const RowRef& ref) {
    if (!HasTimersToLengthen(ref.row(), *history)) return;
    Publish(ref, now_);
    LengthenTimers(ref.row(), *history);
    writer_.EndChain(ref);
    writer_.WriteState(ref, now_, ref.row());
  });
}

Micros Partition::StepTimeOf(Micros deadline, const Shard& shard) {
  if (clock_.manual()) return deadline;
  // A timer's step runs at its deadline, so that a cycle does not drift. After downtime it runs at
  // the present instead, or the cycle would replay every round that it missed.
  if (deadline < shard.served_since) return now_;
  schedule_stats_.timer_lateness.Add(now_ - deadline);
  return now_ - deadline > kDowntime ? now_ : deadline;
}

// The tick's length if `time` falls on a tick. Only the manual clock ticks at such exact times.
std::optional<double> Partition::TickSecondsAt(Micros time) const {
  if (!clock_.manual() || options_.by_hand || clock_.TimeOfTick(clock_.FirstTickFrom(time)) != time)
    return std::nullopt;
  return 1.0 / clock_.tick_rate();
}

bool Partition::FireTimers(const RowRef& ref, Micros limit) {
  if (holds_timers()) return true;
  // A command only happens to find them due.
  const absl::Cleanup restore_trace = [this, kept = std::exchange(trace(), Value()),
                                       caller = std::exchange(caller_, {})] {
    trace() = kept;
    caller_ = caller;
  };
  Micros instant = kNever;
  int at_instant = 0;
  bool was_past_limit = false;
  Micros time = 0;
  const int64_t work_before = work_;
  for (Micros deadline = ref.row().next_deadline(); deadline <= limit;
       deadline = ref.row().next_deadline()) {
    at_instant = std::exchange(instant, deadline) == deadline ? at_instant + 1 : 0;
    time = std::max({time, StepTimeOf(deadline, *ref.shard), ref.row().transition_time()});
    // A cycle that costs more than its period would never catch up, so it skips what it has missed.
    if (!clock_.manual() && work_ - work_before > kWorkOfCatchingUp) time = now_;
    Publish(ref, time);
    const int timer = ref.row().armed(0).timer;
    if (const StepContext& step = Begin(ref, time).context(); step.explaining())
      step.Explain(absl::StrCat("timer ", ref.row().layout().TimerKey(timer)));
    stepper_.FireNextTimer(TickSecondsAt(time));
    // A deletion ends any loop, so the limits do not apply to it.
    const bool loops = !stepper_.deleted() &&
                       at_instant > kMaxTimersAtOneInstant + ref.row().layout().timer_capacity;
    const bool costs_too_much = !stepper_.deleted() && work_ - work_before > kMaxWorkOfDueTimers;
    if (loops) {
      stepper_.Fail(absl::ResourceExhaustedError(absl::StrCat(
          "timers with no delay fired more than ", kMaxTimersAtOneInstant,
          " times in a row; they loop through ", Quote(ref.row().layout().TimerKey(timer)))));
    } else if (costs_too_much) {
      stepper_.Fail(absl::ResourceExhaustedError(
          absl::StrCat("the timers that were due together passed the limit of ",
                       kMaxWorkOfDueTimers, " units of work")));
    }
    // The fault state gets one chance. If the timers go on from there, the instance is frozen.
    ConcludeUnattended(/*must_halt=*/(loops || costs_too_much) &&
                       std::exchange(was_past_limit, true));
    Keep(ref);
    if (stepper_.deleted()) return false;
  }
  return true;
}

std::optional<Micros> Partition::ReleaseAlarm(Micros limit,
                                              absl::FunctionRef<void(Account&)> on_due) {
  const std::optional<TimerWheel::Alarm> alarm =
      holds_timers() ? std::nullopt : wheel_.PopDue(limit);
  if (!alarm.has_value()) return std::nullopt;
  const auto& tables = shard(static_cast<int>(alarm->key >> RowHandle::kBits)).tables();
  const RowHandle handle = RowHandle::FromBits(alarm->key);
  if (handle.table < tables.size() && tables[handle.table] != nullptr) {
    Account& account = tables[handle.table]->account();
    on_due(account);
    account.due.push_back(*alarm);
  }
  return alarm->time;
}

void Partition::FireAlarm(TimerWheel::Alarm alarm) {
  Shard& owner = shard(static_cast<int>(alarm.key >> RowHandle::kBits));
  const RowHandle handle = RowHandle::FromBits(alarm.key);
  if (!owner.Holds(handle)) return;
  const RowRef ref = owner.At(handle);
  if (ref.table->alarm(handle.row) != alarm.time) return;
  AdvanceNow(alarm.time);
  if (!FireTimers(ref, alarm.time)) return;
  const Micros next = ref.table->alarm(handle.row) = ref.row().next_deadline();
  Check(next > alarm.time, "firing an instance's timers leaves none of them due");
  if (next != kNever) wheel_.Add({next, alarm.key});
}

void Partition::Publish(const RowRef& ref, Micros time) {
  if (!ref.table->unpublished().contains(ref.handle.row)) return;
  const RowView before = ref.table->LastPublished(ref.handle.row, ref.row());
  const MutableRow row = ref.row();
  if (CompareRows(before, row) < Impact::kVariables) {
    writer_.WriteState(ref, time, before);
  } else {
    row.set_revision(row.revision() + 1);
    const Cause tick{.kind = Cause::Kind::kTick, .input = Value::Null()};
    writer_.WriteChange(ref, time, before, nullptr, {&tick});
  }
  ref.table->MarkPublished(ref.handle.row);
}

void Partition::PublishAll(Shard& shard) {
  for (uint32_t number = 0; number < shard.tables().size(); ++number) {
    if (const Table* table = shard.tables()[number].get()) {
      table->unpublished().ForEach([&](uint32_t row) { Publish(shard.At({number, row}), now_); });
    }
  }
}

std::optional<uint32_t> Partition::TickRows(Shard& shard, RowHandle first, double dt_seconds,
                                            bool publish) {
  Table& table = *shard.tables()[first.table];
  Account& account = table.account();
  bool has_begun = false;
  for (uint32_t row = table.awake.NextFrom(first.row); row != RowSet::kNoRow;
       row = table.awake.NextFrom(row + 1)) {
    const RowRef ref(&shard, &table, {first.table, row});
    const bool has_timers_due = table.alarm(row) <= now_;
    if (has_timers_due) has_begun = false;
    if (!has_timers_due || (FireTimers(ref, now_) && table.awake.contains(row))) {
      (std::exchange(has_begun, true) ? BeginAnother(ref) : Begin(ref)).Tick(dt_seconds);
      ConcludeUnattended();
      const bool has_nothing_to_keep = stepper_.impact() == Impact::kVariables &&
                                       observer_ != nullptr && !stepper_.changed_heap();
      if (!has_nothing_to_keep) KeepTick(ref, dt_seconds, publish);
    }
    if (!GoOn(account)) return row + 1;
  }
  return std::nullopt;
}

void Partition::KeepTick(const RowRef& ref, double dt_seconds, bool publish) {
  Table& table = *ref.table;
  const Impact impact = stepper_.impact();
  if (impact == Impact::kVisible && table.unpublished().contains(ref.handle.row)) {
    stepper_.set_input(Value::Null());
  } else if (impact == Impact::kVisible) {
    if (dt_seconds != 1.0 / clock_.tick_rate()) stepper_.set_input(Value::Number(dt_seconds));
    return Keep(ref);
  }
  Weigh();
  if (impact == Impact::kVisible) {
    // What earlier ticks did to the variables goes out with this change.
    Record(ref, table.LastPublished(ref.handle.row, stepper_.context().before()), nullptr);
    table.MarkPublished(ref.handle.row);
    Schedule(ref);
    return;
  }
  if (impact >= Impact::kHidden && observer_ == nullptr)
    table.MarkUnpublished(ref.handle.row, stepper_.context().before());
  // A tick that changed nothing, and read nothing but the row, would do the same again.
  const bool settled = impact == Impact::kNothing && !stepper_.context().is_volatile();
  if (settled && options_.sleep) SetAwake(ref, false);
  if (settled || publish) Publish(ref, now_);
}

void Partition::ResetAlarms() {
  wheel_.Clear();
  for (Shard& shard : shards_) {
    if (!shard.served) continue;
    shard.ForEachRow([&](const RowRef& ref) {
      const Micros deadline = ref.table->alarm(ref.handle.row) = ref.row().next_deadline();
      if (deadline != kNever) wheel_.Add({deadline, ref.key()});
    });
  }
}

}  // namespace statehive
