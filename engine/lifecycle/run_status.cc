#include "engine/lifecycle/run_status.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/lifecycle/variables.h"
#include "engine/step/family.h"

namespace statehive {
namespace {

Value TextOrUnset(absl::string_view text) { return text.empty() ? Value() : Value::String(text); }

}  // namespace

Outcome RefuseInStatus(StepContext& context, absl::string_view what) {
  const RowView row = context.row();
  const Value& reason = GetRareField(row, RareField::kReason);
  const bool finished = IsFinished(row.status());
  context.Fail(absl::FailedPreconditionError(
      absl::StrCat(Quote(context.id()), finished ? " has " : " is ", RunStatusName(row.status()),
                   reason.is_string() ? absl::StrCat(" (", reason.string(), ")") : "", ", so it ",
                   what, "; ", finished ? "restart" : "resume", " it first")));
  return Outcome::kError;
}

Value ErrorEventData(absl::string_view error) {
  Value data = Value::Object();
  data.Set("error", Value::String(error));
  return data;
}

void FreezeInstance(StepContext& context, RunStatus status, absl::string_view reason) {
  if (!IsFrozen(context.row().status())) {
    context.SetRare(RareField::kFrozenAt, Value::Number(static_cast<double>(context.now())));
  }
  context.row().set_status(status);
  context.SetRare(RareField::kReason, TextOrUnset(reason));
  context.set_detail(reason);
}

void FaultInstance(const Machine& machine, StepContext& context, absl::string_view reason) {
  context.mutable_event() = {.name = "statehive.fault", .data = ErrorEventData(reason)};
  context.MarkFaulted();
  if (machine.Step({Input::Kind::kFault}, context) == Outcome::kApplied) {
    context.set_detail(reason);
  } else {
    FreezeInstance(context, RunStatus::kFaulted, reason);
  }
}

void ResumeInstance(const Machine& machine, StepContext& context, absl::string_view reason) {
  const MutableRow row = context.row();
  row.ShiftTimers(context.now() - GetRareInteger(row, RareField::kFrozenAt));
  row.set_status(RunStatus::kRunning);
  context.SetRare(RareField::kFrozenAt, Value());
  context.SetRare(RareField::kReason, TextOrUnset(reason));
  machine.Step({Input::Kind::kVariables}, context);
}

void HaltMachine(const Machine& machine, StepContext& context) {
  const RunStatus status = context.row().status();
  if (IsFinished(status)) return;
  machine.Step({Input::Kind::kStop}, context);
  // A faulted instance must be stoppable even if its exit actions are what fails.
  if (context.failed() && status == RunStatus::kFaulted) context.Rollback();
}

void RestartInstance(const Machine& machine, StepContext& context, TagDriver& tags,
                     absl::string_view reason) {
  const bool had_finished = IsFinished(context.row().status());
  HaltMachine(machine, context);
  PassOnToChildren(context, FamilyMessage::Kind::kDelete);
  if (had_finished) TellParent(context, FamilyMessage::Kind::kRestarted);
  context.SetRare(RareField::kSequences, Value());
  const MutableRow row = context.row();
  const Layout& layout = context.layout();
  const int count = static_cast<int>(layout.states.size());
  for (int state = row.LastActive(kRoot, count); state != kNone;
       state = row.LastActive(kRoot, state)) {
    context.Exit(state);
  }
  std::fill(row.words() + layout.tags_word, row.words() + layout.timers_word, 0);
  tags.Settle(machine, context, /*tell_machine=*/false);
  context.Finish(RunStatus::kRunning, reason);
  context.DropRaised();
  std::fill(row.words() + layout.engine_word, row.words() + layout.values_word, 0);
  LoadDefaults(machine, context, SeedOf(row));
  // After a migration, the definition may no longer declare some of the initial variables.
  const Value initial = GetRareField(row, RareField::kInitialVariables);
  context.SetRare(RareField::kOtherVariables, Value());
  for (const Value::Member& member : initial.members()) {
    const int slot = layout.FindPublicVariable(member.key.string());
    if (slot != kNone) {
      context.Assign(slot, WithDefaultsOfType(machine, slot, member.value));
    } else if (machine.parts().open) {
      AssignUndeclaredVariable(context, member.key.string(), member.value);
    }
  }
  if (!context.failed()) machine.Step({Input::Kind::kStart}, context);
}

}  // namespace statehive
