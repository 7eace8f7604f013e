// The controls that choose one child by a condition, a value or a failure.
#include <cmath>
#include <limits>
#include <vector>

#include "absl/strings/str_cat.h"
#include "engine/behavior/built_in_nodes.h"
#include "engine/expr/compile/tree_script.h"
#include "engine/value/conversions.h"

namespace statehive {
namespace {

using enum NodeStatus;

class IfThenElseNode final : public BehaviorNode {
 public:
  explicit IfThenElseNode(Ports&) {}

  NodeStatus Tick(TreeWalk& walk) const override {
    size_t branch = children.size() - 1;
    while (branch > 0 && !walk.IsRunning(child(branch))) --branch;
    if (branch == 0) {
      const NodeStatus condition = walk.Tick(child(0));
      if (!IsResult(condition)) return condition;
      branch = condition == kSuccess ? 1 : 2;
    }
    const NodeStatus result = branch < children.size() ? walk.Tick(child(branch)) : kFailure;
    return result == kRunning ? kRunning : walk.End(*this, result);
  }
};

class WhileDoElseNode final : public BehaviorNode {
 public:
  explicit WhileDoElseNode(Ports&) { concurrent = true; }

  NodeStatus Tick(TreeWalk& walk) const override {
    const NodeStatus condition = walk.Tick(child(0));
    if (condition == kRunning) return kRunning;
    const size_t branch = condition == kSuccess ? 1 : 2;
    if (condition == kSkipped || branch == children.size()) return walk.End(*this, condition);
    if (children.size() == 3) walk.Reset(child(3 - branch));
    const NodeStatus result = walk.Tick(child(branch));
    return result == kRunning ? kRunning : walk.End(*this, result);
  }
};

class SwitchNode final : public BehaviorNode {
 public:
  SwitchNode(Ports& ports, int case_count) : variable_(ports.Input("variable", Port::Type::kAny)) {
    for (int number = 1; number <= case_count; ++number) {
      Port& port =
          cases_.emplace_back(ports.Input(absl::StrCat("case_", number), Port::Type::kAny));
      enums_.push_back(port.literal.is_string() ? ports.Enum(port.literal.string()) : Value());
      port.literal = Canonical(port.literal);
    }
  }

  NodeStatus Tick(TreeWalk& walk) const override {
    const Value value = Canonical(variable_.Get(walk.context()));
    size_t match = value.is_undefined() ? cases_.size() : 0;
    for (; match < cases_.size(); ++match) {
      const Port& port = cases_[match];
      if (Matches(value,
                  port.program == nullptr ? port.literal : Canonical(port.Get(walk.context()))))
        break;
    }
    for (size_t next = 0; match == cases_.size() && value.is_number() && next < match; ++next) {
      if (Matches(value, enums_[next])) match = next;
    }
    walk.ResetChildren(*this, /*except=*/children[match]);
    return walk.TickAndRelease(child(match));
  }

 private:
  // Makes "2", "2.0" and 2 one value, and likewise "true", true and 1.
  static Value Canonical(const Value& value) {
    return ConvertLike(Value::Number(0), value).value_or(value);
  }
  static bool Matches(const Value& a, const Value& b) {
    if (!a.is_number() || !b.is_number()) return a == b;
    return std::abs(a.number() - b.number()) < std::numeric_limits<float>::epsilon();
  }

  Port variable_;
  std::vector<Port> cases_;
  std::vector<Value> enums_;  // By case: the value of the enum that its text names, if any.
};

class RecoveryNode final : public BehaviorNode {
 public:
  explicit RecoveryNode(Ports& ports)
      : limit_(ports.Input("number_of_retries", Port::Type::kInteger, "1")),
        retries_(ports.AddCounter()) {}

  NodeStatus Tick(TreeWalk& walk) const override {
    StepContext& context = walk.context();
    if (!walk.IsRunning(*this)) walk.counter(retries_) = 0;
    const int limit = limit_.Integer(context);
    // No other node can loop without bound within one tick, so each round spends step budget.
    while (!context.failed() && context.Spend(kRoundCost)) {
      if (!walk.IsRunning(child(1))) {
        const NodeStatus result = walk.TickAndRelease(child(0));
        if (result != kFailure || static_cast<int64_t>(walk.counter(retries_)) >= limit)
          return result;
      }
      const NodeStatus recovery = walk.TickAndRelease(child(1));
      if (recovery != kSuccess) return recovery == kRunning ? kRunning : kFailure;
      ++walk.counter(retries_);
    }
    return walk.End(*this, kFailure);
  }

 private:
  static constexpr int64_t kRoundCost = 100;

  Port limit_;
  int retries_;
};

}  // namespace

void AddBranches(NodeTypes& types) {
  types["IfThenElse"] = TypeOfNode<IfThenElseNode>(2, 3);
  types["WhileDoElse"] = TypeOfNode<WhileDoElseNode>(2, 3);
  for (int cases = 2; cases <= 6; ++cases) {
    types[absl::StrCat("Switch", cases)] = TypeOfNode<SwitchNode>(cases + 1, cases + 1, cases);
  }
  types["RecoveryNode"] = TypeOfNode<RecoveryNode>(2, 2);
}

}  // namespace statehive
