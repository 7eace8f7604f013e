// The controls that go through their children in turn. A fallback is a sequence that goes on
// after a failure instead of after a success.
#include <algorithm>

#include "engine/behavior/built_in_nodes.h"

namespace statehive {
namespace {

using enum NodeStatus;

// Uses NodeFlag::kStarted to record that some child of this run was not skipped.
class SequenceNode : public BehaviorNode {
 public:
  // kStar is SequenceStar in BehaviorTree.CPP 3: it keeps its place after a failure but not after a
  // halt, and never yields between children.
  enum class Style { kPlain, kYielding, kWithMemory, kStar };

  SequenceNode(Ports& ports, NodeStatus goes_on, Style style)
      : goes_on_(goes_on),
        style_(style == Style::kStar && !ports.is_version3() ? Style::kWithMemory : style),
        yields_(style_ == Style::kYielding || style_ == Style::kWithMemory) {
    keeps_place = style == Style::kWithMemory || style == Style::kStar;
  }

  NodeStatus Tick(TreeWalk& walk) const override { return TickFirst(children.size(), walk); }
  void Halt(TreeWalk& walk) const override {
    if (style_ != Style::kWithMemory) walk.TakePlace(*this);
    walk.Set(*this, NodeFlag::kStarted, false);
  }

 protected:
  NodeStatus TickFirst(size_t count, TreeWalk& walk) const {
    size_t place = walk.TakePlace(*this);
    bool any_ran = walk.IsRunning(*this) ? walk.Has(*this, NodeFlag::kStarted) : place > 0;
    walk.Set(*this, NodeFlag::kStarted, false);
    for (; place < count; ++place) {
      const bool was_idle = walk.IsIdle(child(place));
      const NodeStatus result = walk.Tick(child(place));
      if (result == kSkipped) continue;
      if (result == kRunning) return Pause(place, any_ran, walk);
      if (result != goes_on_) return Stop(place, result, walk);
      any_ran = true;
      if (yields_ && was_idle && place + 1 < count) {
        return Pause(place + 1, any_ran, walk);
      }
    }
    return walk.End(*this, any_ran ? goes_on_ : kSkipped);
  }

 private:
  NodeStatus Pause(size_t place, bool any_ran, TreeWalk& walk) const {
    walk.KeepPlace(*this, place);
    walk.Set(*this, NodeFlag::kStarted, any_ran);
    return kRunning;
  }
  NodeStatus Stop(size_t place, NodeStatus result, TreeWalk& walk) const {
    if (keeps_place) walk.KeepPlace(*this, place);
    return walk.End(*this, result);
  }

  NodeStatus goes_on_;
  Style style_;
  bool yields_;
};

class TryCatchNode final : public SequenceNode {
 public:
  explicit TryCatchNode(Ports& ports)
      : SequenceNode(ports, kSuccess, Style::kPlain),
        catch_on_halt_(ports.Input("catch_on_halt", Port::Type::kBool, "false")) {}

  NodeStatus Tick(TreeWalk& walk) const override {
    if (!walk.IsRunning(*children.back())) {
      const NodeStatus tried = TickFirst(children.size() - 1, walk);
      if (tried != kFailure) return tried;
    }
    if (walk.Tick(*children.back()) == kRunning) return kRunning;
    walk.TakePlace(*this);
    return walk.End(*this, kFailure);
  }
  void Halt(TreeWalk& walk) const override {
    SequenceNode::Halt(walk);
    if (walk.IsRunning(*children.back()) || !catch_on_halt_.Bool(walk.context())) return;
    walk.ResetChildren(*this);
    walk.Tick(*children.back());
  }

 private:
  Port catch_on_halt_;
};

class ReactiveNode final : public BehaviorNode {
 public:
  ReactiveNode(Ports&, NodeStatus goes_on) : goes_on_(goes_on) {}

  NodeStatus Tick(TreeWalk& walk) const override {
    NodeStatus outcome = kSkipped;
    for (const BehaviorNode* next : children) {
      const NodeStatus result = walk.Tick(*next);
      if (result == kSkipped) continue;
      outcome = result;
      if (result == goes_on_) continue;
      if (result != kRunning) return walk.End(*this, result);
      for (const BehaviorNode* other : children) {
        if (other != next && !(other->runs_once && IsResult(walk.status(*other))))
          walk.Reset(*other);
      }
      return kRunning;
    }
    return walk.End(*this, outcome);
  }

 private:
  NodeStatus goes_on_;
};

// Marks the furthest child that has been running.
class PipelineNode final : public BehaviorNode {
 public:
  explicit PipelineNode(Ports&) { concurrent = true; }

