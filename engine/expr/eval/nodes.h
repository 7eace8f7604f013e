// Nodes that read and build values, and those that steer evaluation.
#ifndef STATEHIVE_ENGINE_EXPR_EVAL_NODES_H_
#define STATEHIVE_ENGINE_EXPR_EVAL_NODES_H_

#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/strings/string_view.h"
#include "engine/expr/eval/node.h"

namespace statehive {

ExprPtr ConstantNode(Value value);
ExprPtr VariableNode(int slot);
// Fails, naming the variable, while it is undefined.
ExprPtr RequiredVariableNode(int slot, absl::string_view name);
ExprPtr LocalNode(int slot);
ExprPtr DtNode();

// `path` is how messages name the member, such as `event.data.damage`.
ExprPtr MemberNode(ExprPtr object, ExprPtr key, bool optional, bool key_writes, std::string path);
ExprPtr ChainNode(ExprPtr chain);

// One entry of an array, of an object or of a call's arguments.
struct Element {
  ExprPtr key;  // Set for a member of an object, unless it is a spread.
  ExprPtr value;
  bool spread = false;
};
using ValueList = absl::InlinedVector<Value, 4>;
// Appends an array's items or a string's characters; an error names `construct`.
void SpreadIntoList(Frame& frame, const Value& source, absl::string_view construct,
                    ValueList& list);
ValueList EvaluateList(Frame& frame, const std::vector<Element>& elements);
ExprPtr ArrayNode(std::vector<Element> elements);
ExprPtr ObjectNode(std::vector<Element> elements);
ExprPtr TemplateNode(std::vector<ExprPtr> parts);

ExprPtr ConditionalNode(ExprPtr condition, ExprPtr if_true, ExprPtr if_false);
// Gives undefined, unless a `return` in it runs.
ExprPtr BlockNode(std::vector<ExprPtr> statements);
ExprPtr ReturnNode(ExprPtr value);
// Wraps a program that has locals, so that programs without any pay nothing for them.
ExprPtr WithLocalsNode(int count, ExprPtr body);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_EXPR_EVAL_NODES_H_
