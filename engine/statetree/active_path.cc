#include "engine/statetree/active_path.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/base/text.h"

namespace statehive {
namespace {

// A task's slot holds 0 before the task begins, then its TaskStatus. This bit is added once the
// tree has acted on the result.
constexpr uint8_t kAcknowledged = 4;
constexpr auto kRunningByte = static_cast<uint8_t>(TaskStatus::kRunning);
constexpr auto kSucceededByte = static_cast<uint8_t>(TaskStatus::kSucceeded);
constexpr auto kFailedByte = static_cast<uint8_t>(TaskStatus::kFailed);

bool IsFreshResult(uint8_t status) { return status == kSucceededByte || status == kFailedByte; }

}  // namespace

void ActivePath::ComputeByNode(const Tree::Evaluator& evaluator) {
  if (evaluator.node != nullptr && evaluator.variable != nullptr) {
    CallNode(
        evaluator.name, context_,
        [&](NodeContext& node) { node.SetOutput(evaluator.node->Current(node)); },
        evaluator.variable);
  }
}

void ActivePath::RunHook(const Tree::Evaluator& evaluator, const Program* program,
                         void (EvaluatorNode::*method)(NodeContext&) const) {
  if (program != nullptr) program->Evaluate(context_);
  if (evaluator.node == nullptr) return;
  CallNode(evaluator.name, context_, [&](NodeContext& node) { ((*evaluator.node).*method)(node); });
}

bool ActivePath::IsRunning(const Tree::TaskUse& use) const {
  return row_.byte_slot(use.status_slot) == kRunningByte;
}

void ActivePath::Begin(const Tree::TaskUse& use) {
  row_.byte_slot(use.status_slot) = static_cast<uint8_t>(use.task->Begin(context_));
}

void ActivePath::EndTasks(const TaskUses& uses, bool may_sustain) {
  for (auto use = uses.rbegin(); use != uses.rend(); ++use) {
    // Only a running task is sustained. One that has a result restarts, or its state could never
    // run.
    if (may_sustain && use->sustain && IsRunning(*use)) continue;
    if (std::exchange(row_.byte_slot(use->status_slot), 0) != 0) use->task->End(context_);
  }
}

[[gnu::always_inline]] inline void ActivePath::TickTasks(const TaskUses& uses, bool& ran,
                                                         bool& has_result) {
  for (const Tree::TaskUse& use : uses) {
    uint8_t& status = row_.byte_slot(use.status_slot);
    if (status == kRunningByte && use.task->ticks) {
      status = static_cast<uint8_t>(use.task->Advance(context_));
      ran = true;
    }
    has_result |= !use.background && IsFreshResult(status);
  }
}

void ActivePath::Start() {
  for (const Tree::Evaluator& evaluator : tree_.evaluators) {
    RunHook(evaluator, evaluator.start, &EvaluatorNode::Start);
    Compute(evaluator);
  }
  for (const Tree::TaskUse& use : tree_.global_tasks) Begin(use);
  Refresh();
}

bool ActivePath::Tick() {
  bool ran = false;
  bool has_result = false;
  for (const Tree::Evaluator& evaluator : tree_.evaluators) {
    if (evaluator.tick != nullptr || evaluator.node != nullptr) {
      RunHook(evaluator, evaluator.tick, &EvaluatorNode::Tick);
      ran = true;
    }
    Compute(evaluator);
  }
  TickTasks(tree_.global_tasks, ran, has_result);
  if (has_result) return true;  // A global task has ended the tree.
  row_.ForEachActive([&](int state) { TickTasks(tree_.states[state].tasks, ran, has_result); });
  if (ran) Refresh();
  return has_result;
}

void ActivePath::Stop() {
  for (int state = leaf(); state != kNone; state = row_.layout().states[state].parent) {
    EndTasks(tree_.states[state].tasks, /*may_sustain=*/false);
  }
  EndTasks(tree_.global_tasks, /*may_sustain=*/false);
  for (auto next = tree_.evaluators.rbegin(); next != tree_.evaluators.rend(); ++next) {
    RunHook(*next, next->stop, &EvaluatorNode::Stop);
  }
}

void ActivePath::Move(int target, int new_leaf, const Actions& actions, PathFinder& finder) {
  const Layout& layout = row_.layout();
  int kept = layout.states[target].parent;
  while (kept != kNone && !row_.IsActive(kept)) kept = layout.states[kept].parent;

  for (int state = leaf(); state != kept; state = layout.states[state].parent) {
    const Tree::State& spec = tree_.states[state];
    EndTasks(spec.tasks, /*may_sustain=*/layout.Contains(state, new_leaf));
    for (const Tree::Transition& transition : spec.transitions) {
      if (transition.timer == kNone) continue;
      row_.Cancel(transition.timer);
      if (transition.delayed_event != nullptr) context_.Assign(transition.delayed_event->slot, {});
    }
    context_.Exit(state);
  }
  Run(actions, context_);
  if (!actions.empty()) Refresh();  // So that the tasks about to begin see new values.

  StateList entering;
  for (int state = new_leaf; state != kept; state = layout.states[state].parent) {
    entering.push_back(state);
  }
  for (auto state = entering.rbegin(); state != entering.rend(); ++state) {
    context_.Enter(*state);
    finder.BindParameters(*state);
    for (const Tree::TaskUse& use : tree_.states[*state].tasks) {
      if (!IsRunning(use)) Begin(use);
    }
  }
  Refresh();
}

void ActivePath::Adopt(const Additions& additions, PathFinder& finder) {
  Refresh();
  const int old_leaf = leaf();
  const int new_leaf = finder.FindBelow(old_leaf);
  if (new_leaf == kNone) {
    context_.Fail(absl::FailedPreconditionError(absl::StrCat(
        "nothing below ", Quote(TreeStateName(row_.layout(), old_leaf)), " can be selected")));
    return;
  }
  for (int state = new_leaf; state != old_leaf; state = row_.layout().states[state].parent) {
    context_.Enter(state);
  }
  const auto begin_new = [&](const TaskUses& uses) {
    for (const Tree::TaskUse& use : uses) {
      if (additions.tasks[use.task->index]) Begin(use);
    }
  };
  begin_new(tree_.global_tasks);
  row_.ForEachActive([&](int state) {
    // A link that is new, or has moved, has no values for its parameters yet.
    for (const Tree::Parameter& parameter : tree_.states[state].parameters) {
      if (!context_.variable(parameter.variable->slot).is_undefined()) continue;
      context_.Assign(parameter.variable->slot, parameter.value.Evaluate(context_));
    }
    begin_new(tree_.states[state].tasks);
  });
  Refresh();
}

void ActivePath::SetResult(int task, TaskStatus status) {
  row_.byte_slot(tree_.use_of_task[task]->status_slot) = static_cast<uint8_t>(status);
}

std::optional<bool> ActivePath::ResultOfTasks(const TaskUses& uses, bool needs_all) const {
  bool one_just_succeeded = false;
  bool all_succeeded = true;
  for (const Tree::TaskUse& use : uses) {
    if (use.background) continue;
    const uint8_t status = row_.byte_slot(use.status_slot);
    if (status == kFailedByte) return false;
    one_just_succeeded |= status == kSucceededByte;
    all_succeeded &= (status & ~kAcknowledged) == kSucceededByte;
  }
  if (one_just_succeeded && (all_succeeded || !needs_all)) return true;
  return std::nullopt;
}

ActivePath::Completion ActivePath::FindCompletion() const {
  for (int state = kRoot; state != kNone; state = row_.ActiveChild(state)) {
    const Tree::State& spec = tree_.states[state];
    if (const std::optional<bool> verdict = ResultOfTasks(spec.tasks, spec.complete_on_all)) {
      return {state, *verdict};
    }
  }
  return {};
}

void ActivePath::Acknowledge(int state) {
  for (const Tree::TaskUse& use : tree_.states[state].tasks) {
    uint8_t& status = row_.byte_slot(use.status_slot);
    if (IsFreshResult(status)) status |= kAcknowledged;
  }
}

void ActivePath::RunCompletedCallbacks() {
  for (int state = leaf(); state != kNone; state = row_.layout().states[state].parent) {
    const TaskUses& uses = tree_.states[state].tasks;
    for (auto use = uses.rbegin(); use != uses.rend(); ++use) use->task->Completed(context_);
  }
  Refresh();
}

}  // namespace statehive
