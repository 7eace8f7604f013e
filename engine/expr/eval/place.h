// Something that can be written: a variable or a local, or a member of one at any depth. Since
// containers are values, writing a member means changing the variable that holds it.
#ifndef STATEHIVE_ENGINE_EXPR_EVAL_PLACE_H_
#define STATEHIVE_ENGINE_EXPR_EVAL_PLACE_H_

#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "engine/expr/eval/node.h"
#include "engine/expr/eval/nodes.h"
#include "engine/expr/syntax/syntax.h"

namespace statehive {

struct Place {
  struct Step {
    ExprPtr key;
    bool optional = false;
  };

  // Keys are evaluated once, and then serve for both reading and writing.
  ValueList EvaluateKeys(Frame& frame) const;
  Value Read(Frame& frame, absl::Span<const Value> keys) const;
  // `change` must not evaluate any node, since the enclosing containers are half updated while it
  // runs.
  void Modify(Frame& frame, absl::Span<const Value> keys,
              absl::FunctionRef<void(Value&)> change) const;
  void Write(Frame& frame, absl::Span<const Value> keys, const Value& value) const;

  bool is_local = false;
  int slot = 0;
  ExprPtr root;  // Reads the variable or local.
  std::vector<Step> steps;
};

// Spends budget for the copy that changing a shared container makes. False if the step has failed.
bool SpendOnUnsharing(Frame& frame, const Value& container);

// `=` when `op` is kNone, otherwise `op=`.
ExprPtr AssignNode(Place place, Operator op, ExprPtr value);
// ++ or --, by kAdd or kSubtract.
ExprPtr StepNode(Place place, Operator op, bool gives_old_value);
ExprPtr DeleteNode(Place place);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_EXPR_EVAL_PLACE_H_
