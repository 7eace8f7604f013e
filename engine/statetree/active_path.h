// Enters and exits a state tree's active states, and starts, ticks and stops its tasks and
// evaluators.
#ifndef STATEHIVE_ENGINE_STATETREE_ACTIVE_PATH_H_
#define STATEHIVE_ENGINE_STATETREE_ACTIVE_PATH_H_

#include <optional>
#include <vector>

#include "engine/statetree/compiled_tree.h"
#include "engine/statetree/path_finder.h"

namespace statehive {

class ActivePath {
 public:
  struct Completion {
    int state = kNone;
    bool succeeded = false;
  };

  ActivePath(const CompiledTree& tree, StepContext& context)
      : tree_(tree), context_(context), row_(context.row()) {}

  int leaf() const { return row_.LastActive(kRoot, static_cast<int>(tree_.states.size())); }

  // Starts the evaluators and the global tasks.
  void Start();
  // Ticks the evaluators, then the tasks. Gives whether any task has a result to act on.
  bool Tick();
  // Leaves the states, then stops the global tasks and the evaluators.
  void Stop();
  // Recomputes the evaluators' variables.
  void Refresh() {
    for (const Tree::Evaluator& evaluator : tree_.evaluators) Compute(evaluator);
  }
  // Exits every active state below the nearest active ancestor of `target`, runs `actions`, then
  // enters the path down to `new_leaf`.
  void Move(int target, int new_leaf, const Actions& actions, PathFinder& finder);
  // After a migration, extends the path down to a leaf and starts the tasks that are new on it.
  void Adopt(const Additions& additions, PathFinder& finder);

  void SetResult(int task, TaskStatus status);
  // Whether the tree succeeded, if its global tasks have ended it.
  std::optional<bool> GlobalTasksResult() const { return ResultOfTasks(tree_.global_tasks, false); }
  // The state nearest the root whose tasks have completed it, and which has not been acknowledged.
  Completion FindCompletion() const;
  // Keeps the results of the state's tasks from completing it again.
  void Acknowledge(int state);
  void RunCompletedCallbacks();

 private:
  using TaskUses = std::vector<Tree::TaskUse>;

  [[gnu::always_inline]] void Compute(const Tree::Evaluator& evaluator) {
    if (evaluator.value == nullptr) return ComputeByNode(evaluator);
    evaluator.value->EvaluateInto(context_, evaluator.variable->slot);
  }
  void ComputeByNode(const Tree::Evaluator& evaluator);
  void RunHook(const Tree::Evaluator& evaluator, const Program* program,
               void (EvaluatorNode::*method)(NodeContext&) const);
  bool IsRunning(const Tree::TaskUse& use) const;
  void Begin(const Tree::TaskUse& use);
  void EndTasks(const TaskUses& uses, bool may_sustain);
  void TickTasks(const TaskUses& uses, bool& ran, bool& has_result);
  std::optional<bool> ResultOfTasks(const TaskUses& uses, bool needs_all) const;

  const CompiledTree& tree_;
  StepContext& context_;
  MutableRow row_;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_STATETREE_ACTIVE_PATH_H_
