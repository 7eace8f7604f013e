// The nodes that wait. A timer that fires only wakes the tree. At the next tick, the node finds
// that its timer is no longer armed.
#include <algorithm>

#include "engine/behavior/built_in_nodes.h"

namespace statehive {
namespace {

using enum NodeStatus;

// The base of the nodes that time one run. Uses NodeFlag::kStarted to record that the timer has
// been armed for this run.
class CountdownNode : public BehaviorNode {
 public:
  CountdownNode(Ports& ports, const char* port)
      : delay_(ports.Duration(port)), timer_(ports.AddTimer()) {}

  void Halt(TreeWalk& walk) const override { Finish(kIdle, walk); }
  void Adopt(TreeWalk& walk, const Additions& additions) const override {
    if (additions.timers[timer_]) walk.Set(*this, NodeFlag::kStarted, false);
  }

 protected:
  bool HasStarted(TreeWalk& walk) const { return walk.Has(*this, NodeFlag::kStarted); }
  bool HasExpired(TreeWalk& walk) const { return HasStarted(walk) && !walk.IsArmed(timer_); }
  Micros Length(TreeWalk& walk) const { return delay_.Evaluate(walk.context()); }
  void Start(Micros length, TreeWalk& walk) const {
    walk.Set(*this, NodeFlag::kStarted);
    walk.Arm(timer_, length);
    walk.NoteStartOrEnd(*this);
  }
  NodeStatus Finish(NodeStatus result, TreeWalk& walk) const {
    if (result == kRunning) return kRunning;
    walk.Set(*this, NodeFlag::kStarted, false);
    walk.Cancel(timer_);
    walk.NoteStartOrEnd(*this);
    return walk.End(*this, result);
  }

 private:
  Delay delay_;
  int timer_;
};

class SleepNode final : public CountdownNode {
 public:
  explicit SleepNode(Ports& ports) : CountdownNode(ports, "msec") {}

  NodeStatus Tick(TreeWalk& walk) const override {
    if (IsResult(walk.status(*this))) return walk.status(*this);
    if (HasStarted(walk)) return HasExpired(walk) ? Finish(kSuccess, walk) : kRunning;
    const Micros length = Length(walk);
    if (length == 0) return Finish(kSuccess, walk);
    Start(length, walk);
    return kRunning;
  }
};

class TimeoutNode final : public CountdownNode {
 public:
  explicit TimeoutNode(Ports& ports) : CountdownNode(ports, "msec") {}

  NodeStatus Tick(TreeWalk& walk) const override {
    if (HasExpired(walk)) return Finish(kFailure, walk);
    // A timeout of 0 means no timeout.
    if (const Micros length = HasStarted(walk) ? 0 : Length(walk); length > 0) Start(length, walk);
    return Finish(walk.Tick(child()), walk);
  }
};

class DelayNode final : public CountdownNode {
 public:
  explicit DelayNode(Ports& ports) : CountdownNode(ports, "delay_msec") {}

  NodeStatus Tick(TreeWalk& walk) const override {
    if (walk.IsRunning(child()) || HasExpired(walk)) return Finish(walk.Tick(child()), walk);
    if (!HasStarted(walk)) Start(Length(walk), walk);
    return kRunning;
  }
};

class RateControllerNode final : public BehaviorNode {
 public:
  explicit RateControllerNode(Ports& ports)
      : hertz_(ports.Input("hz", Port::Type::kRate, "10")), timer_(ports.AddTimer()) {}

  NodeStatus Tick(TreeWalk& walk) const override {
    if (walk.IsIdle(*this)) walk.Cancel(timer_);
    if (!walk.IsRunning(child()) && walk.IsArmed(timer_)) return kRunning;
    const NodeStatus result = walk.TickAndRelease(child());
    if (result == kSuccess) {
      const double period = kSecond / hertz_.Get(walk.context()).number();
      walk.Arm(timer_, static_cast<Micros>(std::min<double>(period, kMaxDuration)));
    }
    return result;
  }
  void Halt(TreeWalk& walk) const override { walk.Cancel(timer_); }

 private:
  Port hertz_;
  int timer_;
};

class CooldownNode final : public BehaviorNode {
 public:
  explicit CooldownNode(Ports& ports) : rest_(ports.Duration("msec")), timer_(ports.AddTimer()) {}

  NodeStatus Tick(TreeWalk& walk) const override {
    if (!walk.IsRunning(child()) && walk.IsArmed(timer_)) return kFailure;
    const NodeStatus result = walk.TickAndRelease(child());
    if (result == kSuccess) walk.Arm(timer_, rest_.Evaluate(walk.context()));
    return result;
  }

 private:
  Delay rest_;
  int timer_;
};

}  // namespace

void AddTimedNodes(NodeTypes& types) {
  types["Sleep"] = TypeOfNode<SleepNode>(0, 0);
  types["Timeout"] = TypeOfNode<TimeoutNode>(1, 1);
  types["Delay"] = TypeOfNode<DelayNode>(1, 1);
  types["RateController"] = TypeOfNode<RateControllerNode>(1, 1);
  types["Cooldown"] = TypeOfNode<CooldownNode>(1, 1);
  types["Cooldown"].native_only = true;
}

}  // namespace statehive
