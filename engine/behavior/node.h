// BehaviorNode is a node of a behavior tree. TreeWalk ticks the nodes of one instance in one step.
//
// Each node has one byte of the row, with its status and a few flags. A node remembers its current
// child, its "place", by marking that child's byte, so that a migration moves the mark with the
// child.
#ifndef STATEHIVE_ENGINE_BEHAVIOR_NODE_H_
#define STATEHIVE_ENGINE_BEHAVIOR_NODE_H_

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "engine/step/machine.h"

namespace statehive {

class TreeWalk;

inline bool IsResult(NodeStatus status) {
  return status == NodeStatus::kSuccess || status == NodeStatus::kFailure;
}
inline NodeStatus SuccessIf(bool holds) {
  return holds ? NodeStatus::kSuccess : NodeStatus::kFailure;
}

// The conditions and scripts that any node may carry. Null where there is none.
struct NodeHooks {
  const Program* failure_if = nullptr;
  const Program* success_if = nullptr;
  const Program* skip_if = nullptr;
  const Program* run_while = nullptr;
  const Program* on_success = nullptr;
  const Program* on_failure = nullptr;
  const Program* post = nullptr;
  const Program* on_halted = nullptr;
};

// Immutable: what differs between instances is in the row.
class BehaviorNode {
 public:
  virtual ~BehaviorNode() = default;

  // During this call, the node still has its status from before the tick. A node that gives
  // anything but kRunning must leave no child running.
  virtual NodeStatus Tick(TreeWalk& walk) const = 0;
  // Called on a running node, before its children are reset.
  virtual void Halt(TreeWalk&) const {}
  // After a migration, clears the flags that depend on a timer or task that was not carried over.
  virtual void Adopt(TreeWalk&, const Additions&) const {}

  const BehaviorNode& child(size_t position = 0) const { return *children[position]; }

  int index = 0;  // In document order.
  std::unique_ptr<NodeHooks> hooks;
  std::vector<const BehaviorNode*> children;
  // The layout's state for a leaf that can stay running. kNone in an embedded tree.
  int state = kNone;
  std::string label;         // Names the node in messages.
  bool concurrent = false;   // Whether several children can stay running.
  bool keeps_place = false;  // Whether the mark on its child lasts from one run to the next.
  // Whether a reactive parent keeps this node's result while a later child runs.
  bool runs_once = false;
};

// The bits of a node's byte above its status.
enum class NodeFlag : uint8_t {
  kMarked = 4,  // Set by the node's parent, on its current child.
  kStarted = 8,
  kSucceeded = 16,
  kFailed = 32,
  // The node was running, then gave kSkipped, and its parent has not reset it yet. It is idle, but
  // its preconditions are not checked again, as after any other result.
  kEndedAsSkipped = 64,
};

class TreeWalk {
 public:
  TreeWalk(StepContext& context, uint8_t* bytes)
      : context_(context), bytes_(bytes), observed_(context.observed()) {}

  StepContext& context() const { return context_; }
  NodeStatus status(const BehaviorNode& node) const {
    return static_cast<NodeStatus>(bytes_[node.index] & kStatusBits);
  }
  bool IsRunning(const BehaviorNode& node) const { return status(node) == NodeStatus::kRunning; }
  bool IsIdle(const BehaviorNode& node) const { return status(node) == NodeStatus::kIdle; }
  void set_status(const BehaviorNode& node, NodeStatus status) {
    uint8_t& byte = bytes_[node.index];
    byte = (byte & ~kRunBits) | static_cast<uint8_t>(status);
  }
  bool Has(const BehaviorNode& node, NodeFlag flag) const {
    return (bytes_[node.index] & static_cast<uint8_t>(flag)) != 0;
  }
  void Set(const BehaviorNode& node, NodeFlag flag, bool on = true) {
    uint8_t& byte = bytes_[node.index];
    byte = on ? byte | static_cast<uint8_t>(flag) : byte & ~static_cast<uint8_t>(flag);
  }
  uint64_t& counter(int slot) const { return *context_.row().word_slot(slot); }

  [[gnu::always_inline]] NodeStatus Tick(const BehaviorNode& node) {
    const NodeStatus result =
        node.hooks == nullptr && !observed_ ? node.Tick(*this) : TickAndReport(node);
    if (result != NodeStatus::kSkipped) {
      set_status(node, result);
    } else if (IsRunning(node)) {
      set_status(node, NodeStatus::kIdle);
      Set(node, NodeFlag::kEndedAsSkipped);
    }
    return result;
  }
  // Ticks a decorator's child, and resets the child at once if it finishes.
  NodeStatus TickAndRelease(const BehaviorNode& node) {
    const NodeStatus result = Tick(node);
    if (IsResult(result)) set_status(node, NodeStatus::kIdle);
    return result;
  }
  // Halts the node if it is running, and makes it idle.
  void Reset(const BehaviorNode& node) {
    uint8_t& byte = bytes_[node.index];
    const uint8_t run = byte & kRunBits;
    if (run == 0) return;
    if (run == static_cast<uint8_t>(NodeStatus::kRunning) || run > kStatusBits) [[unlikely]]
      Halt(node);
    byte &= ~kRunBits;
  }
  void ResetChildren(const BehaviorNode& node, const BehaviorNode* except = nullptr) {
    for (const BehaviorNode* child : node.children) {
      if (child != except) Reset(*child);
    }
  }
  // Resets the children, and gives `result` for the node to return.
  NodeStatus End(const BehaviorNode& node, NodeStatus result) {
    ResetChildren(node);
    return result;
  }

  // Gives the position of the marked child, or 0, and clears the mark.
  size_t TakePlace(const BehaviorNode& node);
  void KeepPlace(const BehaviorNode& node, size_t position) {
    Set(node.child(position), NodeFlag::kMarked);
  }

  // Timers and active states are written to the row only in Commit. A reactive node starts its new
  // branch before it halts the old one, and the row has no room for both, since leaves that never
  // stay running together share their space.
  void Arm(int timer, Micros delay);
  void Cancel(int timer);
  bool IsArmed(int timer) const {
    return context_.row().FindArmed(timer) != kNone ||
           std::ranges::count(arming_, timer, &ArmedTimer::timer) > 0;
  }
  void NoteStartOrEnd(const BehaviorNode& leaf);
  void Commit() {
    if (!arming_.empty() || !moved_.empty()) CommitChanges();
  }

 private:
  static constexpr uint8_t kStatusBits = 3;
  static constexpr uint8_t kRunBits = kStatusBits | static_cast<uint8_t>(NodeFlag::kEndedAsSkipped);

  // Ticks a node that has hooks, or any node while the step is observed.
  NodeStatus TickAndReport(const BehaviorNode& node);
  // Tells the trail and the explainer. `forced` means that a precondition gave the result.
  void Report(const BehaviorNode& node, NodeStatus result, bool forced);
  // The status that a precondition forces, or kIdle.
  NodeStatus CheckPreconditions(const BehaviorNode& node, const NodeHooks& hooks);
  void Halt(const BehaviorNode& node);
  void CommitChanges();

  StepContext& context_;
  uint8_t* bytes_;
  bool observed_;
  absl::InlinedVector<ArmedTimer, 2> arming_;
  absl::InlinedVector<const BehaviorNode*, 4> moved_;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_BEHAVIOR_NODE_H_
