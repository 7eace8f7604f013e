// A behavior tree, which runs either as a whole definition or as a task of another.
#ifndef STATEHIVE_ENGINE_BEHAVIOR_BEHAVIOR_TREE_H_
#define STATEHIVE_ENGINE_BEHAVIOR_BEHAVIOR_TREE_H_

#include <memory>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "engine/behavior/node.h"
#include "engine/behavior/user_nodes.h"

namespace statehive {

struct BehaviorTree {
  // Ticks the tree from its root. With `repeat`, the result is always kRunning.
  NodeStatus Tick(StepContext& context) const;
  // Halts what is running, and cancels every timer.
  void Halt(StepContext& context) const;
  // Handles the end of a task, or kAdopt. Other inputs have no effect until the next tick.
  void Receive(const Input& input, StepContext& context) const;
  // Resets every node to its state in a new instance.
  void Clear(StepContext& context) const;
  // Whether two leaves can be running at once between ticks.
  bool RunsLeavesTogether() const;
  // Puts the nodes below the root of `outline`, in place of any other states.
  void AddNodesTo(Outline& outline) const;

  std::vector<std::unique_ptr<BehaviorNode>> nodes;  // By index; the root is first.
  // By index: each node's texts and location, from the loader, for an Outline.
  std::vector<Outline::State> descriptions;
  absl::flat_hash_map<int, const TaskLeaf*> leaf_of_task;
  int first_byte_slot = kNone;  // The root's status byte. The other nodes' bytes follow it.
  std::vector<int> counter_slots;
  std::vector<int> timers;
  bool repeat = false;
};

std::unique_ptr<Machine> MakeBehaviorMachine(MachineParts parts, BehaviorTree tree,
                                             Reactions reactions);

// `arguments` lists all of the tree's variables, in the order in which each start sets them.
// `results` names the variables that make up the task's output.
std::unique_ptr<Task> MakeBehaviorTask(BehaviorTree tree, std::vector<Argument> arguments,
                                       TaskLeaf::Outputs results);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_BEHAVIOR_BEHAVIOR_TREE_H_
