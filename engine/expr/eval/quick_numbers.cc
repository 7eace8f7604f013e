#include "engine/expr/eval/quick_numbers.h"

#include <cmath>
#include <limits>
#include <utility>

namespace statehive {
namespace {

class RangeNode final : public ExprNode {
 public:
  RangeNode(NumberRange range, ExprPtr general) : range_(range), general_(std::move(general)) {}

  Value Evaluate(Frame& frame) const override { return Value::Bool(Test(frame)); }
  bool Test(Frame& frame) const override {
    const Value& value = frame.environment.variable(range_.slot);
    return value.is_number() ? range_.Contains(value.number()) : general_->Test(frame);
  }
  const NumberRange* range() const override { return &range_; }

 private:
  NumberRange range_;
  ExprPtr general_;
};

template <Operator kOp>
class QuickAssignmentNode final : public ExprNode {
 public:
  QuickAssignmentNode(int slot, const ExprNode& value, ExprPtr general)
      : slot_(slot), value_(value), general_(std::move(general)) {}

  Value Evaluate(Frame& frame) const override {
    if (!TryQuickly(frame.environment)) return general_->Evaluate(frame);
    return frame.environment.variable(slot_);
  }
  bool Test(Frame& frame) const override { return Evaluate(frame).truthy(); }
  void Run(Frame& frame) const override {
    if (!TryQuickly(frame.environment)) general_->Run(frame);
  }

 private:
  [[gnu::always_inline]] bool TryQuickly(Environment& environment) const {
    double number = value_.QuickNumber(environment);
    const Value& old_value = environment.variable(slot_);
    if (kOp != Operator::kNone) number = Calculate(kOp, old_value.number(), number);
    if (std::isnan(number) || !old_value.is_number() || environment.failed()) return false;
    environment.SetScalar(slot_, Value::Number(number));
    return true;
  }

  int slot_;
  const ExprNode& value_;
  ExprPtr general_;
};

}  // namespace

std::optional<NumberRange> RangeOf(Operator op, const ExprNode& left, const ExprNode& right) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const std::optional<int> slot = left.slot_read();
  const Value* constant = right.constant();
  if (!slot.has_value() || constant == nullptr || !std::isfinite(constant->number()))
    return std::nullopt;
  const double bound = constant->number();
  switch (op) {
    case Operator::kLess:
      return NumberRange{*slot, -kInfinity, std::nextafter(bound, -kInfinity)};
    case Operator::kLessOrEqual:
      return NumberRange{*slot, -kInfinity, bound};
    case Operator::kGreater:
      return NumberRange{*slot, std::nextafter(bound, kInfinity), kInfinity};
    case Operator::kGreaterOrEqual:
      return NumberRange{*slot, bound, kInfinity};
    default:
      return std::nullopt;
  }
}

ExprPtr WithRange(NumberRange range, ExprPtr general) {
  return std::make_unique<RangeNode>(range, std::move(general));
}

ExprPtr WithQuickAssignment(int slot, Operator op, const ExprNode& value, ExprPtr general) {
  using enum Operator;
  if (op == kAdd) return ExprPtr(new QuickAssignmentNode<kAdd>(slot, value, std::move(general)));
  if (op == kSubtract)
    return ExprPtr(new QuickAssignmentNode<kSubtract>(slot, value, std::move(general)));
  return ExprPtr(new QuickAssignmentNode<kNone>(slot, value, std::move(general)));
}

}  // namespace statehive
