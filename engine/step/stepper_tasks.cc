// The part of Stepper for remote tasks and timers.

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/lifecycle/stepper.h"

namespace statehive {

std::optional<PendingTask> Stepper::FindPendingTask(int64_t task_id) {
  cause_.kind = Cause::Kind::kTask;
  for (PendingTask& task : PendingTasks(context_.row())) {
    if (task.id != task_id) continue;
    cause_.symbol = task.task;
    if (context_.row().status() == RunStatus::kRunning) return std::move(task);
    Refuse("hears nothing of its tasks");
    return std::nullopt;
  }
  context_.Fail(absl::NotFoundError(
      absl::StrCat(Quote(context_.id()), " has no pending task ", task_id,
                   "; it was completed, cancelled or published again under a new id")));
  return std::nullopt;
}

void Stepper::ClaimTask(int64_t task_id, absl::string_view worker, Micros lease) {
  const std::optional<PendingTask> found = FindPendingTask(task_id);
  if (!found.has_value()) return;
  if (found->claimed_by.is_string() && found->claimed_by.string() != worker) {
    context_.Fail(absl::AlreadyExistsError(absl::StrCat(
        "task ", task_id, " is claimed by ", Quote(found->claimed_by.string()), "; leave it")));
    return;
  }
  std::vector<PendingTask> tasks = PendingTasks(context_.row());
  std::ranges::find(tasks, task_id, &PendingTask::id)->claimed_by = Value::String(worker);
  SetPendingTasks(context_.mutable_rare_fields(), tasks);
  context_.row().Arm(machine_->parts().tasks[found->task]->lease_timer, context_.now() + lease);
  context_.set_detail(absl::StrCat("claimed by ", worker));
}

void Stepper::CompleteTask(int64_t task_id, bool failed, const Value& output) {
  const std::optional<PendingTask> found = FindPendingTask(task_id);
  if (!found.has_value()) return;
  cause_.completed_task_id = task_id;
  cause_.data = output;
  context_.set_detail(failed ? "failed" : "succeeded");
  EndTask(*machine_->parts().tasks[found->task], failed, output, "failed");
}

void Stepper::EndTask(const Task& task, bool failed, const Value& output, absl::string_view how) {
  context_.NoteResult(task.index, failed);
  task.Settle(context_);
  if (!failed && task.output != nullptr && !output.is_undefined()) {
    context_.Assign(task.output->slot, output);
  }
  context_.mutable_event().data = output;
  const Outcome outcome = Route(
      task.owner, {failed ? Input::Kind::kTaskFailed : Input::Kind::kTaskSucceeded, task.index});
  if (failed && outcome != Outcome::kApplied && context_.row().status() == RunStatus::kRunning) {
    Fault(absl::StrCat("the task ", Quote(context_.layout().tasks[task.index].public_name), " ",
                       how, ", and no transition handles that"));
  }
}

void Stepper::FireNextTimer(std::optional<double> tick_seconds) {
  const MutableRow row = context_.row();
  // A period that ends just as something else does, such as the tag that it needs, still counts.
  if (const Systems* systems = machine_->parts().systems.get()) {
    cause_ = {Cause::Kind::kTimer, systems->TimerDueAt(row, row.armed(0).deadline)};
    if (cause_.symbol != kNone)
      return RunSystems(ClaimTickForSystems(tick_seconds, /*early=*/true));
  }
  const int index = row.armed(0).timer;
  const Layout::Timer& timer = context_.layout().timers[index];
  cause_ = {Cause::Kind::kTimer, index};
  row.Cancel(index);
  const Task* task = timer.task == kNone ? nullptr : machine_->parts().tasks[timer.task].get();
  switch (timer.kind) {
    case Layout::Timer::Kind::kEngine: {
      const std::vector<const Task*>& owners = machine_->parts().timer_owners;
      Route(index < std::ssize(owners) ? owners[index] : nullptr, {Input::Kind::kTimer, index});
      break;
    }
    case Layout::Timer::Kind::kWait:
      EndTask(*task, /*failed=*/false, Value(), "");
      break;
    case Layout::Timer::Kind::kTimeout:
      context_.set_detail("timed out");
      EndTask(*task, /*failed=*/true, ErrorData("timeout"), "timed out");
      break;
    case Layout::Timer::Kind::kLease:
      for (const PendingTask& pending : PendingTasks(row)) {
        if (pending.task != timer.task) continue;
        context_.WithdrawTask(pending.task);
        context_.StartTask(pending.task, pending.input);
      }
      context_.set_detail("the lease ran out");
      break;
    case Layout::Timer::Kind::kExpiry:
      deleted_ = true;
      break;
    case Layout::Timer::Kind::kTag:
      ExpireTag(index, tick_seconds);
      break;
    case Layout::Timer::Kind::kSystem:
      break;
  }
}

}  // namespace statehive
