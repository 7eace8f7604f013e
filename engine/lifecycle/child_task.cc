#include "engine/lifecycle/child_task.h"

namespace statehive {

TaskStatus ChildTask::Enter(StepContext& context) const {
  return Conclude(child_.Start(context, context.id(), input_.Evaluate(context)), context);
}

TaskStatus ChildTask::Tick(StepContext& context) const {
  if (!ticks || !child_.IsRunning(context.row())) return TaskStatus::kRunning;
  return Conclude(child_.Step(context, context.id(), {Input::Kind::kTick}, {}), context);
}

void ChildTask::Settle(StepContext& context) const {
  if (child_.IsRunning(context.row())) child_.Step(context, context.id(), {Input::Kind::kStop}, {});
  Task::Settle(context);
}

TaskStatus ChildTask::Receive(const Input& input, StepContext& context) const {
  if (input.kind == Input::Kind::kAdopt) context.Fail(child_.Validate(context.row()));
  if (!child_.Owns(input) || !child_.IsRunning(context.row())) return TaskStatus::kRunning;
  return Conclude(child_.Step(context, context.id(), input, context.event()), context);
}

std::optional<TaskStatus> ChildTask::Offer(StepContext& context) const {
  const Child::Result result =
      child_.Step(context, context.id(), {Input::Kind::kEvent}, context.event());
  const TaskStatus status = Conclude(result, context);
  if (result.outcome != Outcome::kApplied && status == TaskStatus::kRunning) return std::nullopt;
  return status;
}

TaskStatus ChildTask::Conclude(const Child::Result& result, StepContext& context) const {
  if (!IsFinished(result.status)) return TaskStatus::kRunning;
  if (result.status != RunStatus::kSucceeded) return TaskStatus::kFailed;
  if (output != nullptr) {
    context.Fail(CheckValueLimits(result.variables));
    context.Assign(output->slot, result.variables);
  }
  return TaskStatus::kSucceeded;
}

}  // namespace statehive
