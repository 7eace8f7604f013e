// A function written in the language. Functions are not values: each is called by its name or where
// it stands, so none outlives the call that declares it and an instance never has to store one.
#ifndef STATEHIVE_ENGINE_EXPR_EVAL_FUNCTION_H_
#define STATEHIVE_ENGINE_EXPR_EVAL_FUNCTION_H_

#include <cstddef>
#include <string>

#include "absl/types/span.h"
#include "engine/expr/eval/node.h"

namespace statehive {

struct Function {
  // With `constructs`, as after `new`.
  Value Call(Frame& caller, absl::Span<const Value> arguments, bool constructs = false) const;

  ExprPtr body;
  // The slots hold `this`, the parameters, then the locals.
  int first_slot = 0;
  int parameter_count = 0;
  int slot_count = 0;
  size_t cost = 1;  // Of one call, in units of budget.
  int height = 1;   // Of its syntax, which is how far one call can take the stack.
  // Only of a function that many programs share. Any other runs in the frame of its program.
  std::string source;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_EXPR_EVAL_FUNCTION_H_
