#include "engine/expr/eval/operator_nodes.h"

#include "engine/expr/eval/nodes.h"
#include "engine/expr/eval/operators.h"
#include "engine/expr/eval/quick_numbers.h"

namespace statehive {
namespace {

struct VariableOperand {
  const Value& Get(Frame& frame) const { return frame.environment.variable(slot); }
  auto quick() const {
    return [slot = slot](Environment& environment) { return environment.variable(slot).number(); };
  }
  int slot;
};

struct ConstantOperand {
  const Value& Get(Frame&) const { return value; }
  auto quick() const {
    return [number = value.number()](Environment&) { return number; };
  }
  Value value;
};

struct DtOperand {
  static Value Get(Frame& frame) { return Value::Number(frame.environment.DtSeconds()); }
  static auto quick() {
    return [](Environment& environment) { return environment.DtSeconds(); };
  }
};

struct NodeOperand {
  Value Get(Frame& frame) const { return node->Evaluate(frame); }
  auto quick() const {
    return [node = node.get()](Environment& environment) { return node->QuickNumber(environment); };
  }
  ExprPtr node;
};

// These two call `make` with their argument turned into a type, to pick a specialized node. The
// left operand has few variants, since every combination is compiled.
template <typename Make>
ExprPtr WithLeftOperand(ExprPtr node, bool may_borrow, Make make) {
  const std::optional<int> slot = node->variable_slot();
  return slot && may_borrow ? make(VariableOperand{*slot}) : make(NodeOperand{std::move(node)});
}

template <typename Make>
ExprPtr WithRightOperand(ExprPtr node, Make make) {
  if (const Value* value = node->constant()) return make(ConstantOperand{*value});
  return WithLeftOperand(std::move(node), true, make);
}

template <Operator kOp, typename Left, typename Right>
ExprPtr NumericNode(Left left, Right right) {
  const auto quick = [a = left.quick(), b = right.quick()](Environment& environment) {
    return Calculate(kOp, a(environment), b(environment));
  };
  auto general = [left = std::move(left), right = std::move(right)](Frame& frame) {
    const Value& a = left.Get(frame);
    const Value& b = right.Get(frame);
    if constexpr (IsComparison(kOp)) {
      if (a.is_number() && b.is_number()) [[likely]] {
        return CompareNumbers(kOp, a.number(), b.number());
      }
      return CompareValues(frame, kOp, a, b);
    } else {
      if (a.is_number() && b.is_number()) [[likely]] {
        return Value::Number(Calculate(kOp, a.number(), b.number()));
      }
      return CalculateValues(frame, kOp, a, b);
    }
  };
  if constexpr (IsComparison(kOp)) {
    return MakeNode(std::move(general));
  } else {
    return MakeNode(std::move(general), quick);
  }
}

template <Operator kOp>
ExprPtr SpecializedNode(ExprPtr left, ExprPtr right, bool right_writes) {
  const std::optional<NumberRange> range = RangeOf(kOp, *left, *right);
  ExprPtr node = WithLeftOperand(std::move(left), !right_writes, [&](auto a) {
    const auto make = [&](auto b) { return NumericNode<kOp>(std::move(a), std::move(b)); };
    if constexpr (kOp == Operator::kMultiply) {
      if (right->is_dt()) return make(DtOperand());
    }
    return WithRightOperand(std::move(right), make);
  });
  return range.has_value() ? WithRange(*range, std::move(node)) : std::move(node);
}

ExprPtr GeneralNode(Operator op, ExprPtr left, ExprPtr right) {
  return MakeNode([op, left = std::move(left), right = std::move(right)](Frame& frame) {
    const Value a = left->Evaluate(frame);
    Value holder;
    const Value& b = right->Borrow(frame, holder);
    if (op == Operator::kComma) return b;
    if (op == Operator::kIn) return Value::Bool(CompareValues(frame, op, a, b));
    return CalculateValues(frame, op, a, b);
  });
}

template <Operator kOp>
class LogicalNode final : public ExprNode {
 public:
  LogicalNode(ExprPtr left, ExprPtr right) : left_(std::move(left)), right_(std::move(right)) {}

  Value Evaluate(Frame& frame) const override {
    Value left = left_->Evaluate(frame);
    if (ShortCircuits(kOp, left)) return left;
    return right_->Evaluate(frame);
  }
  bool Test(Frame& frame) const override {
    if (kOp == Operator::kAnd) return left_->Test(frame) && right_->Test(frame);
    if (kOp == Operator::kOr) return left_->Test(frame) || right_->Test(frame);
    return Evaluate(frame).truthy();
  }

