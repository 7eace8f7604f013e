// Nodes for loops, switch, and the statements that jump out of them. Each round spends step budget.
#ifndef STATEHIVE_ENGINE_EXPR_EVAL_LOOP_NODES_H_
#define STATEHIVE_ENGINE_EXPR_EVAL_LOOP_NODES_H_

#include <cstddef>
#include <vector>

#include "engine/expr/eval/node.h"
#include "engine/expr/eval/place.h"

namespace statehive {

struct LoopBody {
  ExprPtr statement;
  size_t cost = 1;  // The budget that one round spends.
};

// `tests_first` is false for do … while.
ExprPtr LoopNode(ExprPtr condition, ExprPtr update, LoopBody body, bool tests_first);
// for … in with `over_keys`, else for … of.
ExprPtr EachNode(Place variable, ExprPtr collection, LoopBody body, bool over_keys);

struct SwitchCase {
  ExprPtr value;  // Null for `default`.
  ExprPtr statements;
};
ExprPtr SwitchNode(ExprPtr subject, std::vector<SwitchCase> cases);

// For kBreak or kContinue.
ExprPtr JumpNode(Frame::Jump jump);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_EXPR_EVAL_LOOP_NODES_H_
