// The part of Stepper for pausing, resuming, stopping, restarting and faults.

#include <algorithm>
#include <array>

#include "engine/lifecycle/child_task.h"
#include "engine/lifecycle/stepper.h"

namespace statehive {
namespace {

Value TextOrUnset(absl::string_view text) { return text.empty() ? Value() : Value::String(text); }

}  // namespace

absl::string_view ControlName(Control control) {
  static constexpr std::array<absl::string_view, 6> kNames = {"",     "pause",   "resume",
                                                              "stop", "restart", "delete"};
  return kNames[static_cast<int>(control)];
}

Value Stepper::ErrorData(absl::string_view error) {
  Value data = Value::Object();
  data.Set("error", Value::String(error));
  return data;
}

void Stepper::Freeze(RunStatus status, absl::string_view reason) {
  if (!IsFrozen(context_.row().status())) {
    context_.SetRare(RareField::kFrozenAt, Value::Number(static_cast<double>(context_.now())));
  }
  context_.row().set_status(status);
  context_.SetRare(RareField::kReason, TextOrUnset(reason));
  context_.set_detail(reason);
}

void Stepper::Fault(absl::string_view reason) {
  context_.mutable_event() = {.name = "statehive.fault", .data = ErrorData(reason)};
  context_.MarkFaulted();
  if (machine_->Step({Input::Kind::kFault}, context_) == Outcome::kApplied) {
    context_.set_detail(reason);
  } else {
    Freeze(RunStatus::kFaulted, reason);
  }
}

void Stepper::Resume(absl::string_view reason) {
  const MutableRow row = context_.row();
  row.ShiftTimers(context_.now() - GetRareInteger(row, RareField::kFrozenAt));
  row.set_status(RunStatus::kRunning);
  context_.SetRare(RareField::kFrozenAt, Value());
  context_.SetRare(RareField::kReason, TextOrUnset(reason));
  machine_->Step({Input::Kind::kVariables}, context_);
}

void Stepper::Halt() {
  const RunStatus status = context_.row().status();
  if (IsFinished(status)) return;
  machine_->Step({Input::Kind::kStop}, context_);
  // Its exit actions may be what is broken, and it must still be possible to stop it.
  if (context_.failed() && status == RunStatus::kFaulted) context_.Rollback();
}

void Stepper::Restart(absl::string_view reason) {
  Halt();
  const MutableRow row = context_.row();
  const Layout& layout = context_.layout();
  const int count = static_cast<int>(layout.states.size());
  for (int state = row.LastActive(kRoot, count); state != kNone;
       state = row.LastActive(kRoot, state)) {
    context_.Exit(state);
  }
  std::fill(row.words() + layout.tags_word, row.words() + layout.timers_word, 0);
  SettleTags(/*tell_machine=*/false);
  context_.Finish(RunStatus::kRunning, reason);
  context_.DropRaised();
  std::fill(row.words() + layout.engine_word, row.words() + layout.values_word, 0);
  LoadDefaults(SeedOf(row));
  // A migration may have left some of these without a variable.
  const Value initial = GetRareField(row, RareField::kInitialVariables);
  context_.SetRare(RareField::kOtherVariables, Value());
  for (const Value::Member& member : initial.members()) {
    const int slot = layout.FindPublicVariable(member.key.string());
    if (slot != kNone) {
      context_.Assign(slot, member.value);
    } else if (machine_->parts().open) {
      AssignOtherVariable(member.key.string(), member.value);
    }
  }
  always_visible_ = true;
  if (!context_.failed()) machine_->Step({Input::Kind::kStart}, context_);
}

void Stepper::Apply(Control control, absl::string_view reason) {
  cause_ = {Cause::Kind::kControl, static_cast<int>(control)};
  const RunStatus status = context_.row().status();
  context_.set_detail(reason);
  // Asking for the status that it has already is no error, so that these are safe to repeat.
  switch (control) {
    case Control::kPause:
      if (status == RunStatus::kRunning) {
        Freeze(RunStatus::kPaused, reason);
      } else if (status != RunStatus::kPaused) {
        Refuse("cannot be paused");
      }
      break;
    case Control::kResume:
      if (IsFrozen(status)) Resume(reason);
      if (IsFinished(status)) Refuse("cannot be resumed");
      break;
    case Control::kStop:
      Halt();
      if (!IsFinished(status)) context_.Finish(RunStatus::kStopped, reason);
      break;
    case Control::kRestart:
      Restart(reason);
      break;
    case Control::kDelete:
      deleted_ = true;
      break;
  }
}

}  // namespace statehive
