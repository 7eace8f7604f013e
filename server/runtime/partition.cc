#include "server/runtime/partition.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "server/expr/text.h"

namespace statehive {
namespace {

// A timer later than this was not merely waiting for a tick: the host was down or suspended.
constexpr Micros kDowntime = 2 * kSecond;
constexpr int kMaxTimersAtOneInstant = 1000;
constexpr size_t kMaxBytesOfDueTimers = 128 << 20;

uint64_t AlarmKey(const RowRef& ref) {
  return static_cast<uint64_t>(ref.shard->number()) << RowHandle::kBits | ref.handle.bits();
}

}  // namespace

Partition::Partition(const RuntimeOptions& options, const Clock& clock, int first_shard,
                     int end_shard, int shard_count, std::atomic<int64_t>& instance_count)
    : options_(options),
      clock_(clock),
      first_shard_(first_shard),
      shard_count_(shard_count),
      instance_count_(instance_count),
      outbox_(shard_count) {
  shards_.reserve(end_shard - first_shard);
  for (int number = first_shard; number < end_shard; ++number) shards_.emplace_back(number);
  stepper_.set_explainer(options.explain, options.trail);
}

absl::Status Partition::CheckRoomForAnInstance() const {
  if (instance_count_.load(std::memory_order_relaxed) < options_.max_instances)
    return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat("the server has its limit of ", options_.max_instances,
                   " instances; delete some, or raise --max-instances"));
}

Stepper& Partition::BeginDraft(const Definition& definition, absl::string_view id) {
  stepper_.Begin(*definition.machine, draft_.Reset(definition.layout()).words(), id, now_);
  return stepper_;
}

void Partition::ConcludeUnattended() {
  if (!Conclude()) stepper_.ConcludeAsFault();
}

void Partition::Record(const RowRef& ref, RowView before, const Definition* old_definition) {
  const StepContext& context = stepper_.context();
  const MutableRow row = ref.row();
  row.set_revision(row.revision() + 1);
  WriteChangeRecord(journal_, ref.view(), context.now(), before, old_definition,
                    StepSummary::Of(stepper_));
  DefinitionStats& stats = ref.table->stats();
  stats.CountStep(context.effects());
  if (context.faulted()) ++stats.faults;
  if (context.deferred()) ++stats.deferred_steps;
  for (const Message& message : context.messages()) {
    outbox_.Send(ref.shard->number(), ref.id(), message, /*is_return=*/false, journal_);
  }
}

void Partition::Keep(const RowRef& ref) {
  const Impact impact = stepper_.impact();
  if (impact == Impact::kNothing) return;
  if (impact == Impact::kHidden) {
    WriteStateRecord(journal_, ref.view(), stepper_.context().now());
  } else if (impact != Impact::kTransient) {
    Record(ref, stepper_.context().before(), nullptr);
  }
  if (stepper_.deleted()) {
    Remove(ref);
  } else {
    Schedule(ref);
  }
}

RowRef Partition::Place(uint64_t hash, const DefinitionPtr& definition, absl::string_view id,
                        RowView row) {
  std::unique_ptr<DefinitionStats>& stats = definition_stats_[definition->id];
  if (stats == nullptr) stats = std::make_unique<DefinitionStats>(definition);
  const RowRef ref = ShardOf(hash).Add(hash, id, *stats);
  ref.row().CopyFrom(row);
  return ref;
}

RowRef Partition::KeepDraft(uint64_t hash, const DefinitionPtr& definition,
                            const std::optional<RowRef>& replaced) {
  const RowRef ref = Place(hash, definition, stepper_.context().id(), draft_.view());
  if (replaced.has_value()) {
    Record(ref, replaced->row(), replaced->table->definition().get());
    SetAwake(*replaced, false);
    ref.shard->Remove(*replaced);
  } else {
    Record(ref, stepper_.context().before(), nullptr);
    instance_count_.fetch_add(1, std::memory_order_relaxed);
  }
  Schedule(ref);
  return ref;
}

void Partition::Remove(const RowRef& ref) {
  instance_count_.fetch_sub(1, std::memory_order_relaxed);
  ref.shard->RaiseFloor(ref.row());
  SetAwake(ref, false);
  ref.shard->Remove(ref);
}

// An alarm that is early does no harm, so one is set only when the deadline moves nearer.
void Partition::Schedule(const RowRef& ref) {
  const RowView row = ref.row();
  Micros& alarm = ref.table->alarm(ref.handle.row);
  if (const Micros deadline = row.next_deadline(); deadline < alarm) {
    alarm = deadline;
    wheel_.Add({deadline, AlarmKey(ref)});
  }
  ref.table->NoteTags(ref.handle.row);
  const MachineParts& parts = ref.table->machine().parts();
  if (parts.ticks || parts.systems != nullptr) {
    SetAwake(ref,
             row.status() == RunStatus::kRunning && (parts.ticks || parts.systems->WantTicks(row)));
  }
}

