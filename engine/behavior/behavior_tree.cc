#include "engine/behavior/behavior_tree.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/step/describe.h"

namespace statehive {
namespace {

using enum NodeStatus;

TreeWalk WalkOf(const BehaviorTree& tree, StepContext& context) {
  return {context, &context.row().byte_slot(tree.first_byte_slot)};
}

// After a migration, makes the nodes' statuses agree with the active leaves, since the state map
// moves only leaves. Gives whether a leaf is running at or below `node`.
bool AdoptNode(const BehaviorNode& node, TreeWalk& walk, const Additions& additions) {
  if (node.state != kNone && walk.context().row().IsActive(node.state) != walk.IsRunning(node)) {
    walk.set_status(node, walk.IsRunning(node) ? kIdle : kRunning);
  }
  const BehaviorNode* busy = nullptr;
  for (const BehaviorNode* child : node.children) {
    if (!AdoptNode(*child, walk, additions)) continue;
    if (busy != nullptr && !node.concurrent) {
      walk.context().Fail(absl::FailedPreconditionError(
          absl::StrCat(busy->label, " and ", child->label, " cannot be running together under ",
                       node.label, "; drop a running leaf in the state map")));
    }
    busy = child;
  }
  if (busy != nullptr) walk.set_status(node, kRunning);
  for (const BehaviorNode* child : node.children) {
    if (busy != nullptr) {
      walk.Set(*child, NodeFlag::kMarked, child == busy);
      if (child != busy && !node.concurrent && walk.IsRunning(*child)) walk.Reset(*child);
    } else if (!walk.IsRunning(node)) {
      if (!node.keeps_place) walk.Set(*child, NodeFlag::kMarked, false);
      walk.Reset(*child);
    }
  }
  // Children that moved here from other parents bring their marks, but only one child may be
  // marked.
  bool marked = false;
  for (const BehaviorNode* child : node.children) {
    if (marked) walk.Set(*child, NodeFlag::kMarked, false);
    marked |= walk.Has(*child, NodeFlag::kMarked);
  }
  node.Adopt(walk, additions);
  return node.children.empty() ? walk.IsRunning(node) : busy != nullptr;
}

class BehaviorMachine final : public Machine {
 public:
  BehaviorMachine(MachineParts parts, BehaviorTree tree, Reactions reactions)
      : Machine(std::move(parts)), tree_(std::move(tree)), reactions_(std::move(reactions)) {}

  Outcome Step(const Input& input, StepContext& context) const override {
    Outcome outcome = Outcome::kApplied;
    if (input.kind == Input::Kind::kTick) {
      const NodeStatus result = tree_.Tick(context);
      ReactToRaised(context);
      if (result == kSuccess) context.Finish(RunStatus::kSucceeded, "");
      if (result == kFailure) context.Finish(RunStatus::kFailed, "the tree's root failed");
    } else if (input.kind == Input::Kind::kEvent) {
      const Reacted reacted = React(reactions_, context);
      if (!reacted.ran) outcome = reacted.matched ? Outcome::kGuardRefused : Outcome::kUnhandled;
      ReactToRaised(context);
    } else if (input.kind == Input::Kind::kStart) {
      context.Enter(kRoot);
    } else if (input.kind == Input::Kind::kStop) {
      tree_.Halt(context);
    } else if (input.kind == Input::Kind::kFault) {
      outcome = Outcome::kUnhandled;
    } else {
      tree_.Receive(input, context);
      ReactToRaised(context);  // A tag's hook may have raised events.
    }
    return outcome;
  }

  bool ReactsToVariables() const override { return false; }

  std::vector<std::string> AllowedEvents(RowView) const override {
    std::vector<std::string> events = parts().events;
    std::ranges::sort(events);
    return events;
  }

  Outline Describe() const override {
    Outline outline = StartOutline(parts(), Outline::Kind::kBehaviorTree);
    tree_.AddNodesTo(outline);
    AddHandlers(reactions_, outline);
    return outline;
  }

 private:
  // Raising an event spends step budget, so an endless loop of events ends in an error.
  void ReactToRaised(StepContext& context) const {
    while (context.has_raised() && !context.failed()) {
      context.TakeRaised();
      React(reactions_, context);
    }
  }

  BehaviorTree tree_;
  Reactions reactions_;
};

class BehaviorTask final : public Task, public Describable {
 public:
  BehaviorTask(BehaviorTree tree, std::vector<Argument> arguments, TaskLeaf::Outputs results)
      : tree_(std::move(tree)), arguments_(std::move(arguments)), results_(std::move(results)) {
    ticks = true;
  }

  TaskStatus Enter(StepContext& context) const override {
    tree_.Clear(context);
    for (const auto& [variable, value] : arguments_) {
      context.Assign(variable->slot, value.Evaluate(context));
    }
    return TaskStatus::kRunning;
  }

