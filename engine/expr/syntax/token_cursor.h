// A parser's position in its tokens. After an error it stays at the end, which makes the parser
// return.
#ifndef STATEHIVE_ENGINE_EXPR_SYNTAX_TOKEN_CURSOR_H_
#define STATEHIVE_ENGINE_EXPR_SYNTAX_TOKEN_CURSOR_H_

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"
#include "engine/expr/syntax/lexer.h"
#include "engine/expr/syntax/syntax.h"

namespace statehive {

class TokenCursor {
 public:
  TokenCursor(std::vector<Token> tokens, SourceError& error)
      : tokens_(std::move(tokens)), error_(error) {}

  const Token& Peek(size_t ahead = 0) const {
    return tokens_[std::min(position_ + ahead, tokens_.size() - 1)];
  }
  bool At(absl::string_view text) const { return Peek().text == text; }
  // True at the end of the source and at an error.
  bool done() const { return position_ + 1 == tokens_.size(); }

  const Token& Take();
  bool Accept(absl::string_view text);
  void Expect(absl::string_view text);

  void Fail(size_t offset, std::string message);
  // Reports that the next token is not what was `expected`.
  void FailExpecting(absl::string_view expected);

 private:
  std::vector<Token> tokens_;
  size_t position_ = 0;
  SourceError& error_;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_EXPR_SYNTAX_TOKEN_CURSOR_H_
