#include "engine/expr/syntax/token_cursor.h"

#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/expr/syntax/grammar.h"

namespace statehive {

const Token& TokenCursor::Take() { return done() ? tokens_.back() : tokens_[position_++]; }

bool TokenCursor::Accept(absl::string_view text) {
  if (!At(text)) return false;
  Take();
  return true;
}

void TokenCursor::Expect(absl::string_view text) {
  if (!Accept(text)) FailExpecting(Quote(text));
}

void TokenCursor::Fail(size_t offset, std::string message) {
  error_.Report(offset, std::move(message));
  position_ = tokens_.size() - 1;
}

void TokenCursor::FailExpecting(absl::string_view expected) {
  const Token& token = Peek();
  std::string message(token.kind == Token::Kind::kError ? token.value.string()
                                                        : ExplainUnsupported(token.text));
  if (message.empty()) {
    message =
        absl::StrCat("expected ", expected, " but found ", done() ? "the end" : Quote(token.text));
  }
  if (At("and") || At("or")) absl::StrAppend(&message, "; write ", At("and") ? "&&" : "||");
  Fail(token.offset, std::move(message));
}

}  // namespace statehive