 private:
  ExprPtr left_;
  ExprPtr right_;
};

template <Operator kOp>
ExprPtr UpdateVariableNode(int slot, ExprPtr value) {
  return WithRightOperand(std::move(value), [slot](auto right) {
    return MakeNode([slot, right = std::move(right)](Frame& frame) {
      const Value a = frame.environment.variable(slot);
      const Value& b = right.Get(frame);
      Value result = a.is_number() && b.is_number()
                         ? Value::Number(Calculate(kOp, a.number(), b.number()))
                         : CalculateValues(frame, kOp, a, b);
      if (!frame.failed()) frame.environment.mutable_variable(slot) = result;
      return result;
    });
  });
}

ExprPtr GeneralAssignmentNode(int slot, Operator op, ExprPtr value) {
  if (op == Operator::kAdd) return UpdateVariableNode<Operator::kAdd>(slot, std::move(value));
  if (op == Operator::kSubtract)
    return UpdateVariableNode<Operator::kSubtract>(slot, std::move(value));
  return WithRightOperand(std::move(value), [slot](auto right) {
    return MakeNode([slot, right = std::move(right)](Frame& frame) {
      Value result = right.Get(frame);
      if (!frame.failed()) frame.environment.mutable_variable(slot) = result;
      return result;
    });
  });
}

}  // namespace

ExprPtr UnaryNode(Operator op, ExprPtr operand) {
  if (op == Operator::kNot) {
    if (const std::optional<int> slot = operand->variable_slot()) {
      return MakeNode(
          [slot = *slot](Frame& frame) { return !frame.environment.variable(slot).truthy(); });
    }
    return MakeNode([operand = std::move(operand)](Frame& frame) { return !operand->Test(frame); });
  }
  if (op == Operator::kTypeof) {
    return MakeNode(
        [operand = std::move(operand)](Frame& frame) { return TypeOf(operand->Evaluate(frame)); });
  }
  // -x is x * -1, +x is x * 1, and ~x is x ^ -1.
  ExprPtr constant = ConstantNode(Value::Number(op == Operator::kToNumber ? 1 : -1));
  return BinaryNode(op == Operator::kBitNot ? Operator::kBitXor : Operator::kMultiply,
                    std::move(operand), std::move(constant), false);
}

ExprPtr BinaryNode(Operator op, ExprPtr left, ExprPtr right, bool right_writes) {
  using enum Operator;
  const Value* a = left->constant();
  const Value* b = right->constant();
  if (op < kLess && a != nullptr && b != nullptr && a->is_number() && b->is_number()) {
    return ConstantNode(Value::Number(Calculate(op, a->number(), b->number())));
  }
  const auto with = [&](auto make) {
    return make(std::move(left), std::move(right), right_writes);
  };
  switch (op) {
    case kAdd:
      return with(SpecializedNode<kAdd>);
    case kSubtract:
      return with(SpecializedNode<kSubtract>);
    case kMultiply:
      return with(SpecializedNode<kMultiply>);
    case kDivide:
      return with(SpecializedNode<kDivide>);
    case kRemainder:
      return with(SpecializedNode<kRemainder>);
    case kLess:
      return with(SpecializedNode<kLess>);
    case kLessOrEqual:
      return with(SpecializedNode<kLessOrEqual>);
    case kGreater:
      return with(SpecializedNode<kGreater>);
    case kGreaterOrEqual:
      return with(SpecializedNode<kGreaterOrEqual>);
    case kEqual:
      return with(SpecializedNode<kEqual>);
    case kNotEqual:
      return with(SpecializedNode<kNotEqual>);
    case kStrictEqual:
      return with(SpecializedNode<kStrictEqual>);
    case kStrictNotEqual:
      return with(SpecializedNode<kStrictNotEqual>);
    case kAnd:
      return std::make_unique<LogicalNode<kAnd>>(std::move(left), std::move(right));
    case kOr:
      return std::make_unique<LogicalNode<kOr>>(std::move(left), std::move(right));
    case kCoalesce:
      return std::make_unique<LogicalNode<kCoalesce>>(std::move(left), std::move(right));
    default:
      return GeneralNode(op, std::move(left), std::move(right));
  }
}

ExprPtr AssignVariableNode(int slot, Operator op, ExprPtr value) {
  if (op != Operator::kNone && op != Operator::kAdd && op != Operator::kSubtract) {
    value =
        BinaryNode(std::exchange(op, Operator::kNone), VariableNode(slot), std::move(value), true);
  }
  // The general node reads a constant or a variable itself, and drops its node.
  const ExprNode& source = *value;
  const bool is_kept = source.constant() == nullptr && !source.variable_slot().has_value();
  ExprPtr general = GeneralAssignmentNode(slot, op, std::move(value));
  return is_kept ? WithQuickAssignment(slot, op, source, std::move(general)) : std::move(general);
}

}  // namespace statehive