  NodeStatus Tick(TreeWalk& walk) const override {
    const size_t furthest = walk.TakePlace(*this);
    NodeStatus outcome = kSkipped;
    for (size_t place = 0; place < children.size(); ++place) {
      const NodeStatus result = walk.Tick(child(place));
      if (result == kFailure) return walk.End(*this, kFailure);
      if (result == kRunning && place >= furthest) {
        walk.KeepPlace(*this, place);
        return kRunning;
      }
      if (result != kSkipped) outcome = kSuccess;
    }
    return walk.End(*this, outcome);
  }
  void Halt(TreeWalk& walk) const override { walk.TakePlace(*this); }
};

class RoundRobinNode final : public BehaviorNode {
 public:
  explicit RoundRobinNode(Ports& ports)
      : wrap_around_(ports.Input("wrap_around", Port::Type::kBool, "false")) {
    keeps_place = true;
  }

  NodeStatus Tick(TreeWalk& walk) const override {
    const size_t count = children.size();
    size_t failed = std::ranges::count_if(
        children, [&](const BehaviorNode* next) { return walk.status(*next) == kFailure; });
    size_t skipped = 0;
    for (size_t place = walk.TakePlace(*this); failed + skipped < count;) {
      const NodeStatus result = walk.Tick(child(place));
      if (result == kRunning) {
        walk.KeepPlace(*this, place);
        return kRunning;
      }
      ++(result == kSkipped ? skipped : failed);
      place = (place + 1) % count;
      // As in Nav2, the end of the round is a failure even if the last child succeeded.
      if (place == 0 && !wrap_around_.Bool(walk.context())) break;
      if (result == kSuccess) {
        walk.KeepPlace(*this, place);
        return walk.End(*this, kSuccess);
      }
    }
    return walk.End(*this, skipped == count ? kSkipped : kFailure);
  }
  void Halt(TreeWalk& walk) const override { walk.TakePlace(*this); }

 private:
  Port wrap_around_;
};

// A child that failed in this run still has that status, so it is not drawn again.
class RandomSelectorNode final : public BehaviorNode {
 public:
  explicit RandomSelectorNode(Ports& ports) { ports.UseRandom(); }

  NodeStatus Tick(TreeWalk& walk) const override {
    absl::InlinedVector<const BehaviorNode*, 8> untried;
    const BehaviorNode* next = nullptr;
    NodeStatus outcome = kSkipped;
    for (const BehaviorNode* candidate : children) {
      if (walk.IsIdle(*candidate)) {
        untried.push_back(candidate);
      } else if (walk.IsRunning(*candidate)) {
        next = candidate;
      } else {
        outcome = kFailure;
      }
    }
    for (; next != nullptr || !untried.empty(); next = nullptr) {
      if (next == nullptr) {
        const int drawn = walk.context().PickOneOf(static_cast<int>(untried.size()));
        next = std::exchange(untried[drawn], untried.back());
        untried.pop_back();
      }
      const NodeStatus result = walk.Tick(*next);
      if (result == kRunning) return kRunning;
      if (result == kSuccess) return walk.End(*this, kSuccess);
      if (result == kFailure) outcome = kFailure;
    }
    return walk.End(*this, outcome);
  }
};

}  // namespace

void AddSequences(NodeTypes& types) {
  using Style = SequenceNode::Style;
  constexpr int kMany = NodeType::kMany;
  types["Sequence"] = TypeOfNode<SequenceNode>(1, kMany, kSuccess, Style::kPlain);
  types["Fallback"] = TypeOfNode<SequenceNode>(1, kMany, kFailure, Style::kPlain);
  types["AsyncSequence"] = TypeOfNode<SequenceNode>(1, kMany, kSuccess, Style::kYielding);
  types["AsyncFallback"] = TypeOfNode<SequenceNode>(1, kMany, kFailure, Style::kYielding);
  types["SequenceWithMemory"] = TypeOfNode<SequenceNode>(1, kMany, kSuccess, Style::kWithMemory);
  types["SequenceStar"] = TypeOfNode<SequenceNode>(1, kMany, kSuccess, Style::kStar);
  types["ReactiveSequence"] = TypeOfNode<ReactiveNode>(1, kMany, kSuccess);
  types["ReactiveFallback"] = TypeOfNode<ReactiveNode>(1, kMany, kFailure);
  types["TryCatch"] = TypeOfNode<TryCatchNode>(2, kMany);
  types["PipelineSequence"] = TypeOfNode<PipelineNode>(1, kMany);
  types["RoundRobin"] = TypeOfNode<RoundRobinNode>(1, kMany);
  types["RandomSelector"] = TypeOfNode<RandomSelectorNode>(1, kMany);
  types["RandomSelector"].native_only = true;
}

}  // namespace statehive
