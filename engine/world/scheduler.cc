#include "engine/world/scheduler.h"

#include <utility>

namespace statehive {
namespace {

enum WorkKind : uint8_t { kTimers, kTick, kCommands, kMessages, kWorkKinds };

// Handing an alarm to its account is quick, so many go between two turns.
constexpr int kAlarmsBetweenTurns = 4000;

}  // namespace

bool Scheduler::RunSlice(Micros target) {
  accounts_.StartClock();
  const Micros slice_end = accounts_.last_look() + (clock_.manual() ? 10 : 1) * kSlice;
  while (accounts_.last_look() < slice_end) {
    const bool has_more = clock_.manual() ? ReleaseNextMoment(target) : ReleaseDueWork();
    if (Account* account = accounts_.Next()) {
      TakeTurn(*account);
    } else if (has_more) {
      accounts_.Charge(partition_.no_account());
    } else {
      return false;
    }
  }
  return true;
}

void Scheduler::ForEachRunning(Shard& shard, bool (*has_rule)(const MachineParts&),
                               absl::FunctionRef<void(const RowRef&)> visit) {
  for (uint32_t number = 0; shard.served && number < shard.tables().size(); ++number) {
    const Table* table = shard.tables()[number].get();
    if (table == nullptr || !has_rule(table->machine().parts())) continue;
    for (uint32_t row = 0; row < table->end(); ++row) {
      if (table->row(row).status() == RunStatus::kRunning) visit(shard.At({number, row}));
    }
  }
}

void Scheduler::FollowWallClock(Shard& shard) {
  const auto has_calendars = [](const MachineParts& parts) { return !parts.calendars.empty(); };

  partition_.PublishAll(shard);
  ForEachRunning(shard, has_calendars, [&](const RowRef& ref) {
    partition_.Begin(ref).FollowWallClock();
    if (partition_.Conclude()) partition_.Keep(ref);
  });
}

void Scheduler::Serve(Shard& shard) {
  FollowWallClock(shard);
  const auto has_grace = [](const MachineParts& parts) { return parts.outage_grace > 0; };
  ForEachRunning(shard, has_grace, [&](const RowRef& ref) {
    if (ref.row().next_deadline() >= partition_.now()) return;
    partition_.Begin(ref).HoldOverdueTimers();
    if (partition_.Conclude()) partition_.Keep(ref);
  });
}

Micros Scheduler::NextTickTime() {
  const Micros next = partition_.any_awake() ? partition_.now() + 1 : partition_.earliest_alarm();
  if (next != kNever) {
    const int64_t tick = clock_.FirstTickFrom(std::max(next, partition_.now() + 1));
    planned_tick_ = std::min(planned_tick_, tick);
  }
  return planned_tick_ == kNoTick ? kNever : clock_.TimeOfTick(planned_tick_);
}

bool Scheduler::ReleaseDueWork() {
  const Micros due = NextTickTime();
  partition_.CatchUpWithClock();
  if (std::exchange(wall_offset_, partition_.wall_offset()) != partition_.wall_offset()) {
    for (Shard& shard : partition_.shards()) FollowWallClock(shard);
  }
  if (partition_.now() >= due) {
    // Missed ticks are not replayed: this tick's elapsed time covers them.
    const int64_t tick = clock_.FirstTickAfter(partition_.now()) - 1;
    due_since_tick_ = std::exchange(planned_tick_, kNoTick);
    // A gap that the clock has skipped is downtime, and does not count as elapsed time.
    if (partition_.shards().front().served_since > due) due_since_tick_ = tick;
    alarms_due_by_ = partition_.now();
    ReleaseTick(tick, tick - due_since_tick_ + 1);
  }
  for (int count = 0; count < kAlarmsBetweenTurns; ++count) {
    if (!ReleaseAlarm(alarms_due_by_).has_value()) return false;
  }
  return true;
}

// One moment's work is finished before the next is begun, and a timer's moment is its deadline.
bool Scheduler::ReleaseNextMoment(Micros target) {
  if (accounts_.any_ready()) return true;
  const int64_t tick = std::max({current_tick_ + 1, clock_.FirstTickAfter(clock_.start_time()),
                                 clock_.FirstTickFrom(partition_.now())});
  const Micros tick_time = partition_.any_awake() ? clock_.TimeOfTick(tick) : kNever;
  if (const std::optional<Micros> moment = ReleaseAlarm(std::min(target, tick_time))) {
    while (ReleaseAlarm(*moment).has_value()) {
    }
    return true;
  }
  partition_.AdvanceNow(std::min(target, tick_time));
  if (tick_time > target) {
    current_tick_ = clock_.FirstTickAfter(target) - 1;
    return false;
  }
  ReleaseTick(tick, 1);
  return true;
}

std::optional<Micros> Scheduler::ReleaseAlarm(Micros limit) {
  return partition_.ReleaseAlarm(limit, [&](Account& account) { NoteTimedWork(account); });
}

void Scheduler::ReleaseTick(int64_t tick, int64_t elapsed) {
  current_tick_ = tick;
  if (!partition_.any_awake()) return;
  for (const auto& [name, account] : accounts_.all()) {
    if (account->awake == 0) continue;
    NoteTimedWork(*account);
    account->ticks_owed += elapsed;
  }
}

void Scheduler::NoteTimedWork(Account& account) {
  if (!account.has_timed_work()) {
    account.timed_work_tick = due_since_tick_;
    account.timed_work_start = accounts_.last_look();
  }
  accounts_.Wake(account);
}

void Scheduler::FinishTimedWork(Account& account) {
  accounts_.Charge(account);
  ScheduleStats& stats = partition_.schedule_stats();
  stats.tick_duration.Add(accounts_.last_look() - account.timed_work_start);
  if (!clock_.manual() && clock_.Now() > clock_.TimeOfTick(account.timed_work_tick + 1)) {
    ++stats.tick_overruns;
  }
  account.timed_work_tick = current_tick_;
  account.timed_work_start = accounts_.last_look();
}

void Scheduler::ContinueTick(Account& account) {
  Account::Tick& tick = account.tick;
  const int rate = clock_.tick_rate();
  const double dt_seconds = static_cast<double>(tick.elapsed) / rate;
  for (auto place = account.tables.lower_bound(tick.table); place != account.tables.end();
       ++place) {
    if (std::exchange(tick.table, *place) != *place) tick.row = 0;
    Shard& owner = partition_.shard(place->first);
    Table* table =
        place->second < owner.tables().size() ? owner.tables()[place->second].get() : nullptr;
    if (table == nullptr || &table->account() != &account) continue;
    // Each shard publishes once a second, on a different tick, to spread the cost of the records.
    const bool publish = (tick.number + owner.number()) % rate < tick.elapsed;
    if (const std::optional<uint32_t> next =
            partition_.TickRows(owner, {place->second, tick.row}, dt_seconds, publish)) {
      tick.row = *next;
      return;
    }
  }
  tick.elapsed = 0;
}

void Scheduler::Receive(const MessageBatch& messages) {
  for (const Ack& ack : messages.acks) partition_.outbox().Acknowledge(ack);
  accounts_.StartClock();
  for (const Envelope& envelope : messages.envelopes) partition_.GoOn(inbox_.Receive(envelope));
}

void Scheduler::TakeTurn(Account& account) {
  for (int tried = 0; tried < kWorkKinds; ++tried) {
    const int kind = clock_.manual() ? tried : account.next_kind;
    account.next_kind = (kind + 1) % kWorkKinds;
    if (Work(account, kind)) break;
  }
  if (account.has_work()) accounts_.Wake(account);
}

bool Scheduler::Work(Account& account, int kind) {
  if (kind == kTimers && !account.due.empty()) {
    do {
      partition_.FireAlarm(account.due.front());
      account.due.pop_front();
    } while (partition_.GoOn(account) && !account.due.empty());
    if (!account.due.empty() || clock_.manual()) return true;
    // An instance that a timer has woken is ticked at this very tick.
    if (account.awake > 0 && !account.has_timed_work() && account.tick.number < current_tick_) {
      account.ticks_owed = 1;
    }
    if (!account.has_timed_work()) FinishTimedWork(account);
    return true;
  }
  // A tick waits for the timers before it, but not for those of later ticks.
  if (kind == kTick &&
      (account.tick.elapsed > 0 || account.ticks_owed > (account.due.empty() ? 0 : 1))) {
    if (account.tick.elapsed == 0)
      account.tick = {current_tick_, std::exchange(account.ticks_owed, 0)};
    ContinueTick(account);
    if (account.tick.elapsed == 0) FinishTimedWork(account);
    return true;
  }
  if (kind == kCommands && !account.commands.empty()) {
    runner_.RunWaiting(account);
    return true;
  }
  if (kind == kMessages && !account.mailboxes.empty()) {
    do {
      inbox_.DeliverNext(account);
    } while (partition_.GoOn(account) && !account.mailboxes.empty());
    return true;
  }
  return false;
}

}  // namespace statehive
