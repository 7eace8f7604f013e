#include "engine/instances/partition.h"

#include <algorithm>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "engine/base/check.h"
#include "engine/base/text.h"
#include "engine/lifecycle/arrival.h"
#include "engine/step/family.h"
#include "engine/time/held_timers.h"

namespace statehive {
namespace {

// A timer later than this was not merely waiting for a tick: the host was down or suspended.
constexpr Micros kDowntime = 2 * kSecond;
constexpr int kMaxTimersAtOneInstant = 1000;
// Limits one instance's timers that are due together, since nothing else runs between them.
constexpr int64_t kMaxWorkOfDueTimers = 8'500'000;
constexpr int64_t kWorkOfCatchingUp = Environment::kStepBudget;
constexpr size_t kRecordBytesPerUnit = 16;
constexpr int64_t kMaxMessageRoom = 512 << 20;

int64_t MessageRoom(const WorldOptions& options) {
  const uint64_t share = options.max_memory / 16 / options.threads;
  return static_cast<int64_t>(
      std::clamp<uint64_t>(share, 2 * kMaxMessageBytesOfAnInstance, kMaxMessageRoom));
}

}  // namespace

Partition::Partition(const WorldContext& context, int first_shard, int end_shard)
    : options_(context.options),
      clock_(context.clock),
      first_shard_(first_shard),
      shard_count_(context.shard_count),
      instance_count_(context.instance_count),
      meter_(context.memory, options_.threads, shard_count_),
      observer_(options_.observer),
      accounts_(clock_, alarm_memory_),
      no_account_(accounts_.Of("")),
      outbox_(shard_count_, MessageRoom(options_)) {
  shards_.reserve(end_shard - first_shard);
  for (int number = first_shard; number < end_shard; ++number) shards_.emplace_back(number);
  stepper_.set_explainer(options_.explain, options_.trail);
  stepper_.set_probe(options_.probe);
  FollowFences();
}

void Partition::FollowFences() {
  std::shared_ptr<Fences> fences = options_.fences();
  if (fences.get() == fences_.fences()) return;
  fences_.Reset(std::move(fences));
  for (Shard& shard : shards_) {
    if (!shard.served || !fences_.counts()) continue;
    shard.ForEachRow(
        [&](const RowRef& ref) { fences_.Count(*ref.table->definition(), ref.id(), 1); });
  }
}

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

absl::Status Partition::CheckRoomForAnInstance() const {
  if (instance_count_.load(std::memory_order_relaxed) < options_.max_instances)
    return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat("the server has its limit of ", options_.max_instances,
                   " instances; delete some, or raise --max-instances"));
}

Stepper& Partition::BeginDraft(const Definition& definition, absl::string_view id,
                               const std::optional<RowRef>& replaced) {
  draft_.Reset(definition.layout());
  return BeginOnDraft(definition, id, replaced);
}

void Partition::AskForExplainer() { stepper_.set_explainer(observer_->ExplainerOfStep()); }

Stepper& Partition::BeginOnDraft(const Definition& definition, absl::string_view id,
                                 const std::optional<RowRef>& replaced) {
  stepper_.Begin(*definition.machine, draft_.row().words(), id, now_);
  stepping_ = {&definition.machine->parts(), &accounts_.Of(definition.name), kNoKey, Footprint()};
  NoteStepOf(replaced.has_value() ? replaced->key() : kNoKey);
  if (replaced.has_value()) {
    stepping_.replaced = Footprint::Of(replaced->row(), replaced->table->machine().parts());
  }
  return stepper_;
}

bool Partition::CheckLimits() {
  const StepContext& context = stepper_.context();
  absl::Status status;
  if (!context.messages().empty()) {
    std::shared_ptr<Backlog>& sent = stepping_.account->sent;
    if (sent == nullptr) sent = outbox_.NewBacklog();
    status = outbox_.CheckRoom(context.id(), *sent, context.messages());
  }
  if (status.ok() && observer_ == nullptr &&
      (stepper_.changed_heap() || stepping_.replaced.has_value())) {
    status = meter_.CheckGrowth(stepper_, *stepping_.parts, *stepping_.account, stepping_.replaced);
  }
  if (!status.ok()) stepper_.Reject(status);
  return status.ok();
}

