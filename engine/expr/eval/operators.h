// What the operators compute. The cases for two numbers are inline, and reduce to one instruction
// when the operator is a constant.
#ifndef STATEHIVE_ENGINE_EXPR_EVAL_OPERATORS_H_
#define STATEHIVE_ENGINE_EXPR_EVAL_OPERATORS_H_

#include <cmath>
#include <cstddef>

#include "absl/functional/function_ref.h"
#include "engine/expr/eval/node.h"
#include "engine/expr/syntax/syntax.h"
#include "engine/value/value.h"

namespace statehive {

constexpr bool IsComparison(Operator op) { return op >= Operator::kLess && op <= Operator::kIn; }

double Remainder(double left, double right);
double Power(double base, double exponent);
double CalculateBits(Operator op, double left, double right);

[[gnu::always_inline]] inline double Calculate(Operator op, double left, double right) {
  switch (op) {
    case Operator::kAdd:
      return left + right;
    case Operator::kSubtract:
      return left - right;
    case Operator::kMultiply:
      return left * right;
    case Operator::kDivide:
      return left / right;
    case Operator::kRemainder:
      return Remainder(left, right);
    case Operator::kPower:
      return Power(left, right);
    default:
      return CalculateBits(op, left, right);
  }
}

[[gnu::always_inline]] inline bool CompareNumbers(Operator op, double left, double right) {
  switch (op) {
    case Operator::kLess:
      return left < right;
    case Operator::kLessOrEqual:
      return left <= right;
    case Operator::kGreater:
      return left > right;
    case Operator::kGreaterOrEqual:
      return left >= right;
    case Operator::kEqual:
    case Operator::kStrictEqual:
      return left == right;
    default:
      return left != right;
  }
}

// Applies `op` to values of any type.
Value CalculateValues(Frame& frame, Operator op, const Value& left, const Value& right);
bool CompareValues(Frame& frame, Operator op, const Value& left, const Value& right);
bool StrictlyEqual(const Value& left, const Value& right);

// Whether &&, || or ?? gives `left` without looking at its right side.
inline bool ShortCircuits(Operator op, const Value& left) {
  if (op == Operator::kCoalesce) return !left.is_nullish();
  return op == Operator::kAnd ? !left.truthy() : op == Operator::kOr && left.truthy();
}
constexpr bool IsLogical(Operator op) { return op >= Operator::kAnd && op <= Operator::kCoalesce; }

const Value& TypeOf(const Value& value);

// `object[key]`.
Value ReadMember(Frame& frame, const Value& object, const Value& key);
// Whether `object` ends the optional chain that it is in.
inline bool CutsChain(Frame& frame, const Value& object, bool optional) {
  return object.is_nullish() && (frame.chain_cut |= optional);
}
// Visits the keys and values that Object.entries would list.
void ForEachEntry(Frame& frame, const Value& container,
                  absl::FunctionRef<void(const Value& key, const Value& value)> visit);
// UTF-16 units `begin` to `end` of a string, which must lie within it.
Value SliceString(Frame& frame, const Value& text, size_t begin, size_t end);
Value FailOnLoneSurrogate(Frame& frame);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_EXPR_EVAL_OPERATORS_H_
