// The decorators that change a child's result, or how often it runs.
#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/behavior/built_in_nodes.h"
#include "engine/expr/compile/tree_script.h"
#include "engine/value/conversions.h"

namespace statehive {
namespace {

using enum NodeStatus;

class MappingNode final : public BehaviorNode {
 public:
  MappingNode(Ports&, NodeStatus on_success, NodeStatus on_failure, NodeStatus on_skipped)
      : on_success_(on_success), on_failure_(on_failure), on_skipped_(on_skipped) {}

  NodeStatus Tick(TreeWalk& walk) const override {
    const NodeStatus result = walk.TickAndRelease(child());
    if (result == kRunning) return kRunning;
    return result == kSuccess ? on_success_ : result == kFailure ? on_failure_ : on_skipped_;
  }

 private:
  NodeStatus on_success_;
  NodeStatus on_failure_;
  NodeStatus on_skipped_;
};

// Both Repeat, which runs its child again after a success, and Retry, which does so after a
// failure.
class RepeatNode final : public BehaviorNode {
 public:
  RepeatNode(Ports& ports, const char* port, NodeStatus goes_on)
      : limit_(ports.Input(port, Port::Type::kInteger)), goes_on_(goes_on) {
    // An endless repeat keeps no count, so that its row stops changing and the tree can sleep.
    if (limit_.program != nullptr || limit_.literal.number() != kForEver)
      count_ = ports.AddCounter();
  }

  NodeStatus Tick(TreeWalk& walk) const override {
    int limit = limit_.Integer(walk.context());
    while (HasRoundsLeft(limit, walk)) {
      const bool was_idle = walk.IsIdle(child());
      const NodeStatus result = walk.TickAndRelease(child());
      if (result == kRunning) return kRunning;
      if (result == kSkipped) return walk.End(*this, kSkipped);
      if (result != goes_on_) return Finish(result, walk);
      if (count_ != kNone) ++walk.counter(count_);
      if (goes_on_ == kFailure) limit = limit_.Integer(walk.context());
      if (was_idle && HasRoundsLeft(limit, walk)) return kRunning;
    }
    return Finish(goes_on_, walk);
  }
  void Halt(TreeWalk& walk) const override {
    if (count_ != kNone) walk.counter(count_) = 0;
  }

 private:
  static constexpr int kForEver = -1;

  bool HasRoundsLeft(int limit, TreeWalk& walk) const {
    return limit == kForEver || static_cast<int64_t>(walk.counter(count_)) < limit;
  }
  NodeStatus Finish(NodeStatus result, TreeWalk& walk) const {
    Halt(walk);
    return walk.End(*this, result);
  }

  Port limit_;
  NodeStatus goes_on_;
  int count_ = kNone;
};

class RunOnceNode final : public BehaviorNode {
 public:
  explicit RunOnceNode(Ports& ports)
      : then_skip_(ports.Input("then_skip", Port::Type::kBool, "true")) {}

  NodeStatus Tick(TreeWalk& walk) const override {
    const bool succeeded = walk.Has(*this, NodeFlag::kSucceeded);
    if (succeeded || walk.Has(*this, NodeFlag::kFailed)) {
      return walk.End(*this, then_skip_.Bool(walk.context()) ? kSkipped : SuccessIf(succeeded));
    }
    const NodeStatus result = walk.TickAndRelease(child());
    walk.Set(*this, NodeFlag::kSucceeded, result == kSuccess);
    walk.Set(*this, NodeFlag::kFailed, result == kFailure);
    return result;
  }

 private:
  Port then_skip_;
};

class PreconditionNode final : public BehaviorNode {
 public:
  explicit PreconditionNode(Ports& ports)
      : condition_{.program = ports.Test("if")},
        otherwise_(ports.Input("else", Port::Type::kStatus, "FAILURE")) {}

  NodeStatus Tick(TreeWalk& walk) const override {
    if (walk.IsRunning(child()) || condition_.Test(walk.context())) {
      return walk.TickAndRelease(child());
    }
    return otherwise_.Status(walk.context());
  }

 private:
  Condition condition_;
  Port otherwise_;
};

class LoopNode final : public BehaviorNode {
 public:
  // Each item is converted to the type of `model`.
  LoopNode(Ports& ports, Value model)
      : model_(std::move(model)),
        queue_(ports.Input("queue", Port::Type::kList)),
        item_(ports.Variable("value", /*required=*/false)),
        if_empty_(ports.Input("if_empty", Port::Type::kStatus, "SUCCESS")),
        taken_(ports.AddCounter()) {
    for (const Value& item : queue_.literal.items()) {
      if (!ConvertLike(model_, item).has_value()) ports.Refuse(DescribeMisfit(item));
    }
  }

  NodeStatus Tick(TreeWalk& walk) const override {
    StepContext& context = walk.context();
    if (walk.IsIdle(*this)) walk.counter(taken_) = 0;
    if (!walk.IsRunning(child())) {
      const Value queue = queue_.Get(context);
      if (walk.counter(taken_) >= queue.items().size()) return if_empty_.Status(context);
      const Value& item = queue.items()[walk.counter(taken_)++];
      const std::optional<Value> converted = ConvertLike(model_, item);
      if (!converted.has_value()) {
        context.Fail(absl::FailedPreconditionError(DescribeMisfit(item)));
      } else if (item_ != nullptr) {
        context.Assign(item_->slot, *converted);
      }
    }
    return walk.TickAndRelease(child()) == kFailure ? kFailure : kRunning;
  }

 private:
  std::string DescribeMisfit(const Value& item) const {
    return absl::StrCat("the item ", Quote(ToText(item)), " of \"queue\" is not ",
                        DescribeType(model_));
  }

  Value model_;
  Port queue_;
  const VariableRef* item_;
  Port if_empty_;
  int taken_;
};

}  // namespace

void AddDecorators(NodeTypes& types) {
  types["Inverter"] = TypeOfNode<MappingNode>(1, 1, kFailure, kSuccess, kSkipped);
  types["ForceSuccess"] = TypeOfNode<MappingNode>(1, 1, kSuccess, kSuccess, kSkipped);
  types["ForceFailure"] = TypeOfNode<MappingNode>(1, 1, kFailure, kFailure, kSkipped);
  types["KeepRunningUntilFailure"] = TypeOfNode<MappingNode>(1, 1, kRunning, kFailure, kRunning);
  types["Repeat"] = TypeOfNode<RepeatNode>(1, 1, "num_cycles", kSuccess);
  types["RetryUntilSuccessful"] = TypeOfNode<RepeatNode>(1, 1, "num_attempts", kFailure);
  types["RunOnce"] = TypeOfNode<RunOnceNode>(1, 1);
  types["Precondition"] = TypeOfNode<PreconditionNode>(1, 1);
  types["LoopInt"] = TypeOfNode<LoopNode>(1, 1, Value::Number(0));
  types["LoopDouble"] = TypeOfNode<LoopNode>(1, 1, Value::Number(0));
  types["LoopBool"] = TypeOfNode<LoopNode>(1, 1, Value::Bool(false));
  types["LoopString"] = TypeOfNode<LoopNode>(1, 1, Value::String(""));
}

}  // namespace statehive
