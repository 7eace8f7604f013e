// Nodes for the operators. They run most often, so they have variants that read a variable, a
// constant or dt directly.
#ifndef STATEHIVE_ENGINE_EXPR_EVAL_OPERATOR_NODES_H_
#define STATEHIVE_ENGINE_EXPR_EVAL_OPERATOR_NODES_H_

#include "engine/expr/eval/node.h"
#include "engine/expr/syntax/syntax.h"

namespace statehive {

ExprPtr UnaryNode(Operator op, ExprPtr operand);
// `right_writes` says that evaluating `right` may change a variable.
ExprPtr BinaryNode(Operator op, ExprPtr left, ExprPtr right, bool right_writes);

// `variable = value`, or with an arithmetic `op`, `variable op= value`.
ExprPtr AssignVariableNode(int slot, Operator op, ExprPtr value);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_EXPR_EVAL_OPERATOR_NODES_H_
