// The part of Stepper for moving an instance to another version.

#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/lifecycle/child_task.h"
#include "engine/lifecycle/stepper.h"

namespace statehive {

// Another version names other variables, so some move out of the rare_fields and some into it.
void Stepper::SortOtherVariables(RowView old) {
  const Layout& layout = context_.layout();
  context_.SetRare(RareField::kOtherVariables, Value());
  for (const Value::Member& member : GetRareField(old, RareField::kOtherVariables).members()) {
    if (const int slot = layout.FindPublicVariable(member.key.string()); slot != kNone) {
      context_.Assign(slot, member.value);
    } else if (machine_->parts().open) {
      AssignOtherVariable(member.key.string(), member.value);
    }
  }
  for (int slot = 1; machine_->parts().open && slot < old.layout().hidden_slot; ++slot) {
    const std::string& name = old.layout().variables[slot];
    if (layout.FindPublicVariable(name) == kNone && !old.variable(slot).is_undefined()) {
      AssignOtherVariable(name, old.variable(slot));
    }
  }
}

// They could not have been given at creation, and their defaults may break an invariant.
void Stepper::KeepNewVariablesForRestart(RowView old, const Value& variables) {
  for (const Value::Member& member : variables.members()) {
    if (old.layout().FindPublicVariable(member.key.string()) != kNone) continue;
    Value initial = GetRareField(context_.row(), RareField::kInitialVariables);
    if (!initial.is_object()) initial = Value::Object();
    initial.Set(member.key.string(), member.value);
    context_.SetRare(RareField::kInitialVariables, std::move(initial));
  }
}

void Stepper::Migrate(RowView old, const Correspondence& matches, const Value& variables) {
  cause_.kind = Cause::Kind::kMigrate;
  always_visible_ = true;
  const MutableRow row = context_.row();
  LoadDefaults(SeedOf(old));
  const absl::StatusOr<Additions> additions = Remap(old, matches, context_);
  context_.Fail(additions.status());
  // The revision began at the floor that Create was given.
  if (old.layout().tasks.empty()) KeepTaskIdsAbove(old.revision());
  SortOtherVariables(old);
  if (!context_.failed()) AssignVariables(variables);
  KeepNewVariablesForRestart(old, variables);
  if (!context_.failed()) context_.Fail(machine_->Validate(row));
  if (context_.failed()) return;
  if (IsFrozen(row.status())) {
    // So that timers which start now are not put off again by the time already spent frozen.
    row.ShiftTimers(context_.now() - GetRareInteger(row, RareField::kFrozenAt));
    context_.SetRare(RareField::kFrozenAt, Value::Number(static_cast<double>(context_.now())));
  }
  AdoptTags(old, *additions);
  if (IsFinished(row.status())) return;
  for (const PendingTask& pending : PendingTasks(row)) {
    const Task& task = *machine_->parts().tasks[pending.task];
    if (!task.remote) {
      context_.Fail(absl::FailedPreconditionError(
          absl::StrCat("the pending task ", Quote(row.layout().tasks[pending.task].public_name),
                       " is now a C++ task; let it end first")));
    } else if (task.timeout_timer != kNone && additions->timers[task.timeout_timer]) {
      row.Arm(task.timeout_timer, context_.now() + task.timeout.Evaluate(context_));
    }
  }
  for (const ChildTask* task : machine_->parts().children) {
    if (additions->tasks[task->index]) task->child().Forget(context_);
  }
  const Input adopt{Input::Kind::kAdopt, kNone, &*additions};
  for (const std::unique_ptr<Task>& task : machine_->parts().tasks) {
    if (!additions->tasks[task->index]) task->Receive(adopt, context_);
  }
  machine_->Step(adopt, context_);
}

}  // namespace statehive
