#include "engine/step/task.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "engine/base/text.h"
#include "engine/step/describe.h"
#include "engine/step/nodes.h"

namespace statehive {
namespace {

class WaitTask final : public Task {
 public:
  explicit WaitTask(Delay delay) : delay_(delay) {}

  TaskStatus Enter(StepContext& context) const override {
    const Micros delay = delay_.Evaluate(context);
    if (delay == 0) return TaskStatus::kSucceeded;
    context.row().Arm(wait_timer, context.now() + delay);
    return TaskStatus::kRunning;
  }
  std::string Summary() const override { return "wait " + TextOf(delay_); }

 private:
  Delay delay_;
};

class InlineTask final : public Task {
 public:
  explicit InlineTask(InlineTaskCode code) : code_(std::move(code)) {
    ticks = code_.tick != nullptr || !code_.succeed_if.empty() || !code_.fail_if.empty();
  }

  TaskStatus Enter(StepContext& context) const override { return RunAndTest(code_.enter, context); }
  TaskStatus Tick(StepContext& context) const override { return RunAndTest(code_.tick, context); }
  void Completed(StepContext& context) const override {
    if (code_.completed != nullptr) code_.completed->Evaluate(context);
  }
  void Exit(StepContext& context) const override {
    if (code_.exit != nullptr) code_.exit->Evaluate(context);
  }
  std::string Summary() const override {
    std::vector<std::string> parts;
    for (const auto& [key, program] : {std::pair("enter: ", code_.enter),
                                       {"tick: ", code_.tick},
                                       {"completed: ", code_.completed},
                                       {"exit: ", code_.exit}}) {
      if (program != nullptr) parts.push_back(key + program->source());
    }
    for (const std::string& text : TextsOf(code_.succeed_if)) parts.push_back("succeedIf: " + text);
    for (const std::string& text : TextsOf(code_.fail_if)) parts.push_back("failIf: " + text);
    return absl::StrJoin(parts, "; ");
  }

 private:
  TaskStatus RunAndTest(const Program* program, StepContext& context) const {
    if (program != nullptr) program->Run(context);
    const auto holds = [&](const Conditions& conditions) {
      return !conditions.empty() && FirstRefusal(conditions, context) == nullptr;
    };
    if (holds(code_.fail_if)) return TaskStatus::kFailed;
    return holds(code_.succeed_if) ? TaskStatus::kSucceeded : TaskStatus::kRunning;
  }

  InlineTaskCode code_;
};

class RemoteTask final : public Task {
 public:
  explicit RemoteTask(Template input) : input_(std::move(input)) { remote = true; }

  TaskStatus Enter(StepContext& context) const override {
    Value input = input_.Evaluate(context);
    if (!input.is_undefined() && !input.is_object()) {
      context.Fail(absl::FailedPreconditionError(
          absl::StrCat("the input of ", Quote(context.layout().tasks[index].public_name),
                       " must be an object")));
    }
    context.StartTask(index, std::move(input));
    return TaskStatus::kRunning;
  }

 private:
  Template input_;
};

class NodeTask final : public Task {
 public:
  NodeTask(std::string name, std::unique_ptr<TaskNode> node, std::vector<int> data_slots)
      : name_(std::move(name)), node_(std::move(node)), data_slots_(std::move(data_slots)) {
    ticks = true;
  }

  TaskStatus Enter(StepContext& context) const override {
    for (const int slot : data_slots_) *context.row().word_slot(slot) = 0;
    return CallForStatus(&TaskNode::Enter, context);
  }
  TaskStatus Tick(StepContext& context) const override {
    return CallForStatus(&TaskNode::Tick, context);
  }
  void Completed(StepContext& context) const override {
    CallNode(name_, context, [&](NodeContext& node_context) { node_->Completed(node_context); });
  }
  void Exit(StepContext& context) const override {
    CallNode(name_, context, [&](NodeContext& node_context) { node_->Exit(node_context); });
  }

 private:
  TaskStatus CallForStatus(TaskStatus (TaskNode::*method)(NodeContext&) const,
                           StepContext& context) const {
    TaskStatus status = TaskStatus::kRunning;
    CallNode(
        name_, context,
        [&](NodeContext& node_context) { status = ((*node_).*method)(node_context); }, output);
    return status;
  }

  std::string name_;
  std::unique_ptr<TaskNode> node_;
  std::vector<int> data_slots_;
};

}  // namespace

Micros RetryPolicy::DelayAfter(int attempt, StepContext& context) const {
  const auto first = static_cast<double>(delay.Evaluate(context));
  const auto most = static_cast<double>(max_delay.Evaluate(context));
  const double wait = first == 0 ? 0 : std::min(first * std::pow(factor, attempt - 1), most);
  const double spread = static_cast<double>(jitter.Evaluate(context)) + jitter_share * wait;
  const auto delay_of = [&](double draw) {
    return static_cast<Micros>(std::clamp<double>(wait + (2 * draw - 1) * spread, 0, kMaxDuration));
  };
  return spread > 0 ? context.RandomDelay(delay_of) : delay_of(0);
}

void Task::Settle(StepContext& context) const {
  for (const int timer : {wait_timer, lease_timer, timeout_timer}) {
    if (timer != kNone) context.row().Cancel(timer);
  }
  if (!remote) return;
  context.WithdrawTask(index);
  if (attempt_timer != kNone) context.row().Cancel(attempt_timer);
  if (retry_timer == kNone) return;
  context.row().Cancel(retry_timer);
  std::vector<PendingTask> waiting = PendingTasks(context.row(), RareField::kRetries);
  if (std::erase_if(waiting, [&](const PendingTask& entry) { return entry.task == index; }) > 0) {
    SetPendingTasks(context.mutable_rare_fields(), waiting, RareField::kRetries);
  }
}

TaskStatus Task::Begin(StepContext& context) const {
  const TaskStatus status = Enter(context);
  if (status != TaskStatus::kRunning) {
    context.NoteResult(index, status == TaskStatus::kFailed);
  } else if (timeout_timer != kNone) {
    context.row().Arm(timeout_timer, context.now() + timeout.Evaluate(context));
  }
  return status;
}

void Task::End(StepContext& context) const {
  Exit(context);
  Settle(context);
}

std::unique_ptr<Task> MakeWaitTask(Delay delay) { return std::make_unique<WaitTask>(delay); }

std::unique_ptr<Task> MakeInlineTask(InlineTaskCode code) {
  return std::make_unique<InlineTask>(std::move(code));
}

std::unique_ptr<Task> MakeRemoteTask(Template input) {
  return std::make_unique<RemoteTask>(std::move(input));
}

std::unique_ptr<Task> MakeNodeTask(std::string name, std::unique_ptr<TaskNode> node,
                                   std::vector<int> data_slots) {
  return std::make_unique<NodeTask>(std::move(name), std::move(node), std::move(data_slots));
}

}  // namespace statehive
