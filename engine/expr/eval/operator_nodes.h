// Nodes for the operators. These are the hot ones, so they come in variants that read a variable, a
// constant or dt directly.
#ifndef STATEHIVE_ENGINE_EXPR_EVAL_OPERATOR_NODES_H_
#define STATEHIVE_ENGINE_EXPR_EVAL_OPERATOR_NODES_H_

#include "engine/expr/eval/node.h"
#include "engine/expr/syntax/syntax.h"

namespace statehive {

NodePtr UnaryNode(Operator op, NodePtr operand);
// `right_writes` says that evaluating `right` may change a variable.
NodePtr BinaryNode(Operator op, NodePtr left, NodePtr right, bool right_writes);

// `variable = value`, or with an arithmetic `op`, `variable op= value`.
NodePtr AssignVariableNode(int slot, Operator op, NodePtr value);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_EXPR_EVAL_OPERATOR_NODES_H_
