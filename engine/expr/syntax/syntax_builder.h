// Puts syntax nodes together, and reports a tree that is higher than kMaxSyntaxHeight.
#ifndef STATEHIVE_ENGINE_EXPR_SYNTAX_SYNTAX_BUILDER_H_
#define STATEHIVE_ENGINE_EXPR_SYNTAX_SYNTAX_BUILDER_H_

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/expr/syntax/syntax.h"
#include "engine/expr/syntax/token_cursor.h"

namespace statehive {

class SyntaxBuilder {
 public:
  // Errors go through `tokens`, so that they also stop the parser.
  explicit SyntaxBuilder(TokenCursor& tokens) : tokens_(tokens) {}

  void Attach(Syntax& parent, Syntax child) {
    parent.height = std::max(parent.height, child.height + 1);
    if (parent.height > kMaxSyntaxHeight) FailOnNesting();
    parent.children.push_back(std::move(child));
  }
  Syntax With(Syntax parent, Syntax child) {
    Attach(parent, std::move(child));
    return parent;
  }
  template <typename... Children>
  Syntax Make(Syntax::Kind kind, size_t offset, Children... children) {
    Syntax parent{.kind = kind, .offset = offset};
    (Attach(parent, std::move(children)), ...);
    return parent;
  }
  // A fresh name that no source text can spell.
  Syntax NewTemporary(size_t offset) {
    const std::string name = kTemporaryPrefix + std::to_string(++temporaries_) + ")";
    return {.kind = Syntax::Kind::kName, .offset = offset, .value = Value::String(name)};
  }

  void Fail(size_t offset, std::string message) { tokens_.Fail(offset, std::move(message)); }
  void FailOnNesting() {
    Fail(tokens_.Peek().offset,
         absl::StrCat("this is nested deeper than the limit of ", kMaxSyntaxHeight, " levels"));
  }

 private:
  TokenCursor& tokens_;
  int temporaries_ = 0;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_EXPR_SYNTAX_SYNTAX_BUILDER_H_
