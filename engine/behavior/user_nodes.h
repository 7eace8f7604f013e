// The nodes that run the user's own code: a task, a condition, actions, a subtree or a control
// written in C++.
#ifndef STATEHIVE_ENGINE_BEHAVIOR_USER_NODES_H_
#define STATEHIVE_ENGINE_BEHAVIOR_USER_NODES_H_

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "engine/behavior/node.h"

namespace statehive {

// Runs a task. The leaf is running from its first tick until the first tick after the task ends.
class TaskLeaf final : public BehaviorNode {
 public:
  // Members of the task's output, each with the variable that it is written to.
  using Outputs = std::vector<std::pair<std::string, const VariableRef*>>;

  TaskLeaf(const Task& task, Outputs outputs) : task_(task), outputs_(std::move(outputs)) {}

  NodeStatus Tick(TreeWalk& walk) const override;
  void Halt(TreeWalk& walk) const override;
  void Adopt(TreeWalk& walk, const Additions& additions) const override;
  // Records that the task ended between two ticks. Its output is the data of the step's event.
  void NoteEnd(TreeWalk& walk, bool succeeded) const;

  const Task& task() const { return task_; }

 private:
  TaskStatus Start(TreeWalk& walk) const;
  void ForgetRun(TreeWalk& walk) const;

  const Task& task_;
  Outputs outputs_;
};

std::unique_ptr<BehaviorNode> MakeConditionLeaf(Conditions conditions);
std::unique_ptr<BehaviorNode> MakeActionLeaf(Actions actions);

// A variable, and what it is set to when a subtree or an embedded tree starts.
struct Argument {
  const VariableRef* variable = nullptr;
  Template value;
};
std::unique_ptr<BehaviorNode> MakeSubtreeNode(std::vector<Argument> arguments);

std::unique_ptr<BehaviorNode> MakeCustomNode(std::string name,
                                             std::unique_ptr<ControlNode> control);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_BEHAVIOR_USER_NODES_H_
