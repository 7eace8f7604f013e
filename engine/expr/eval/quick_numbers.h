// Short cuts for the commonest code in a tick: testing a variable against a number, and assigning
// arithmetic to a variable. Each wraps the general node, which runs whenever a value is no number.
#ifndef STATEHIVE_ENGINE_EXPR_EVAL_QUICK_NUMBERS_H_
#define STATEHIVE_ENGINE_EXPR_EVAL_QUICK_NUMBERS_H_

#include <optional>

#include "engine/expr/eval/node.h"
#include "engine/expr/eval/operators.h"

namespace statehive {

// Nothing unless this is a variable that is less or greater than a constant, or either and equal.
std::optional<NumberRange> RangeOf(Operator op, const ExprNode& left, const ExprNode& right);
ExprPtr WithRange(NumberRange range, ExprPtr general);

// `general` does `slot = value`, or with kAdd or kSubtract `+=` or `-=`. It owns `value`.
ExprPtr WithQuickAssignment(int slot, Operator op, const ExprNode& value, ExprPtr general);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_EXPR_EVAL_QUICK_NUMBERS_H_
