// The names that every program can use without declaring them: the built-ins of ECMAScript, and
// those that read the running instance, such as `event`, `dt` and `hasTag`.
#ifndef STATEHIVE_ENGINE_EXPR_COMPILE_PREDEFINED_NAMES_H_
#define STATEHIVE_ENGINE_EXPR_COMPILE_PREDEFINED_NAMES_H_

#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "engine/expr/eval/node.h"

namespace statehive {

// Whether `name` is an object such as `Math` or `event`, whose members are resolved when compiling.
bool IsBuiltinNamespace(absl::string_view name);
// Whether `name` is a function such as `now` or `In`, which the compiler handles itself.
bool IsInstanceFunction(absl::string_view name);
// Whether `name` is any predefined value, function or namespace.
bool IsBuiltinName(absl::string_view name);

// Reads `dt`, `self`, `event` or a member of `event`. Null for any other path.
ExprPtr InstanceValueNode(absl::string_view path);
// Calls hasTag, stacks, addTag or removeTag, on a known tag or on one whose name is computed.
ExprPtr TagCallNode(absl::string_view function, int tag);
ExprPtr TagCallNode(absl::string_view function, ExprPtr name);
ExprPtr AddTagForNode(ExprPtr name, ExprPtr duration);

// A clause such as `; did you mean "hp"?`, or empty. `known` has the program's own names.
std::string AdviceOnUnknownName(absl::string_view path, std::vector<std::string> known);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_EXPR_COMPILE_PREDEFINED_NAMES_H_
