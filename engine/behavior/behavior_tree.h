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
  // One tick from the root. With `repeat`, the result is always kRunning.
  NodeStatus Tick(StepContext& context) const;
  // Halts what is running, and cancels every timer.
  void Halt(StepContext& context) const;
  // Takes the end of a task, or kAdopt. Nothing else concerns the tree before its next tick.
  void Receive(const Input& input, StepContext& context) const;
  // Makes every node as it is in a new instance.
  void Clear(StepContext& context) const;
  // Whether two leaves can be running at once between ticks.
  bool RunsLeavesTogether() const;
  // Puts the nodes below the root of `outline`, in place of any other states.
  void AddNodesTo(Outline& outline) const;

  std::vector<std::unique_ptr<BehaviorNode>> nodes;  // By index; the root is first.
  // By index: what only the loader knows of each node, for an Outline.
  std::vector<Outline::State> descriptions;
  absl::flat_hash_map<int, const TaskLeaf*> leaf_of_task;
  int first_byte_slot = kNone;  // The bytes of the other nodes follow it.
  std::vector<int> counter_slots;
  std::vector<int> timers;
  bool repeat = false;
};

std::unique_ptr<Machine> MakeBehaviorMachine(MachineParts parts, BehaviorTree tree,
                                             Reactions reactions);

// `arguments` are all of the tree's variables, in the order of setting them at each start.
// `results` are those that make up the task's output, with their names.
std::unique_ptr<Task> MakeBehaviorTask(BehaviorTree tree, std::vector<Argument> arguments,
                                       TaskLeaf::Outputs results);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_BEHAVIOR_BEHAVIOR_TREE_H_
