#include "engine/lifecycle/stepper.h"

#include <xxhash.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "engine/base/text.h"
#include "engine/lifecycle/child_task.h"
#include "engine/row/limits.h"

namespace statehive {
namespace {

constexpr absl::string_view kUndeliveredEvent = "statehive.undelivered";

bool SameValue(const Value& a, const Value& b) { return a.bits() == b.bits() || a == b; }

// At most a line's worth of names.
std::string JoinSome(const std::vector<std::string>& names, bool quoted) {
  std::string text;
  for (const std::string& name : names) {
    if (text.size() > 500) return absl::StrCat(text, ", …");
    const std::string quote = Quote(name);
    absl::StrAppend(&text, text.empty() ? "" : ", ",
                    quoted || quote.size() != name.size() + 2 ? quote : name);
  }
  return text;
}

}  // namespace

Impact CompareRows(RowView before, RowView after) {
  const Layout& layout = after.layout();
  const auto words_differ = [&](int begin, int end) {
    uint64_t difference = 0;
    for (int word = begin; word < end; ++word) {
      difference |= before.words()[word] ^ after.words()[word];
    }
    return difference != 0;
  };
  const auto values_differ = [&](int begin, int end) {
    for (int slot = begin; slot < end; ++slot) {
      if (!SameValue(before.variable(slot), after.variable(slot))) return true;
    }
    return false;
  };
  if (words_differ(0, layout.engine_word) || values_differ(0, 1)) return Impact::kVisible;
  if (values_differ(1, layout.hidden_slot)) return Impact::kVariables;
  if (words_differ(layout.engine_word, layout.values_word) ||
      values_differ(layout.hidden_slot, layout.transient_slot)) {
    return Impact::kHidden;
  }
  return values_differ(layout.transient_slot, layout.variables.size()) ? Impact::kTransient
                                                                       : Impact::kNothing;
}

Outcome Stepper::Refuse(absl::string_view what) {
  const RowView row = context_.row();
  const Value& reason = GetRareField(row, RareField::kReason);
  const bool finished = IsFinished(row.status());
  context_.Fail(absl::FailedPreconditionError(
      absl::StrCat(Quote(context_.id()), finished ? " has " : " is ", RunStatusName(row.status()),
                   reason.is_string() ? absl::StrCat(" (", reason.string(), ")") : "", ", so it ",
                   what, "; ", finished ? "restart" : "resume", " it first")));
  return Outcome::kError;
}

std::optional<int64_t> Stepper::SeedOf(RowView row) {
  const Value& text = GetRareField(row, RareField::kSeed);
  int64_t seed = 0;
  if (text.is_string() && absl::SimpleAtoi(text.string(), &seed)) return seed;
  return std::nullopt;
}

void Stepper::LoadDefaults(std::optional<int64_t> seed) {
  const MachineParts& parts = machine_->parts();
  for (int slot = 1; slot < parts.layout.variables.size(); ++slot) {
    context_.Assign(slot, parts.defaults[slot]);
  }
  if (parts.random_slot != kNone) {
    *context_.row().word_slot(parts.random_slot) =
        seed.has_value() ? *seed : XXH3_64bits(context_.id().data(), context_.id().size());
  }
}

void Stepper::AssignVariables(const Value& variables) {
  const Layout& layout = context_.layout();
  for (const Value::Member& member : variables.members()) {
    const absl::string_view name = member.key.string();
    const int slot = layout.FindPublicVariable(name);
    if (slot != kNone && machine_->parts().settable[slot]) {
      context_.Assign(slot, member.value);
      continue;
    }
    if (slot == kNone && machine_->parts().open) {
      AssignOtherVariable(name, member.value);
      continue;
    }
    const std::vector<std::string> known = layout.PublicVariableNames();
    std::string advice = DidYouMean(name, known);
    if (advice.empty()) {
      advice = known.empty() ? "; declare it under context" : "; it has: " + JoinSome(known, false);
    }
    context_.Fail(absl::InvalidArgumentError(
        slot == kNone ? absl::StrCat("the definition has no variable ", Quote(name), advice)
                      : absl::StrCat(Quote(name), " is computed by an evaluator; set its inputs")));
    return;
  }
}

void Stepper::AssignOtherVariable(absl::string_view name, const Value& value) {
  Value others = GetRareField(context_.row(), RareField::kOtherVariables);
  // Each one copies the rest.
  if (!context_.Spend(static_cast<int64_t>(others.members().size()))) return;
  if (!others.is_object()) others = Value::Object();
  others.Set(name, value);
  context_.SetRare(RareField::kOtherVariables, std::move(others));
}

bool Stepper::OfferToChildren() {
  const Event event = context_.event();
  bool taken = false;
  for (const ChildTask* task : machine_->parts().children) {
    // One that began only now, because another ended, came too late for this event.
    if (!task->child().IsRunning(context_.before()) || !task->child().IsRunning(context_.row()))
      continue;
    context_.mutable_event() = event;
    const std::optional<TaskStatus> status = task->Offer(context_);
    taken |= status.has_value();
    if (status.value_or(TaskStatus::kRunning) != TaskStatus::kRunning) {
      EndTask(*task, status == TaskStatus::kFailed, Value(), "failed");
    }
  }
  return taken;
}

Outcome Stepper::Route(const Task* owner, const Input& input) {
  if (owner == nullptr) return machine_->Step(input, context_);
  const TaskStatus status = owner->Receive(input, context_);
  if (status != TaskStatus::kRunning) {
    EndTask(*owner, status == TaskStatus::kFailed, Value(), "failed");
  }
  return Outcome::kApplied;
}

// An instance whose definition has no tasks goes without the field, and so without rare fields.
void Stepper::KeepTaskIdsAbove(int64_t floor) {
  if (machine_->parts().tasks.empty()) return;
  if (floor <= GetRareInteger(context_.row(), RareField::kLastTaskId)) return;
  context_.SetRare(RareField::kLastTaskId, Value::Number(static_cast<double>(floor)));
}

void Stepper::Create(const Value& variables, std::optional<int64_t> seed, int64_t floor) {
  cause_.kind = Cause::Kind::kCreate;
  const MutableRow row = context_.row();
  row.set_revision(floor);
  row.set_status(RunStatus::kRunning);
  LoadDefaults(seed);
  AssignVariables(variables);
  KeepTaskIdsAbove(floor);
  if (!variables.members().empty()) context_.SetRare(RareField::kInitialVariables, variables);
  if (seed.has_value()) context_.SetRare(RareField::kSeed, Value::String(absl::StrCat(*seed)));
  if (!context_.failed()) machine_->Step({Input::Kind::kStart}, context_);
}

void Stepper::ReportUndelivered(const Value& data, absl::string_view reason) {
  always_visible_ = true;
  if (context_.row().status() == RunStatus::kRunning) {
    SendEvent(kUndeliveredEvent, data);
  } else {
    cause_ = {Cause::Kind::kEvent, kNone, kUndeliveredEvent, data};
  }
  context_.set_detail(reason);
}

void Stepper::SetVariables(const Value& variables) {
  cause_.kind = Cause::Kind::kVariables;
  if (IsFinished(context_.row().status())) {
    Refuse("takes no variables");
    return;
  }
  AssignVariables(variables);
  // A frozen instance sees its new variables when it resumes.
  if (context_.row().status() == RunStatus::kRunning && !context_.failed() &&
      CompareRows(context_.before(), context_.row()) != Impact::kNothing) {
    machine_->Step({Input::Kind::kVariables}, context_);
  }
}

void Stepper::CheckSizes() {
  const RowView row = context_.row();
  const Layout& layout = context_.layout();
  size_t instance = GetRareField(row, RareField::kTasks).byte_size() +
                    GetRareField(row, RareField::kOtherVariables).byte_size();
  size_t change = cause_.data.byte_size();
  for (int slot = 1; slot < layout.variables.size(); ++slot) {
    const size_t bytes = row.variable(slot).byte_size() + layout.variables[slot].size();
    instance += bytes;
    if (row.variable(slot).bits() != context_.before().variable(slot).bits()) change += bytes;
  }
  for (const Value& value : context_.effect_values()) change += value.byte_size();
  for (const Effect& effect : context_.effects()) {
    if (effect.kind == Effect::Kind::kActionWithValues) continue;
    const SymbolTable& names = effect.kind == Effect::Kind::kAction ? layout.actions : layout.paths;
    change += names[effect.symbol].size() + 4;
  }
  if (instance > kMaxInstanceBytes) {
    context_.Fail(absl::ResourceExhaustedError(absl::StrCat(
        "the instance would be larger than the limit of ", kMaxInstanceBytes, " bytes")));
  } else if (change > kMaxChangeBytes) {
    context_.Fail(absl::ResourceExhaustedError(absl::StrCat(
        "the step's change would be larger than the limit of ", kMaxChangeBytes, " bytes")));
  }
}

void Stepper::CheckForNan() {
  const MachineParts& parts = machine_->parts();
  const auto refuse = [&](absl::string_view what) {
    context_.Fail(absl::FailedPreconditionError(
        absl::StrCat("the step would ", what, ": ", context_.ExplainNan())));
  };
  // A child machine has been checked by its own rule, and what it sends goes out as its parent's.
  const bool has_children = !parts.packed_children.empty();
  for (int slot = 1; slot < parts.layout.variables.size(); ++slot) {
    // A NaN that is there already must not keep the instance from stepping, or from a repair.
    if (!context_.variable(slot).has_nan() || context_.before().variable(slot).has_nan() ||
        parts.defaults[slot].has_nan() ||
        std::ranges::any_of(parts.packed_children,
                            [&](const auto& child) { return child.first->slot == slot; })) {
      continue;
    }
    const std::string& name = parts.layout.variables[slot];
    refuse("store NaN in " + Quote(absl::StripPrefix(name, absl::string_view("\0", 1))));
  }
  if (has_children) return;
  if (context_.variable(Layout::kRareFieldsSlot).has_nan() &&
      !context_.before().variable(Layout::kRareFieldsSlot).has_nan()) {
    refuse("store NaN");
  }
  if (std::ranges::any_of(context_.messages(), &Value::has_nan, &Message::data) ||
      std::ranges::any_of(context_.effect_values(), &Value::has_nan)) {
    refuse("send NaN");
  }
}

// Most steps move only numbers and a few short names, and need no closer look.
void Stepper::CheckValues() {
  const MachineParts& parts = machine_->parts();
  const bool sends = !context_.effect_values().empty() || !context_.messages().empty();
  bool any_nan = false;
  bool any_heap = false;
  const RowView before = context_.before();
  for (int slot = 0, count = parts.layout.variables.size(); slot < count; ++slot) {
    const Value& value = context_.variable(slot);
    const uint64_t old_bits = before.variable(slot).bits();
    if (value.bits() == old_bits) continue;
    any_heap |= value.on_heap() || Value::OnHeap(old_bits);
    any_nan |= value.has_nan();
  }
  changed_heap_ |= any_heap;
  if (changed_heap_ || sends || cause_.data.on_heap() ||
      context_.effects().size() * parts.longest_name_bytes > kMaxChangeBytes / 8) {
    CheckSizes();
  }
  // A migration and a restart bring back values that were stored before.
  const bool brings_back = cause_.kind == Cause::Kind::kMigrate ||
                           (cause_.kind == Cause::Kind::kControl &&
                            cause_.symbol == static_cast<int>(Control::kRestart));
  if ((any_nan || sends) && !parts.may_store_nan && !brings_back) CheckForNan();
}

// Sets the impact, and what follows from it in the row.
void Stepper::Measure() {
  const MutableRow row = context_.row();
  const RowView before = context_.before();
  const MachineParts& parts = machine_->parts();
  const bool did_something =
      !context_.effects().empty() || !context_.messages().empty() || deleted_ || always_visible_;
  impact_ = did_something ? Impact::kVisible : CompareRows(before, row);
  if (impact_ < Impact::kVariables) return;

  uint64_t moved = 0;
  for (int word = Layout::kStatesWord; word < parts.layout.tags_word; ++word) {
    moved |= row.words()[word] ^ before.words()[word];
  }
  if (moved != 0 && cause_.kind != Cause::Kind::kMigrate) {
    row.words()[Layout::kTransitionTimeWord] = static_cast<uint64_t>(context_.now());
  }
  if (parts.after_idle.timer != kNone) {
    row.Arm(parts.after_idle.timer, context_.now() + parts.after_idle.after);
  }
  if (parts.after_done.timer != kNone && IsFinished(row.status()) &&
      row.FindArmed(parts.after_done.timer) == kNone) {
    row.Arm(parts.after_done.timer, context_.now() + parts.after_done.after);
  }
  if (deleted_) {
    row.CancelAllTimers();
    SetPendingTasks(context_.mutable_rare_fields(), {});
  }
}

bool Stepper::Conclude() {
  if (const Systems* systems = machine_->parts().systems.get(); systems != nullptr && !deleted_) {
    SettleTags(/*tell_machine=*/false);
    if (context_.row().status() == RunStatus::kRunning) systems->UpdatePeriods(context_);
  }
  if (!context_.failed()) {
    Measure();
    if (impact_ == Impact::kNothing || deleted_) return true;
    const MachineParts& parts = machine_->parts();
    // Pausing breaks nothing, and must stay possible when something else has.
    const bool pauses =
        cause_.kind == Cause::Kind::kControl && context_.row().status() == RunStatus::kPaused;
    if (const Condition* broken = pauses ? nullptr : FirstRefusal(parts.invariants, context_)) {
      context_.Fail(absl::FailedPreconditionError(
          absl::StrCat("the step would break the invariant ", broken->ToString())));
    }
    CheckValues();
    if (!context_.failed()) return true;
  }
  Reject(context_.error());
  return false;
}

void Stepper::Reject(absl::Status error) {
  error_ = std::move(error);
  context_.Rollback();
  hooks_started_ = false;  // Those that ran have been undone.
  impact_ = Impact::kNothing;
  deleted_ = false;
  changed_heap_ = false;
}

void Stepper::ConcludeAsFrozen() {
  context_.Rollback();
  cause_.data = Value();  // Its size may be what went wrong.
  if (context_.row().status() == RunStatus::kRunning) {
    context_.MarkFaulted();
    Freeze(RunStatus::kFaulted, error_.message());
  } else {
    // Only its expiry can be due on a finished instance, and nothing may keep that from ending it.
    deleted_ = cause_.kind == Cause::Kind::kTimer;
  }
  changed_heap_ = true;
  Measure();
}

void Stepper::ConcludeAsFault() {
  const std::string reason(error_.message());
  if (context_.explaining()) context_.Explain(absl::StrCat("the step failed: ", reason));
  if (context_.row().status() != RunStatus::kRunning) return ConcludeAsFrozen();
  // The fault state takes the timer's place. A faulted instance keeps it, to try again on resume.
  if (cause_.kind == Cause::Kind::kTimer) {
    context_.row().Cancel(cause_.symbol);
    // A tag would otherwise stay for ever.
    if (context_.layout().timers[cause_.symbol].kind == Layout::Timer::Kind::kTag) {
      RemoveExpiredTag(cause_.symbol);
    }
  }
  cause_.data = Value();  // Its size may be what went wrong.
  Fault(reason);
  // A fault state that leads straight back into a loop of timers would keep it going for ever.
  const bool loops_on = cause_.kind == Cause::Kind::kTimer && absl::IsResourceExhausted(error_) &&
                        context_.row().next_deadline() <= context_.now();
  const absl::Status first_error = error_;
  if (context_.row().status() != RunStatus::kFaulted && !loops_on && Conclude()) return;
  error_ = first_error;
  ConcludeAsFrozen();
}

std::string ExplainOutcome(const Machine& machine, RowView row, absl::string_view id,
                           absl::string_view event, Outcome outcome) {
  std::vector<std::string> leaves;
  for (const int state : row.ActiveLeaves()) leaves.push_back(row.layout().paths[state]);
  // An id needs quotes only if it could pass for more than text, such as a line of a log.
  std::string subject = Quote(id);
  if (subject.size() == id.size() + 2) subject = std::string(id);
  subject += leaves.empty() ? " " : absl::StrCat(" is in ", JoinSome(leaves, true), ", which ");
  if (outcome == Outcome::kGuardRefused) {
    return absl::StrCat(subject, "handles ", Quote(event), ", but a guard said no");
  }
  const std::vector<std::string> allowed = machine.AllowedEvents(row);
  return absl::StrCat(subject, "does not handle ", Quote(event), "; it handles",
                      allowed.empty() ? " no event" : ": " + JoinSome(allowed, false));
}

}  // namespace statehive
