// Loops, switch, and the statements that jump out of them. Each round is paid for from the budget.
#ifndef STATEHIVE_ENGINE_EXPR_EVAL_LOOP_NODES_H_
#define STATEHIVE_ENGINE_EXPR_EVAL_LOOP_NODES_H_

#include <cstddef>
#include <vector>

#include "engine/expr/eval/node.h"
#include "engine/expr/eval/place.h"

namespace statehive {

struct LoopBody {
  NodePtr statement;
  size_t cost = 1;  // Of one round.
};

// `tests_first` is false for do … while.
NodePtr LoopNode(NodePtr condition, NodePtr update, LoopBody body, bool tests_first);
// for … in with `over_keys`, else for … of.
NodePtr EachNode(Place variable, NodePtr collection, LoopBody body, bool over_keys);

struct SwitchCase {
  NodePtr value;  // Null for `default`.
  NodePtr statements;
};
NodePtr SwitchNode(NodePtr subject, std::vector<SwitchCase> cases);

// For kBreak or kContinue.
NodePtr JumpNode(Frame::Jump jump);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_EXPR_EVAL_LOOP_NODES_H_