  TaskStatus Tick(StepContext& context) const override {
    const NodeStatus result = tree_.Tick(context);
    if (result == kSuccess && output != nullptr) WriteOutput(context);
    if (!IsResult(result)) return TaskStatus::kRunning;
    return result == kSuccess ? TaskStatus::kSucceeded : TaskStatus::kFailed;
  }

  void Settle(StepContext& context) const override {
    tree_.Halt(context);
    Task::Settle(context);
  }

  TaskStatus Receive(const Input& input, StepContext& context) const override {
    tree_.Receive(input, context);
    return TaskStatus::kRunning;
  }

  const Describable* Embedded() const override { return this; }
  Outline Describe() const override {
    Outline outline{.kind = Outline::Kind::kBehaviorTree};
    tree_.AddNodesTo(outline);
    outline.states[kRoot].location = tree_.descriptions.front().location;
    return outline;
  }

 private:
  void WriteOutput(StepContext& context) const {
    Value object = Value::Object();
    for (const auto& [name, variable] : results_) {
      const Value& value = context.variable(variable->slot);
      if (!value.is_undefined()) object.Set(name, value);
    }
    context.Fail(CheckValueLimits(object));
    context.Assign(output->slot, std::move(object));
  }

  BehaviorTree tree_;
  std::vector<Argument> arguments_;
  TaskLeaf::Outputs results_;
};

// How many leaves at or below `node` can be running at once.
int LeavesAtOnce(const BehaviorNode& node) {
  int most = node.state != kNone ? 1 : 0;
  for (const BehaviorNode* child : node.children) {
    const int below = LeavesAtOnce(*child);
    most = node.concurrent ? most + below : std::max(most, below);
  }
  return most;
}

}  // namespace

NodeStatus BehaviorTree::Tick(StepContext& context) const {
  TreeWalk walk = WalkOf(*this, context);
  const NodeStatus result = walk.TickAndRelease(*nodes.front());
  walk.Commit();
  return repeat ? kRunning : result;
}

void BehaviorTree::Halt(StepContext& context) const {
  TreeWalk walk = WalkOf(*this, context);
  walk.Reset(*nodes.front());
  for (const int timer : timers) walk.Cancel(timer);
  walk.Commit();
}

void BehaviorTree::Receive(const Input& input, StepContext& context) const {
  TreeWalk walk = WalkOf(*this, context);
  if (input.kind == Input::Kind::kAdopt) {
    AdoptNode(*nodes.front(), walk, *input.additions);
    walk.Commit();
  } else if (input.kind == Input::Kind::kTaskSucceeded || input.kind == Input::Kind::kTaskFailed) {
    leaf_of_task.at(input.index)->NoteEnd(walk, input.kind == Input::Kind::kTaskSucceeded);
  }
}

void BehaviorTree::Clear(StepContext& context) const {
  std::fill_n(&context.row().byte_slot(first_byte_slot), nodes.size(), 0);
  for (const int slot : counter_slots) *context.row().word_slot(slot) = 0;
}

bool BehaviorTree::RunsLeavesTogether() const { return LeavesAtOnce(*nodes.front()) > 1; }

void BehaviorTree::AddNodesTo(Outline& outline) const {
  constexpr int kTop = kRoot + 1;
  std::vector<Outline::State>& states = outline.states;
  states.resize(kTop);
  states.insert(states.end(), descriptions.begin(), descriptions.end());
  states[kRoot].type = Outline::State::Type::kCompound;
  states[kRoot].children = {kTop};
  states[kTop].parent = kRoot;
  for (const std::unique_ptr<BehaviorNode>& node : nodes) {
    states[kTop + node->index].key = node.get();
    for (const BehaviorNode* child : node->children) {
      states[kTop + node->index].children.push_back(kTop + child->index);
      states[kTop + child->index].parent = kTop + node->index;
    }
  }
  for (const auto& [task, leaf] : leaf_of_task) {
    if (const Describable* embedded = leaf->task().Embedded()) {
      states[kTop + leaf->index].tasks = {{descriptions[leaf->index].node, {embedded}}};
    }
  }
}

std::unique_ptr<Machine> MakeBehaviorMachine(MachineParts parts, BehaviorTree tree,
                                             Reactions reactions) {
  parts.ticks = true;
  return std::make_unique<BehaviorMachine>(std::move(parts), std::move(tree), std::move(reactions));
}

std::unique_ptr<Task> MakeBehaviorTask(BehaviorTree tree, std::vector<Argument> arguments,
                                       TaskLeaf::Outputs results) {
  return std::make_unique<BehaviorTask>(std::move(tree), std::move(arguments), std::move(results));
}

}  // namespace statehive