Micros Partition::StepTimeOf(Micros deadline, const Shard& shard) {
  if (clock_.manual()) return deadline;
  // A step at its deadline keeps a cycle from drifting, but after downtime it would replay every
  // round that was missed.
  if (deadline < shard.served_since) return now_;
  schedule_stats_.timer_lateness.Add(now_ - deadline);
  return now_ - deadline > kDowntime ? now_ : deadline;
}

// Only on the manual clock does a tick's step have the tick's own time.
std::optional<double> Partition::TickSecondsAt(Micros time) const {
  if (!clock_.manual() || clock_.TimeOfTick(clock_.FirstTickFrom(time)) != time)
    return std::nullopt;
  return 1.0 / clock_.tick_rate();
}

bool Partition::FireTimers(const RowRef& ref, Micros limit) {
  Micros instant = kNever;
  int at_instant = 0;
  Micros time = 0;
  const size_t bytes_before = journal_.size();
  for (Micros deadline = ref.row().next_deadline(); deadline <= limit;
       deadline = ref.row().next_deadline()) {
    at_instant = std::exchange(instant, deadline) == deadline ? at_instant + 1 : 0;
    time = std::max({time, StepTimeOf(deadline, *ref.shard), ref.row().transition_time()});
    Publish(ref, time);
    const int timer = ref.row().armed(0).timer;
    if (options_.explain) {
      options_.explain(absl::StrCat("timer ", ref.row().layout().TimerKey(timer)));
    }
    Begin(ref, time).FireNextTimer(TickSecondsAt(time));
    if (at_instant > kMaxTimersAtOneInstant + ref.row().layout().timer_capacity) {
      stepper_.Fail(absl::ResourceExhaustedError(absl::StrCat(
          "timers with no delay fired more than ", kMaxTimersAtOneInstant,
          " times in a row; they loop through ", Quote(ref.row().layout().TimerKey(timer)))));
    } else if (journal_.size() - bytes_before > kMaxBytesOfDueTimers) {
      stepper_.Fail(absl::ResourceExhaustedError(
          absl::StrCat("the timers that were due together wrote more than the limit of ",
                       kMaxBytesOfDueTimers, " bytes")));
    }
    ConcludeUnattended();
    Keep(ref);
    if (stepper_.deleted()) return false;
  }
  return true;
}

bool Partition::FireEarliest(Micros limit) {
  const std::optional<TimerWheel::Alarm> alarm = wheel_.PopDue(limit);
  if (!alarm.has_value()) return false;
  Shard& owner = shard(static_cast<int>(alarm->key >> RowHandle::kBits));
  const RowHandle handle = RowHandle::FromBits(alarm->key);
  if (!owner.Holds(handle)) return true;
  const RowRef ref = owner.At(handle);
  if (ref.table->alarm(handle.row) != alarm->time) return true;
  AdvanceNow(alarm->time);
  if (!FireTimers(ref, alarm->time)) return true;
  const Micros next = ref.table->alarm(handle.row) = ref.row().next_deadline();
  if (next != kNever) wheel_.Add({next, alarm->key});
  return true;
}

