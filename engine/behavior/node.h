// A node of a behavior tree, and one step's walk over the nodes of one instance.
//
// Each node has one byte of the row: its status and a few flags. A node that needs to know which
// child it is at marks that child's byte, so the mark follows the child through a migration.
#ifndef STATEHIVE_ENGINE_BEHAVIOR_NODE_H_
#define STATEHIVE_ENGINE_BEHAVIOR_NODE_H_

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

  // During this call the node's status is still that of before the tick. A node that gives
  // anything but kRunning leaves no child running.
  virtual NodeStatus Tick(TreeWalk& walk) const = 0;
  // Called on a running node, before its children are reset.
  virtual void Halt(TreeWalk&) const {}
  // Forgets whatever a migration did not carry over.
  virtual void Adopt(TreeWalk&, const Additions&) const {}

  const BehaviorNode& child(size_t position = 0) const { return *children[position]; }

  int index = 0;  // In document order.
  std::unique_ptr<NodeHooks> hooks;
  std::vector<const BehaviorNode*> children;
  int state = kNone;         // For a leaf that can run, unless the tree is embedded.
  std::string label;         // For people.
  bool concurrent = false;   // Whether several children can stay running.
  bool keeps_place = false;  // Whether its mark on a child outlasts a run.
  bool runs_once = false;    // Whether a reactive parent keeps its result while a later child runs.
};

// The bits of a node's byte above its status.
enum class NodeFlag : uint8_t {
  kMarked = 4,  // Belongs to the node's parent.
  kStarted = 8,
  kSucceeded = 16,
  kFailed = 32,
  // Its run has ended as skipped, and its parent has not reset it. It is idle, but as after any
  // other end, its preconditions are not checked again.
  kLapsed = 64,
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
    byte = (byte & ~(kStatusBits | static_cast<uint8_t>(NodeFlag::kLapsed))) |
           static_cast<uint8_t>(status);
  }
  bool Has(const BehaviorNode& node, NodeFlag flag) const {
    return (bytes_[node.index] & static_cast<uint8_t>(flag)) != 0;
  }
  void Set(const BehaviorNode& node, NodeFlag flag, bool on = true) {
    uint8_t& byte = bytes_[node.index];
    byte = on ? byte | static_cast<uint8_t>(flag) : byte & ~static_cast<uint8_t>(flag);
  }
  uint64_t& counter(int slot) const { return *context_.row().word_slot(slot); }

  NodeStatus Tick(const BehaviorNode& node) {
    const NodeStatus result =
        node.hooks == nullptr && !observed_ ? node.Tick(*this) : TickAndReport(node);
    if (result != NodeStatus::kSkipped) {
      set_status(node, result);
    } else if (IsRunning(node)) {
      set_status(node, NodeStatus::kIdle);
      Set(node, NodeFlag::kLapsed);
    }
    return result;
  }
  // As a decorator ticks its child: one that finishes is reset at once.
  NodeStatus TickAndRelease(const BehaviorNode& node) {
    const NodeStatus result = Tick(node);
    if (IsResult(result)) set_status(node, NodeStatus::kIdle);
    return result;
  }
  // Halts the node if it is running, and makes it idle.
  void Reset(const BehaviorNode& node) {
    if (IsRunning(node) || Has(node, NodeFlag::kLapsed)) Halt(node);
    set_status(node, NodeStatus::kIdle);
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

  // The position of the marked child, or 0. Taking it clears the mark.
  size_t TakePlace(const BehaviorNode& node);
  void KeepPlace(const BehaviorNode& node, size_t position) {
    Set(node.child(position), NodeFlag::kMarked);
  }

  // Timers and states reach the row in Commit. A reactive node starts its new branch before it
  // halts the old one, and leaves that never stay running together share their room in the row.
  void Arm(int timer, Micros delay);
  void Cancel(int timer);
  bool IsArmed(int timer) const;
  void NoteStartOrEnd(const BehaviorNode& leaf);
  void Commit() {
    if (!arming_.empty() || !moved_.empty()) CommitChanges();
  }

 private:
  static constexpr uint8_t kStatusBits = 3;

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