void Partition::ConcludeAsFault(bool must_halt) {
  if (must_halt) return stepper_.ConcludeAsFrozen();
  stepper_.ConcludeAsFault();
  if (stepper_.context().row().status() == RunStatus::kFaulted || stepper_.deleted()) return;
  // The step into the fault state has the same limits. If it exceeds one, the instance is frozen.
  if (!IsWithinLimits()) stepper_.ConcludeAsFrozen();
}

void Partition::Weigh() {
  const StepContext& context = stepper_.context();
  const MachineParts& parts = *stepping_.parts;
  if (stepper_.changed_heap() || stepper_.deleted()) {
    meter_.Add(*stepping_.account,
               Footprint::Of(context.row(), parts) - Footprint::Of(context.before(), parts));
  } else if (stepper_.impact() == Impact::kNothing) {
    // The step changed nothing, so put back the old values: they may be shared, unlike equal
    // copies.
    for (int slot = 0; slot < parts.layout.variables.size(); ++slot) {
      const Value& old_value = context.before().variable(slot);
      if (old_value.bits() != context.variable(slot).bits())
        context.row().values()[slot] = old_value;
    }
  }
}

void Partition::Record(const RowRef& ref, RowView before, const Definition* old_definition) {
  const StepContext& context = stepper_.context();
  const MutableRow row = ref.row();
  Check(row.status() != RunStatus::kAbsent && ref.shard->served,
        "only an instance that is served changes");
  row.set_revision(row.revision() + 1);
  const size_t size_before = records_.size();
  if (observer_ == nullptr) {
    WriteRecord(ref, before, old_definition);
  } else if (stepper_.impact() != Impact::kVariables) {
    observer_->OnChange(ref, before, stepper_);
  }
  for (const Message& message : context.messages()) {
    if (options_.sends)
      outbox_.Send(ref.shard->number(), ref.id(), ref.table->account().sent, message, records_,
                   context.trace(),
                   IsFamilyNotice(message)
                       ? Value()
                       : fences_.ReachOf(*ref.table->definition(), ref.id(), message.to.string()));
  }
  const size_t written = records_.size() - size_before;
  work_ += static_cast<int64_t>(written / kRecordBytesPerUnit);
  accounts_.CountWritten(ref.table->account(), written);
}

void Partition::WriteRecord(const RowRef& ref, RowView before, const Definition* old_definition) {
  const StepContext& context = stepper_.context();
  Value rare_fields_before;  // Keeps the old value alive, since `before` may point at it.
  if (holds_timers()) [[unlikely]] {
    rare_fields_before = ref.row().variable(Layout::kRareFieldsSlot);
    NoteTimersArmedOnHold(hold_start_, before, ref.row());
  }
  writer_.WriteChange(ref, context.now(), before, old_definition,
                      StepSummary::Of(stepper_, caller_));
  DefinitionStats& stats = ref.table->stats();
  stats.CountStep(context.effects());
  if (context.faulted()) ++stats.faults;
  if (context.deferred()) ++stats.deferred_steps;
}

