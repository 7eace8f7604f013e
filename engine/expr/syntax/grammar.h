// ECMAScript's operators and keywords, as the parser needs to know them.
#ifndef STATEHIVE_ENGINE_EXPR_SYNTAX_GRAMMAR_H_
#define STATEHIVE_ENGINE_EXPR_SYNTAX_GRAMMAR_H_

#include "absl/strings/string_view.h"
#include "engine/expr/syntax/syntax.h"

namespace statehive {

struct BinaryOperator {
  absl::string_view symbol;
  Operator op;
  int precedence;  // From 1; a higher one binds tighter.
  bool has_assignment = false;
};

// Each gives null or kNone for other text.
const BinaryOperator* FindBinaryOperator(absl::string_view symbol);
Operator FindUnaryOperator(absl::string_view symbol);
Operator FindCompoundAssignment(absl::string_view symbol);

bool IsKeyword(absl::string_view word);
// Why a token that starts a construct outside the subset is refused; empty for any other token.
absl::string_view ExplainUnsupported(absl::string_view token);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_EXPR_SYNTAX_GRAMMAR_H_
