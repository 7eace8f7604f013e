#include "engine/behavior/user_nodes.h"

#include <stdexcept>

#include "absl/strings/str_cat.h"

namespace statehive {
namespace {

using enum NodeStatus;

class ConditionLeaf final : public BehaviorNode {
 public:
  explicit ConditionLeaf(Conditions conditions) : conditions_(std::move(conditions)) {}
  NodeStatus Tick(TreeWalk& walk) const override {
    return SuccessIf(FirstRefusal(conditions_, walk.context()) == nullptr);
  }

 private:
  Conditions conditions_;
};

class ActionLeaf final : public BehaviorNode {
 public:
  explicit ActionLeaf(Actions actions) : actions_(std::move(actions)) {}
  NodeStatus Tick(TreeWalk& walk) const override {
    Run(actions_, walk.context());
    return kSuccess;
  }

 private:
  Actions actions_;
};

class SubtreeNode final : public BehaviorNode {
 public:
  explicit SubtreeNode(std::vector<Argument> arguments) : arguments_(std::move(arguments)) {}
  NodeStatus Tick(TreeWalk& walk) const override {
    if (!walk.IsRunning(*this)) {
      for (const auto& [variable, value] : arguments_) {
        walk.context().Assign(variable->slot, value.Evaluate(walk.context()));
      }
    }
    return walk.TickAndRelease(child());
  }

 private:
  std::vector<Argument> arguments_;
};

// Throws on a bad child number. CallNode turns the exception into the step's failure.
class CustomChildren final : public Children {
 public:
  CustomChildren(const BehaviorNode& parent, TreeWalk& walk) : parent_(parent), walk_(walk) {}

  int size() const override { return static_cast<int>(parent_.children.size()); }
  NodeStatus status(int child) const override { return walk_.status(At(child)); }
  NodeStatus Tick(int child) override {
    StepContext& context = walk_.context();
    if (context.failed() || !context.Spend(1)) throw std::runtime_error("the step has failed");
    return walk_.Tick(At(child));
  }
  void Reset(int child) override { walk_.Reset(At(child)); }

 private:
  const BehaviorNode& At(int child) const {
    if (child < 0 || child >= size()) throw std::out_of_range(absl::StrCat("no child ", child));
    return parent_.child(child);
  }

  const BehaviorNode& parent_;
  TreeWalk& walk_;
};

class CustomNode final : public BehaviorNode {
 public:
  CustomNode(std::string name, std::unique_ptr<ControlNode> control)
      : name_(std::move(name)), control_(std::move(control)) {
    concurrent = true;
  }

  NodeStatus Tick(TreeWalk& walk) const override {
    NodeStatus result = kFailure;
    CallNode(name_, walk.context(), [&](NodeContext& context) {
      CustomChildren view(*this, walk);
      result = control_->Tick(context, view);
      if (result == kIdle) context.Fail("Tick gave kIdle, which only a reset may");
    });
    return result == kRunning ? kRunning : walk.End(*this, result == kIdle ? kFailure : result);
  }
  void Halt(TreeWalk& walk) const override {
    walk.ResetChildren(*this);
    CallNode(name_, walk.context(), [&](NodeContext& context) { control_->Halt(context); });
  }

 private:
  std::string name_;
  std::unique_ptr<ControlNode> control_;
};

}  // namespace

NodeStatus TaskLeaf::Tick(TreeWalk& walk) const {
  if (IsResult(walk.status(*this))) return walk.status(*this);
  TaskStatus progress = TaskStatus::kRunning;
  if (!walk.Has(*this, NodeFlag::kStarted)) {
    progress = Start(walk);
  } else if (walk.Has(*this, NodeFlag::kSucceeded)) {
    progress = TaskStatus::kSucceeded;
  } else if (walk.Has(*this, NodeFlag::kFailed)) {
    progress = TaskStatus::kFailed;
  } else if (task_.ticks) {
    progress = task_.Advance(walk.context());
  }
  if (progress == TaskStatus::kRunning) return kRunning;
  task_.Completed(walk.context());
  Halt(walk);
  return SuccessIf(progress == TaskStatus::kSucceeded);
}

// Does not use Task::Begin, which would arm the timeout before TreeWalk::Commit has made room for
// it.
TaskStatus TaskLeaf::Start(TreeWalk& walk) const {
  walk.Set(*this, NodeFlag::kStarted);
  walk.NoteStartOrEnd(*this);
  if (task_.timeout_timer != kNone) {
    walk.Arm(task_.timeout_timer, task_.timeout.Evaluate(walk.context()));
  }
  return task_.Enter(walk.context());
}

void TaskLeaf::Halt(TreeWalk& walk) const {
  if (walk.Has(*this, NodeFlag::kStarted)) task_.End(walk.context());
  if (task_.timeout_timer != kNone) walk.Cancel(task_.timeout_timer);
  walk.NoteStartOrEnd(*this);
  ForgetRun(walk);
}

void TaskLeaf::ForgetRun(TreeWalk& walk) const {
  for (const NodeFlag flag : {NodeFlag::kStarted, NodeFlag::kSucceeded, NodeFlag::kFailed}) {
    walk.Set(*this, flag, false);
  }
}

void TaskLeaf::Adopt(TreeWalk& walk, const Additions& additions) const {
  if (additions.tasks[task_.index] || !walk.IsRunning(*this)) ForgetRun(walk);
  // Withdraw a pending task that the state map moved here, so that it starts again under a new id.
  if (!additions.tasks[task_.index] && !walk.Has(*this, NodeFlag::kStarted)) {
    task_.Settle(walk.context());
  }
}

void TaskLeaf::NoteEnd(TreeWalk& walk, bool succeeded) const {
  walk.Set(*this, succeeded ? NodeFlag::kSucceeded : NodeFlag::kFailed);
  StepContext& context = walk.context();
  for (const auto& [port, variable] : outputs_) {
    context.TellProbe(Probe::Reading::kTaskOutput, port);
    if (const Value* value = context.event().data.Find(port))
      context.Assign(variable->slot, *value);
  }
}

std::unique_ptr<BehaviorNode> MakeConditionLeaf(Conditions conditions) {
  return std::make_unique<ConditionLeaf>(std::move(conditions));
}

std::unique_ptr<BehaviorNode> MakeActionLeaf(Actions actions) {
  return std::make_unique<ActionLeaf>(std::move(actions));
}

std::unique_ptr<BehaviorNode> MakeSubtreeNode(std::vector<Argument> arguments) {
  return std::make_unique<SubtreeNode>(std::move(arguments));
}

std::unique_ptr<BehaviorNode> MakeCustomNode(std::string name,
                                             std::unique_ptr<ControlNode> control) {
  return std::make_unique<CustomNode>(std::move(name), std::move(control));
}

}  // namespace statehive
