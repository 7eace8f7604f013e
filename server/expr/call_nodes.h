// Nodes that call built-in functions and methods.
#ifndef STATEHIVE_SERVER_EXPR_CALL_NODES_H_
#define STATEHIVE_SERVER_EXPR_CALL_NODES_H_

#include <optional>
#include <vector>

#include "server/expr/builtins.h"
#include "server/expr/node.h"
#include "server/expr/nodes.h"
#include "server/expr/place.h"

namespace statehive {

struct CallArguments {
  std::optional<Callback> callback;
  std::vector<Element> values;
};

NodePtr FunctionCallNode(const Builtin& function, CallArguments arguments);
// `optional` is for `receiver?.method()`.
NodePtr MethodCallNode(NodePtr receiver, bool optional, Method method, CallArguments arguments);
// For a method that changes its receiver, which is written back to `place`.
NodePtr ChangingCallNode(Place place, bool optional, Method method, CallArguments arguments);
// forEach with a function that changes members of its item, which is written back to `place`.
NodePtr ChangingEachNode(Place place, bool optional, Callback callback);

}  // namespace statehive

#endif  // STATEHIVE_SERVER_EXPR_CALL_NODES_H_