void Partition::RecordRefusal(const RowRef& ref, const Cause& event, Outcome outcome,
                              absl::FunctionRef<std::string()> explain) {
  if (observer_ != nullptr) return;
  constexpr int kBurst = 10;  // Seconds' worth.
  constexpr Micros kOfAnInstance = kSecond;
  constexpr Micros kOfADefinition = kSecond / 100;
  constexpr size_t kMaxBytes = 1000;
  Micros& of_instance =
      refusals_paid_until_[(HashId(ref.id()) >> 32) % refusals_paid_until_.size()];
  Micros& of_definition = ref.table->account().refusals_paid_until;
  const bool was_declined = outcome == Outcome::kUnhandled || outcome == Outcome::kGuardRefused;
  // An eventless transition may have followed. Its change then tells of the event.
  if (was_declined && stepper_.impact() >= Impact::kVariables)
    return stepper_.set_input(Value::Number(static_cast<int>(outcome)));
  // A replay must repeat whatever left a trace, such as a guard's random number.
  const bool had_effect =
      (was_declined || outcome == Outcome::kApplied) && stepper_.impact() == Impact::kHidden;
  if (!had_effect) {
    if (std::max(of_instance, of_definition) >= now_ + kBurst * kSecond) return;
    of_instance = std::max(of_instance, now_) + kOfAnInstance;
    of_definition = std::max(of_definition, now_) + kOfADefinition;
  }
  std::string message = outcome == Outcome::kApplied ? "" : explain();
  size_t size = std::min(message.size(), kMaxBytes);
  while (size < message.size() && (message[size] & 0xc0) == 0x80) --size;  // Whole characters.
  message.resize(size);
  Refusal{
      ref.id(),     ref.table->definition().get(),
      now_,         ref.row().revision(),
      event.name,   had_effect || event.data.byte_size() <= kMaxBytes ? event.data : Value::Null(),
      event.sender, outcome,
      message,      trace(),
      caller_}
      .Write(records_);
}

void Partition::Keep(const RowRef& ref) {
  Weigh();
  const Impact impact = stepper_.impact();
  if (impact == Impact::kNothing) return;
  if (impact == Impact::kHidden) {
    if (observer_ == nullptr)
      writer_.WriteState(ref, stepper_.context().now(), stepper_.context().before());
  } else if (impact != Impact::kTransient) {
    Record(ref, stepper_.context().before(), nullptr);
  }
  if (stepper_.deleted()) {
    Remove(ref);
  } else if (impact == Impact::kVisible) {
    Schedule(ref);
  } else {
    Wake(ref);
  }
}

RowRef Partition::Place(uint64_t hash, const DefinitionPtr& definition, absl::string_view id,
                        RowView row) {
  DefinitionStats& stats = stats_.Of(definition, accounts_);
  const RowRef ref = ShardOf(hash).Add(hash, id, stats);
  ref.row().CopyFrom(row);
  if (ref.table->size() == 1) stats.account->tables.emplace(ref.shard->number(), ref.handle.table);
  return ref;
}

RowRef Partition::KeepDraft(uint64_t hash, const DefinitionPtr& definition,
                            const std::optional<RowRef>& replaced) {
  const RowRef ref = Place(hash, definition, stepper_.context().id(), draft_.view());
  meter_.Add(ref.table->account(),
             Footprint::Of(ref.row(), *stepping_.parts) - *stepping_.replaced);
  if (replaced.has_value()) {
    Record(ref, replaced->row(), replaced->table->definition().get());
    SetAwake(*replaced, false);
    writer_.EndChain(*replaced);
    ref.shard->Remove(*replaced);
    has_removed_rows_ = true;
  } else {
    const bool is_import = stepper_.cause().is_import();
    Record(ref, is_import ? clear_row_.Reuse(definition->layout()) : stepper_.context().before(),
           nullptr);
    instance_count_.fetch_add(1, std::memory_order_relaxed);
    fences_.Count(*definition, ref.id(), 1);
  }
  Schedule(ref);
  return ref;
}

absl::Status Partition::Import(const DefinitionPtr& definition, absl::string_view id, RowView row,
                               Micros export_time, const AccessScope* scope) {
  const uint64_t hash = HashId(id);
  Shard& shard = ShardOf(hash);
  shard.PrefetchIndex(hash);
  if (absl::Status sound = CheckArrival(*definition->machine, id, row); !sound.ok()) return sound;
  if (Open(hash, id).has_value()) {
    return absl::AlreadyExistsError(
        absl::StrCat("there is already an instance ", Quote(id), "; delete it first"));
  }
  if (absl::Status room = CheckRoomForAnInstance(); !room.ok()) return room;
  const FenceKeeper::Place place = fences_.TakePlaceIn(scope);
  if (!place.status.ok()) return place.status;
  if (shard.full()) return absl::ResourceExhaustedError("the instance's shard is full");
  const MutableRow draft = draft_.Reuse(definition->layout());
  draft.CopyFrom(row);
  draft.set_revision(std::max(row.revision(), shard.floor));
  MoveInTime(definition->machine->parts(), draft, export_time, now_);
  BeginOnDraft(*definition, id, std::nullopt).Import(shard.floor);
  if (!Conclude()) return stepper_.error();
  KeepDraft(hash, definition, std::nullopt);
  return absl::OkStatus();
}

