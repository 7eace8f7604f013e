// Nodes that call built-in functions and methods.
#ifndef STATEHIVE_ENGINE_EXPR_BUILTINS_CALL_NODES_H_
#define STATEHIVE_ENGINE_EXPR_BUILTINS_CALL_NODES_H_

#include <optional>
#include <vector>

#include "engine/expr/builtins/builtins.h"
#include "engine/expr/eval/node.h"
#include "engine/expr/eval/nodes.h"
#include "engine/expr/eval/place.h"

namespace statehive {

struct CallArguments {
  std::optional<Callback> callback;
  std::vector<Element> values;
};

ExprPtr FunctionCallNode(const Builtin& function, CallArguments arguments);
// `optional` is for `receiver?.method()`.
ExprPtr MethodCallNode(ExprPtr receiver, bool optional, Method method, CallArguments arguments);
// For a method that changes its receiver, which is written back to `place`.
ExprPtr ChangingCallNode(Place place, bool optional, Method method, CallArguments arguments);
// forEach with a function that changes members of its item, which is written back to `place`.
ExprPtr ChangingEachNode(Place place, bool optional, Callback callback);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_EXPR_BUILTINS_CALL_NODES_H_
