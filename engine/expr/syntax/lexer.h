// Splits ECMAScript source into tokens.
#ifndef STATEHIVE_ENGINE_EXPR_SYNTAX_LEXER_H_
#define STATEHIVE_ENGINE_EXPR_SYNTAX_LEXER_H_

#include <cstddef>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "engine/value/value.h"

namespace statehive {

struct Token {
  enum class Kind {
    kEnd,
    kError,
    kWord,  // A name or a keyword.
    kSymbol,
    kLiteral,
    kTemplateStart,   // `text${
    kTemplateMiddle,  // }text${
    kTemplateEnd,     // }text`
  };

  Kind kind = Kind::kEnd;
  size_t offset = 0;
  bool starts_line = false;
  absl::string_view text;  // As written.
  Value value;             // The value of a literal or a template's piece, or an error's message.
};

// The last token is kEnd or kError. `source` must be valid UTF-8.
std::vector<Token> Tokenize(absl::string_view source);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_EXPR_SYNTAX_LEXER_H_