void Partition::Remove(const RowRef& ref) {
  has_removed_rows_ = true;
  instance_count_.fetch_sub(1, std::memory_order_relaxed);
  fences_.Count(*ref.table->definition(), ref.id(), -1);
  ref.shard->RaiseFloor(ref.row());
  meter_.Add(ref.table->account(),
             Footprint() - Footprint::Of(ref.row(), ref.table->machine().parts()));
  SetAwake(ref, false);
  writer_.EndChain(ref);
  ref.shard->Remove(ref);
}

// An alarm that is early does no harm, so one is set only when the deadline moves nearer.
void Partition::Schedule(const RowRef& ref) {
  const RowView row = ref.row();
  Micros& alarm = ref.table->alarm(ref.handle.row);
  if (const Micros deadline = row.next_deadline(); deadline < alarm) {
    alarm = deadline;
    wheel_.Add({deadline, ref.key()});
  }
  ref.table->NoteTags(ref.handle.row);
  Wake(ref);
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

bool Partition::has_senders() const {
  return std::ranges::any_of(shards_, [](const Shard& shard) {
    return std::ranges::any_of(shard.tables(), [](const std::unique_ptr<Table>& table) {
      return table != nullptr && table->size() > 0 && table->machine().parts().sends;
    });
  });
}

RowRef Partition::Restore(uint64_t hash, const DefinitionPtr& definition, absl::string_view id,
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
  return *ref;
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

void Partition::Serve(Shard& shard, int64_t since_version) {
  CatchUpWithClock();
  AdvanceNow(clock_.Now());
  shard.served = true;
  shard.served_since = now_;
  shard.since_version = since_version;
  instance_count_ += static_cast<int64_t>(shard.size());
  LengthenTimersArmedOnHold(shard);
  shard.ForEachRow([&](const RowRef& ref) {
    meter_.Add(ref.table->account(), Footprint::Of(ref.row(), ref.table->machine().parts()));
    fences_.Count(*ref.table->definition(), ref.id(), 1);
    Schedule(ref);
  });
  outbox_.Resend(shard.number());
}

void Partition::Drop(Shard& shard) {
  if (shard.served) {
    instance_count_ -= static_cast<int64_t>(shard.size());
    shard.ForEachRow([&](const RowRef& ref) {
      meter_.Add(ref.table->account(),
                 Footprint() - Footprint::Of(ref.row(), ref.table->machine().parts()));
      fences_.Count(*ref.table->definition(), ref.id(), -1);
      SetAwake(ref, false);
      writer_.EndChain(ref);
    });
  }
  outbox_.Forget(shard.number());
  shard = Shard(shard.number());
}

void Partition::Tidy(const Catalog& catalog) {
  has_removed_rows_ = false;
  size_t rows = 0;
  for (Shard& shard : shards_) {
    shard.ShrinkTables();
    rows += shard.size();
  }
  if (wheel_.size() > 2 * rows) ResetAlarms();
  absl::flat_hash_set<const DefinitionStats*> in_use;
  for (const auto& [name, account] : accounts_.all()) account->tables.clear();
  for (const Shard& shard : shards_) {
    for (uint32_t number = 0; number < shard.tables().size(); ++number) {
      const Table* table = shard.tables()[number].get();
      if (table == nullptr) continue;
      in_use.insert(&table->stats());
      table->account().tables.emplace(shard.number(), number);
    }
  }
  stats_.Tidy(catalog, in_use);
  absl::flat_hash_set<const Account*> counted;
  for (const auto& [id, stats] : stats_.by_id()) counted.insert(stats->account);
  accounts_.Tidy([&](const Account& account) {
    return counted.contains(&account) || !catalog.List(account.name).empty();
  });
  outbox_.Tidy();
}

}  // namespace statehive
