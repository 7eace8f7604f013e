#include "engine/partition/partition.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/base/check.h"
#include "engine/base/text.h"
#include "engine/lifecycle/arrival.h"
#include "engine/step/family.h"
#include "engine/time/held_timers.h"

namespace statehive {
namespace {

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

}  // namespace statehive
