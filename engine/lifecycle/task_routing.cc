#include "engine/lifecycle/task_routing.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/lifecycle/child_task.h"
#include "engine/lifecycle/run_status.h"
#include "engine/step/event_data.h"

namespace statehive {

Outcome RouteInput(const Machine& machine, StepContext& context, const Task* owner,
                   const Input& input) {
  if (owner == nullptr) return machine.Step(input, context);
  const TaskStatus status = owner->Receive(input, context);
  if (status != TaskStatus::kRunning) {
    EndTask(machine, context, *owner, status == TaskStatus::kFailed, Value(), "failed");
  }
  return Outcome::kApplied;
}

bool OfferEventToChildren(const Machine& machine, StepContext& context) {
  const Event event = context.event();
  bool taken = false;
  for (const ChildTask* task : machine.parts().children) {
    // Skip a child that started during this step, after another child ended: the event came first.
    if (!task->child().IsRunning(context.before()) || !task->child().IsRunning(context.row()))
      continue;
    context.mutable_event() = event;
    const std::optional<TaskStatus> status = task->Offer(context);
    taken |= status.has_value();
    if (status.value_or(TaskStatus::kRunning) != TaskStatus::kRunning) {
      EndTask(machine, context, *task, status == TaskStatus::kFailed, Value(), "failed");
    }
  }
  return taken;
}

void EndTask(const Machine& machine, StepContext& context, const Task& task, bool failed,
             const Value& output, absl::string_view how, bool no_retry) {
  context.NoteResult(task.index, failed);
  task.Settle(context);
  if (!failed && task.output != nullptr && !output.is_undefined()) {
    context.Assign(task.output->slot, UnwrapEventData(output));
  }
  context.mutable_event().data = output;
  const Outcome outcome =
      RouteInput(machine, context, task.owner,
                 {failed ? Input::Kind::kTaskFailed : Input::Kind::kTaskSucceeded, task.index,
                  nullptr, no_retry});
  if (failed && outcome != Outcome::kApplied && context.row().status() == RunStatus::kRunning) {
    FaultInstance(machine, context,
                  absl::StrCat("the task ", Quote(context.layout().tasks[task.index].public_name),
                               " ", how, ", and no transition handles that"));
  }
}

void FailAttempt(const Machine& machine, StepContext& context, const Task& task,
                 const Value& output, absl::string_view how) {
  const MutableRow row = context.row();
  const int position = task.retry_timer == kNone ? kNone : PendingPosition(row, task.index);
  const PendingTask failed = position == kNone ? PendingTask() : PendingTasks(row)[position];
  if (position == kNone || failed.attempt >= task.retry.attempts) {
    return EndTask(machine, context, task, /*failed=*/true, output, how);
  }
  context.NoteResult(task.index, /*failed=*/true);
  context.WithdrawTask(task.index);
  row.Cancel(task.lease_timer);
  if (task.attempt_timer != kNone) row.Cancel(task.attempt_timer);
  std::vector<PendingTask> waiting = PendingTasks(row, RareField::kRetries);
  waiting.push_back({.task = task.index,
                     .input = failed.input,
                     .attempt = failed.attempt + 1,
                     .first_id = failed.first_id,
                     .trace = failed.trace});
  SetPendingTasks(context.mutable_rare_fields(), waiting, RareField::kRetries);
  context.mutable_event().data = output;  // A computed delay may read what the worker said.
  const Micros delay = task.retry.DelayAfter(failed.attempt, context);
  row.Arm(task.retry_timer, context.now() + delay);
  context.set_detail(absl::StrCat(how, "; attempt ", failed.attempt + 1, " of ",
                                  task.retry.attempts, " follows in ", FormatDuration(delay)));
}

void BeginNextAttempt(StepContext& context, int task) {
  std::vector<PendingTask> waiting = PendingTasks(context.row(), RareField::kRetries);
  const auto next = std::ranges::find(waiting, task, &PendingTask::task);
  if (next == waiting.end()) return;
  context.StartTask(task, next->input, next->attempt, next->first_id, next->trace);
  waiting.erase(next);
  SetPendingTasks(context.mutable_rare_fields(), waiting, RareField::kRetries);
}

void LeaseTask(const Machine& machine, StepContext& context, const PendingTask& pending,
               absl::string_view worker, Micros lease) {
  if (pending.claimed_by.is_string() && pending.claimed_by.string() != worker) {
    context.Fail(absl::AlreadyExistsError(absl::StrCat(
        "task ", pending.id, " is claimed by ", Quote(pending.claimed_by.string()), "; leave it")));
    return;
  }
  std::vector<PendingTask> tasks = PendingTasks(context.row());
  std::ranges::find(tasks, pending.id, &PendingTask::id)->claimed_by = Value::String(worker);
  SetPendingTasks(context.mutable_rare_fields(), tasks);
  const Task& task = *machine.parts().tasks[pending.task];
  if (task.attempt_timer != kNone && pending.claimed_by.is_undefined()) {
    context.row().Arm(task.attempt_timer, context.now() + task.attempt_timeout.Evaluate(context));
  }
  context.row().Arm(task.lease_timer, context.now() + lease);
  context.set_detail(absl::StrCat("claimed by ", worker));
}

void RepublishTask(StepContext& context, const Task& task) {
  if (task.attempt_timer != kNone) context.row().Cancel(task.attempt_timer);
  for (const PendingTask& pending : PendingTasks(context.row())) {
    if (pending.task != task.index) continue;
    context.WithdrawTask(pending.task);
    context.StartTask(pending.task, pending.input, pending.attempt, pending.first_id,
                      pending.trace);
  }
  context.set_detail("the lease ran out");
}

void KeepTaskIdsAbove(const Machine& machine, StepContext& context, int64_t floor) {
  if (machine.parts().tasks.empty()) return;
  if (floor <= GetRareInteger(context.row(), RareField::kLastTaskId)) return;
  context.SetRare(RareField::kLastTaskId, Value::Number(static_cast<double>(floor)));
}

}  // namespace statehive
