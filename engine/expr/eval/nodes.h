// Nodes that read and build values, and those that steer evaluation.
#ifndef STATEHIVE_ENGINE_EXPR_EVAL_NODES_H_
#define STATEHIVE_ENGINE_EXPR_EVAL_NODES_H_

#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/strings/string_view.h"
#include "engine/expr/eval/node.h"

namespace statehive {

NodePtr ConstantNode(Value value);
NodePtr VariableNode(int slot);
// Fails, naming the variable, while it is undefined.
NodePtr RequiredVariableNode(int slot, absl::string_view name);
NodePtr LocalNode(int slot);
NodePtr DtNode();

// `path` is how messages name the member, such as `event.data.damage`.
NodePtr MemberNode(NodePtr object, NodePtr key, bool optional, bool key_writes, std::string path);
NodePtr ChainNode(NodePtr chain);

// One entry of an array, of an object or of a call's arguments.
struct Element {
  NodePtr key;  // In an object, unless this is spread.
  NodePtr value;
  bool spread = false;
};
using ValueList = absl::InlinedVector<Value, 4>;
// Appends an array's items or a string's characters; an error names `construct`.
void SpreadIntoList(Frame& frame, const Value& source, absl::string_view construct,
                    ValueList& list);
ValueList EvaluateList(Frame& frame, const std::vector<Element>& elements);
NodePtr ArrayNode(std::vector<Element> elements);
NodePtr ObjectNode(std::vector<Element> elements);
NodePtr TemplateNode(std::vector<NodePtr> parts);

NodePtr ConditionalNode(NodePtr condition, NodePtr if_true, NodePtr if_false);
// Gives undefined, unless a `return` in it runs.
NodePtr BlockNode(std::vector<NodePtr> statements);
NodePtr ReturnNode(NodePtr value);
// The root of a program that has locals; no other program pays for them.
NodePtr WithLocalsNode(int count, NodePtr body);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_EXPR_EVAL_NODES_H_
