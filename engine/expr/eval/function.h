// A function written in the expression language. Functions are not values: each is called by name
// or where it is written. So none outlives the call that declares it, and an instance never stores
// one.
#ifndef STATEHIVE_ENGINE_EXPR_EVAL_FUNCTION_H_
#define STATEHIVE_ENGINE_EXPR_EVAL_FUNCTION_H_

#include <cstddef>
#include <string>

#include "absl/types/span.h"
#include "engine/expr/eval/node.h"

namespace statehive {

struct Function {
  // `constructs` is true for a call with `new`.
  Value Call(Frame& caller, absl::Span<const Value> arguments, bool constructs = false) const;

  ExprPtr body;
  // The slots hold `this`, the parameters, then the locals.
  int first_slot = 0;
  int parameter_count = 0;
  int slot_count = 0;
  size_t cost = 1;  // Of one call, in units of budget.
  int height = 1;   // The height of its syntax tree, which bounds the stack that one call uses.
  // Set only for a function that programs share. Any other runs in the frame of its own program.
  std::string source;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_EXPR_EVAL_FUNCTION_H_
