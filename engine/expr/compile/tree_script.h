// The front end for the scripts of BehaviorTree.CPP, and its rules for the types of variables.
// Callers compile a script through Program::Compile, with Kind::kTreeScript.
#ifndef STATEHIVE_ENGINE_EXPR_COMPILE_TREE_SCRIPT_H_
#define STATEHIVE_ENGINE_EXPR_COMPILE_TREE_SCRIPT_H_

#include <optional>

#include "absl/strings/string_view.h"
#include "engine/expr/compile/program.h"
#include "engine/expr/syntax/syntax.h"

namespace statehive {

// A name may start with `@`, which is left for `scope` to interpret.
ExprPtr CompileTreeScript(absl::string_view source, const Scope& scope, Program::Uses& uses,
                          SourceError& error);

// A number or a boolean if the text reads as one, else the text.
Value ReadLiteral(absl::string_view text);

// Converts `value` to the type of `model`, if that is a boolean, a number or a string. Gives
// nothing if `value` cannot be converted.
std::optional<Value> ConvertLike(const Value& model, const Value& value);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_EXPR_COMPILE_TREE_SCRIPT_H_
