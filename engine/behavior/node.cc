#include "engine/behavior/node.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"

namespace statehive {
namespace {

void RunHook(const Program* script, StepContext& context) {
  if (script != nullptr) script->Evaluate(context);
}

}  // namespace

size_t TreeWalk::TakePlace(const BehaviorNode& node) {
  for (size_t position = 0; position < node.children.size(); ++position) {
    if (!Has(node.child(position), NodeFlag::kMarked)) continue;
    Set(node.child(position), NodeFlag::kMarked, false);
    return position;
  }
  return 0;
}

NodeStatus TreeWalk::CheckPreconditions(const BehaviorNode& node, const NodeHooks& hooks) {
  const auto gives = [&](const Program* program, bool answer) {
    return program != nullptr && Condition{.program = program}.Test(context_) == answer;
  };
  const bool ended_as_skipped = Has(node, NodeFlag::kEndedAsSkipped);
  if (IsIdle(node) && !ended_as_skipped) {
    if (gives(hooks.failure_if, true)) return NodeStatus::kFailure;
    if (gives(hooks.success_if, true)) return NodeStatus::kSuccess;
    if (gives(hooks.skip_if, true) || gives(hooks.run_while, false)) return NodeStatus::kSkipped;
  } else if ((IsRunning(node) || ended_as_skipped) && gives(hooks.run_while, false)) {
    Reset(node);
    return NodeStatus::kSkipped;
  }
  return NodeStatus::kIdle;
}

NodeStatus TreeWalk::TickAndReport(const BehaviorNode& node) {
  const NodeHooks* hooks = node.hooks.get();
  NodeStatus result = hooks != nullptr ? CheckPreconditions(node, *hooks) : NodeStatus::kIdle;
  const bool forced = result != NodeStatus::kIdle;
  if (!forced) result = node.Tick(*this);
  if (observed_ && !context_.failed()) Report(node, result, forced);
  if (hooks != nullptr && IsResult(result)) {
    RunHook(result == NodeStatus::kSuccess ? hooks->on_success : hooks->on_failure, context_);
    RunHook(hooks->post, context_);
  }
  return result;
}

void TreeWalk::Report(const BehaviorNode& node, NodeStatus result, bool forced) {
  static constexpr std::array<absl::string_view, 5> kVerbs = {"", " is running", " succeeded",
                                                              " failed", " was skipped"};
  if (!forced) context_.Reach(&node);
  if (!context_.explaining()) return;
  context_.Explain(absl::StrCat(node.label, kVerbs[static_cast<int>(result)],
                                forced ? ", by its precondition" : ""));
}

void TreeWalk::Halt(const BehaviorNode& node) {
  if (!IsRunning(node)) return ResetChildren(node);
  node.Halt(*this);
  ResetChildren(node);
  if (context_.explaining() && !context_.failed()) {
    context_.Explain(absl::StrCat(node.label, " was halted"));
  }
  if (node.hooks != nullptr) RunHook(node.hooks->on_halted, context_);
}

void TreeWalk::Arm(int timer, Micros delay) {
  Cancel(timer);
  arming_.push_back({timer, context_.now() + delay});
}

void TreeWalk::Cancel(int timer) {
  const auto* const found = std::ranges::find(arming_, timer, &ArmedTimer::timer);
  if (found != arming_.end()) arming_.erase(found);
  context_.row().Cancel(timer);
}

void TreeWalk::NoteStartOrEnd(const BehaviorNode& leaf) {
  if (leaf.state != kNone) moved_.push_back(&leaf);
}

void TreeWalk::CommitChanges() {
  // Write nothing for a failed step. It will be rolled back, and may have left more leaves running
  // than the row has room for.
  if (context_.failed()) return;
  const MutableRow row = context_.row();
  // As in the other machines: exits from last to first, then entries in order.
  std::ranges::sort(moved_, {}, &BehaviorNode::state);
  for (auto leaf = moved_.rbegin(); leaf != moved_.rend(); ++leaf) {
    if (row.IsActive((*leaf)->state)) context_.Exit((*leaf)->state);
  }
  for (const BehaviorNode* leaf : moved_) {
    if (IsRunning(*leaf) && !row.IsActive(leaf->state)) context_.Enter(leaf->state);
  }
  for (const ArmedTimer& entry : arming_) row.Arm(entry.timer, entry.deadline);
}

}  // namespace statehive