void Partition::Publish(const RowRef& ref, Micros time) {
  if (!ref.table->unpublished().contains(ref.handle.row)) return;
  const RowView before = ref.table->last_published(ref.handle.row);
  const MutableRow row = ref.row();
  if (CompareRows(before, row) < Impact::kVariables) {
    WriteStateRecord(journal_, ref.view(), time);
  } else {
    row.set_revision(row.revision() + 1);
    const Cause tick{Cause::Kind::kTick};
    WriteChangeRecord(journal_, ref.view(), time, before, nullptr, {&tick});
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

void Partition::TickRow(const RowRef& ref, double dt_seconds, bool publish) {
  Table& table = *ref.table;
  if (table.alarm(ref.handle.row) <= now_ &&
      (!FireTimers(ref, now_) || !table.awake.contains(ref.handle.row))) {
    return;
  }
  Begin(ref).Tick(dt_seconds);
  ConcludeUnattended();
  const Impact impact = stepper_.impact();
  if (impact == Impact::kVisible) {
    if (!table.unpublished().contains(ref.handle.row)) {
      Keep(ref);
      return;
    }
    // What earlier ticks did to the variables goes out with this change.
    Record(ref, table.last_published(ref.handle.row), nullptr);
    table.MarkPublished(ref.handle.row);
    Schedule(ref);
    return;
  }
  if (impact >= Impact::kHidden) table.MarkUnpublished(ref.handle.row, stepper_.context().before());
  // A tick that changed nothing, and read nothing but the row, would do the same again.
  const bool settled = impact == Impact::kNothing && !stepper_.context().is_volatile();
  if (settled && options_.sleep) SetAwake(ref, false);
  if (settled || publish) Publish(ref, now_);
}

void Partition::Tick(Shard& shard, int64_t tick, int64_t elapsed) {
  const int rate = clock_.tick_rate();
  const double dt_seconds = static_cast<double>(elapsed) / rate;
  // Once a second, and in turn, so that no one tick bears the records of every shard.
  const bool publish = (tick + shard.number()) % rate < elapsed;
  for (uint32_t number = 0; number < shard.tables().size(); ++number) {
    const Table* table = shard.tables()[number].get();
    if (table == nullptr) continue;
    table->awake.ForEach(
        [&](uint32_t row) { TickRow(shard.At({number, row}), dt_seconds, publish); });
  }
}

bool Partition::has_senders() const {
  return std::ranges::any_of(shards_, [](const Shard& shard) {
    return std::ranges::any_of(shard.tables(), [](const std::unique_ptr<Table>& table) {
      return table != nullptr && table->size() > 0 && table->machine().parts().sends;
    });
  });
}

void Partition::Deliver(const Letter& letter) {
  if (!shard(letter.route.to_shard).served || !outbox_.Accept(letter, journal_)) return;
  const absl::string_view receiver = letter.message.to.string();
  const std::optional<RowRef> ref = Open(HashId(receiver), receiver);
  if (letter.is_return) {
    if (!ref.has_value()) {
      ++schedule_stats_.undelivered_sends_of_the_deleted;
      return;
    }
    ++ref->table->stats().undelivered_sends;
    Begin(*ref).ReportUndelivered(letter.message.data, letter.message.name.string());
  } else if (ref.has_value() && ref->row().status() == RunStatus::kRunning) {
    if (options_.explain) {
      options_.explain(
          absl::StrCat("event ", letter.message.name.string(), " from ", letter.sender));
    }
    const Outcome outcome =
        Begin(*ref).SendEvent(letter.message.name.string(), letter.message.data, letter.sender);
    ++ref->table->stats()
          .events[static_cast<int>(stepper_.context().failed() ? Outcome::kError : outcome)];
  } else {
    const std::string why = ref.has_value()
                                ? absl::StrCat("its status is ", RunStatusName(ref->row().status()))
                                : "there is no such instance";
    Value data = Value::Object();
    data.Set("to", letter.message.to);
    data.Set("event", letter.message.name);
    data.Set("reason", Value::String(why));
    const std::string detail = absl::StrCat(Quote(letter.message.name.string()), " did not reach ",
                                            Quote(receiver), ": ", why);
    outbox_.Send(letter.route.to_shard, receiver,
                 {Value::String(letter.sender), Value::String(detail), data}, /*is_return=*/true,
                 journal_);
    return;
  }
  ConcludeUnattended();
  Keep(*ref);
}

void Partition::Restore(uint64_t hash, const DefinitionPtr& definition, absl::string_view id,
                        RowView row) {
  std::optional<RowRef> ref = ShardOf(hash).Find(hash, id);
  if (ref.has_value() && ref->table->definition() == definition) {
    ref->row().CopyFrom(row);
  } else {
    if (ref.has_value()) ref->shard->Remove(*ref);
    ref = Place(hash, definition, id, row);
  }
  const MachineParts& parts = definition->machine->parts();
  for (int slot = parts.layout.transient_slot; slot < parts.layout.variables.size(); ++slot) {
    ref->row().values()[slot] = parts.defaults[slot];
  }
}

void Partition::ResetAlarms() {
  wheel_.Clear();
  for (Shard& shard : shards_) {
    if (!shard.served) continue;
    shard.ForEachRow([&](const RowRef& ref) {
      const Micros deadline = ref.table->alarm(ref.handle.row) = ref.row().next_deadline();
      if (deadline != kNever) wheel_.Add({deadline, AlarmKey(ref)});
    });
  }
}

void Partition::Serve(Shard& shard, int64_t tenure) {
  AdvanceNow(clock_.Now());
  shard.served = true;
  shard.served_since = now_;
  shard.tenure = tenure;
  instance_count_ += static_cast<int64_t>(shard.size());
  shard.ForEachRow([&](const RowRef& ref) { Schedule(ref); });
  outbox_.Resend(shard.number());
}

void Partition::Drop(Shard& shard) {
  if (shard.served) instance_count_ -= static_cast<int64_t>(shard.size());
  for (const std::unique_ptr<Table>& table : shard.tables()) {
    if (table != nullptr) awake_count_ -= table->awake.size();
  }
  outbox_.Forget(shard.number());
  shard = Shard(shard.number());
}

void Partition::Tidy(const Catalog& catalog) {
  size_t rows = 0;
  for (Shard& shard : shards_) {
    shard.ShrinkTables();
    rows += shard.size();
  }
  if (wheel_.size() > 2 * rows) ResetAlarms();
  absl::flat_hash_set<const DefinitionStats*> in_use;
  for (const Shard& shard : shards_) {
    for (const std::unique_ptr<Table>& table : shard.tables()) {
      if (table != nullptr) in_use.insert(&table->stats());
    }
  }
  absl::erase_if(definition_stats_, [&](const auto& entry) {
    const DefinitionStats& stats = *entry.second;
    const DefinitionPtr current = catalog.FindById(entry.first);
    if (in_use.contains(&stats) || (current != nullptr && current->machine != nullptr))
      return false;
    stats_of_deleted_versions_[stats.definition->name].Add(stats);
    return true;
  });
  // Counts stay while any version has the name, so that a metric does not step back.
  absl::erase_if(stats_of_deleted_versions_,
                 [&](const auto& entry) { return catalog.List(entry.first).empty(); });
}

}  // namespace statehive
