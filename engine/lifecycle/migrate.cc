#include "engine/lifecycle/migrate.h"

#include <memory>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/lifecycle/child_task.h"
#include "engine/lifecycle/task_routing.h"
#include "engine/lifecycle/variables.h"
#include "engine/migration/remap.h"

namespace statehive {
namespace {

// The two versions declare different variables, so some move between a slot of their own and
// RareField::kOtherVariables.
void CarryUndeclaredVariables(const Machine& machine, StepContext& context, RowView old) {
  const Layout& layout = context.layout();
  context.SetRare(RareField::kOtherVariables, Value());
  for (const Value::Member& member : GetRareField(old, RareField::kOtherVariables).members()) {
    if (const int slot = layout.FindPublicVariable(member.key.string()); slot != kNone) {
      context.Assign(slot, member.value);
    } else if (machine.parts().open) {
      AssignUndeclaredVariable(context, member.key.string(), member.value);
    }
  }
  for (int slot = 1; machine.parts().open && slot < old.layout().hidden_slot; ++slot) {
    const std::string& name = old.layout().variables[slot];
    if (layout.FindPublicVariable(name) == kNone && !old.variable(slot).is_undefined()) {
      AssignUndeclaredVariable(context, name, old.variable(slot));
    }
  }
}

// The new version's types may give a variable more members.
void FillDefaultsOfTypes(const Machine& machine, StepContext& context) {
  if (machine.parts().types == nullptr) return;
  for (const auto& [ref, type] : machine.parts().types->variables) {
    context.Assign(ref->slot, type.WithDefaults(context.variable(ref->slot)));
  }
}

// Adds the variables that only the new version has to those that a restart uses. They could not
// have been given at creation, and their defaults may break an invariant.
void KeepNewVariablesForRestart(StepContext& context, RowView old, const Value& variables) {
  for (const Value::Member& member : variables.members()) {
    if (old.layout().FindPublicVariable(member.key.string()) != kNone) continue;
    Value initial = GetRareField(context.row(), RareField::kInitialVariables);
    if (!initial.is_object()) initial = Value::Object();
    initial.Set(member.key.string(), member.value);
    context.SetRare(RareField::kInitialVariables, std::move(initial));
  }
}

// Fits the running tasks to the new version, and starts what is new in the active states.
void AdoptTasksAndStates(const Machine& machine, StepContext& context, const Additions& additions) {
  const MutableRow row = context.row();
  // A task that waits for an attempt has it now, if the new version has no retries.
  for (const PendingTask& waiting : PendingTasks(row, RareField::kRetries)) {
    const int timer = machine.parts().tasks[waiting.task]->retry_timer;
    if (timer == kNone || row.FindArmed(timer) == kNone) BeginNextAttempt(context, waiting.task);
  }
  for (const PendingTask& pending : PendingTasks(row)) {
    const Task& task = *machine.parts().tasks[pending.task];
    if (!task.remote) {
      context.Fail(absl::FailedPreconditionError(
          absl::StrCat("the pending task ", Quote(row.layout().tasks[pending.task].public_name),
                       " is now a C++ task; let it end first")));
    } else if (task.timeout_timer != kNone && additions.timers[task.timeout_timer]) {
      row.Arm(task.timeout_timer, context.now() + task.timeout.Evaluate(context));
    }
    if (task.attempt_timer != kNone && additions.timers[task.attempt_timer] &&
        pending.claimed_by.is_string()) {
      row.Arm(task.attempt_timer, context.now() + task.attempt_timeout.Evaluate(context));
    }
  }
  for (const ChildTask* task : machine.parts().children) {
    if (additions.tasks[task->index]) task->child().Forget(context);
  }
  const Input adopt{Input::Kind::kAdopt, kNone, &additions};
  for (const std::unique_ptr<Task>& task : machine.parts().tasks) {
    if (!additions.tasks[task->index]) task->Receive(adopt, context);
  }
  machine.Step(adopt, context);
}

}  // namespace

void MigrateInstance(const Machine& machine, StepContext& context, TagDriver& tags, RowView old,
                     const Correspondence& matches, const Value& variables) {
  const MutableRow row = context.row();
  LoadDefaults(machine, context, SeedOf(old));
  const absl::StatusOr<Additions> additions = Remap(old, matches, context);
  context.Fail(additions.status());
  // A version with no tasks stored no last task id. Use the revision, which started at the same
  // floor.
  if (old.layout().tasks.empty()) KeepTaskIdsAbove(machine, context, old.revision());
  if (machine.parts().postbox_timer == kNone) context.SetRare(RareField::kPostbox, Value());
  CarryUndeclaredVariables(machine, context, old);
  FillDefaultsOfTypes(machine, context);
  if (!context.failed()) AssignVariables(machine, context, variables);
  KeepNewVariablesForRestart(context, old, variables);
  if (!context.failed()) context.Fail(machine.Validate(row));
  if (context.failed()) return;
  if (IsFrozen(row.status())) {
    // Shift the old timers now and restart the frozen time, so that resuming does not delay new
    // timers by time that passed before they were armed.
    row.ShiftTimers(context.now() - GetRareInteger(row, RareField::kFrozenAt));
    context.SetRare(RareField::kFrozenAt, Value::Number(static_cast<double>(context.now())));
  }
  tags.Adopt(machine, context, old, *additions);
  if (IsFinished(row.status())) return;
  AdoptTasksAndStates(machine, context, *additions);
}

}  // namespace statehive
