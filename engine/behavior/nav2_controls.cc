// The controls of Nav2. PipelineSequence and RoundRobin are in sequences.cc, and RecoveryNode is in
// branches.cc.
#include "absl/strings/str_cat.h"
#include "engine/behavior/built_in_nodes.h"
#include "engine/value/conversions.h"

namespace statehive {
namespace {

using enum NodeStatus;

class NonblockingSequenceNode final : public BehaviorNode {
 public:
  explicit NonblockingSequenceNode(Ports&) { concurrent = true; }

  NodeStatus Tick(TreeWalk& walk) const override {
    NodeStatus outcome = kSuccess;
    for (const BehaviorNode* next : children) {
      const NodeStatus result = walk.Tick(*next);
      if (result == kFailure) return walk.End(*this, kFailure);
      if (result == kRunning) outcome = kRunning;
    }
    return outcome == kRunning ? kRunning : walk.End(*this, outcome);
  }
};

// Keeps the index of its current child in a variable, so the index survives a halt and other nodes
// can change it.
class PersistentSequenceNode final : public BehaviorNode {
 public:
  explicit PersistentSequenceNode(Ports& ports) : place_(ports.Variable("current_child_idx")) {}

  NodeStatus Tick(TreeWalk& walk) const override {
    StepContext& context = walk.context();
    const std::optional<size_t> first = ToIndex(context.variable(place_->slot));
    if (!first.has_value()) {
      context.Fail(absl::FailedPreconditionError(absl::StrCat(
          label, ": its current_child_idx must be a whole number; set it to 0 first")));
      return walk.End(*this, kFailure);
    }
    NodeStatus result = kSuccess;
    for (size_t place = *first; place < children.size() && result != kFailure; ++place) {
      walk.ResetChildren(*this, /*except=*/children[place]);
      result = walk.Tick(child(place));
      if (result == kRunning) return kRunning;
      context.Assign(place_->slot, Value::Number(static_cast<double>(place + 1)));
    }
    context.Assign(place_->slot, Value::Number(0));
    return walk.End(*this, SuccessIf(result != kFailure));
  }

 private:
  const VariableRef* place_;
};

// Has a child for each phase, in the order of Phase.
class PauseResumeNode final : public BehaviorNode {
 public:
  explicit PauseResumeNode(Ports& ports) : phase_(ports.AddCounter()) {
    const Port service = ports.Input("pause_service_name", Port::Type::kAny, "");
    ports.Input("resume_service_name", Port::Type::kAny, "");
    if (service.program != nullptr) ports.Refuse("write pause_service_name as text");
    paused_ = ports.Sensor(service.literal.truthy() ? ToText(service.literal) : "nav2_paused",
                           Value::Bool(false));
  }

  NodeStatus Tick(TreeWalk& walk) const override {
    uint64_t& phase = walk.counter(phase_);
    if (walk.IsIdle(*this) || phase > kOnResume) phase = kResumed;
    const bool wants_pause = walk.context().variable(paused_->slot).truthy();
    if (wants_pause ? phase == kResumed || phase == kOnResume : phase == kPaused) {
      phase = wants_pause ? kOnPause : kOnResume;
    }
    const BehaviorNode* current = phase < children.size() ? children[phase] : nullptr;
    walk.ResetChildren(*this, /*except=*/current);
    const NodeStatus result = current == nullptr ? kSuccess : walk.Tick(*current);
    if (result == kRunning) return kRunning;
    if (result == kFailure || phase == kResumed)
      return walk.End(*this, SuccessIf(result != kFailure));
    phase = phase == kOnResume ? kResumed : kPaused;
    return kRunning;
  }

 private:
  enum Phase : uint8_t { kResumed, kPaused, kOnPause, kOnResume };

  int phase_;
  const VariableRef* paused_;
};

}  // namespace

void AddNav2Controls(NodeTypes& types) {
  types["NonblockingSequence"] = TypeOfNode<NonblockingSequenceNode>(1, NodeType::kMany);
  types["PersistentSequence"] = TypeOfNode<PersistentSequenceNode>(1, NodeType::kMany);
  types["PauseResumeController"] = TypeOfNode<PauseResumeNode>(1, 4);
}

}  // namespace statehive
