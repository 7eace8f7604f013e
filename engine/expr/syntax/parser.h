// Parses the subset of ECMAScript. The tree is meaningless once `error` is found.
#ifndef STATEHIVE_ENGINE_EXPR_SYNTAX_PARSER_H_
#define STATEHIVE_ENGINE_EXPR_SYNTAX_PARSER_H_

#include "absl/strings/string_view.h"
#include "engine/expr/syntax/syntax.h"

namespace statehive {

// `source` must be valid UTF-8.
Syntax ParseExpression(absl::string_view source, SourceError& error);
Syntax ParseStatements(absl::string_view source, SourceError& error);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_EXPR_SYNTAX_PARSER_H_
