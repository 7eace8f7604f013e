#include "engine/expr/syntax/lexer.h"

#include <charconv>
#include <cmath>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "engine/base/text.h"
#include "engine/value/conversions.h"

namespace statehive {
namespace {

// Longest first.
constexpr absl::string_view kSymbols[] = {
    ">>>=", "...", "===", "!==", "**=", "<<=", ">>=", ">>>", "&&=", "||=", "?\?=", "=>",
    "==",   "!=",  "<=",  ">=",  "&&",  "||",  "??",  "?.",  "++",  "--",  "+=",   "-=",
    "*=",   "/=",  "%=",  "&=",  "|=",  "^=",  "<<",  ">>",  "**",  "{",   "}",    "(",
    ")",    "[",   "]",   ";",   ",",   "<",   ">",   "+",   "-",   "*",   "/",    "%",
    "&",    "|",   "^",   "!",   "~",   "?",   ":",   "=",   "."};

// Outside ASCII, any character counts except spaces and general punctuation, such as curly quotes.
bool StartsWithWordCharacter(absl::string_view text) {
  if (text.empty() || TrimStart(text).size() != text.size()) return false;
  const char32_t c = ConsumeCharacter(text).value_or(0);
  if (c < 0x80) return absl::ascii_isalnum(c) || c == '_' || c == '$';
  return c > 0xa0 && (c < 0x2000 || c > 0x206f);
}

bool HasDigitAt(absl::string_view text, size_t index) {
  return index < text.size() && absl::ascii_isdigit(text[index]);
}

class Lexer {
 public:
  explicit Lexer(absl::string_view source) : source_(source), rest_(source) {}

  Token Next() {
    token_ = {};
    SkipSpaceAndComments();
    token_.offset = source_.size() - rest_.size();
    if (!rest_.empty()) ScanToken();
    token_.text = source_.substr(token_.offset, source_.size() - rest_.size() - token_.offset);
    return token_;
  }

 private:
  void Produce(Token::Kind kind, Value value = Value()) {
    token_.kind = kind;
    token_.value = std::move(value);
  }
  void Fail(absl::string_view message) { Produce(Token::Kind::kError, Value::String(message)); }

  void SkipSpaceAndComments() {
    while (true) {
      size_t length = rest_.size() - TrimStart(rest_).size();
      if (absl::StartsWith(rest_, "//")) {
        length = std::min(rest_.find_first_of("\r\n"), rest_.size());
      } else if (absl::StartsWith(rest_, "/*")) {
        const size_t end = rest_.find("*/", 2);
        if (end != absl::string_view::npos) length = end + 2;
      }
      if (length == 0) return;
      token_.starts_line |=
          rest_.substr(0, length).find_first_of("\r\n") != absl::string_view::npos;
      rest_.remove_prefix(length);
    }
  }

  void ScanToken() {
    const char first = rest_.front();
    if (absl::StartsWith(rest_, "/*")) return Fail("this comment has no closing */");
    if (HasDigitAt(rest_, first == '.' ? 1 : 0)) return ScanNumber();
    if (first == '"' || first == '\'' || first == '`') return ScanText(first);
    if (first == '}' && !open_braces_.empty()) {
      const char opened_by = open_braces_.back();
      open_braces_.pop_back();
      if (opened_by == '`') return ScanText('`');
    }
    if (first == '{') open_braces_ += '{';
    if (StartsWithWordCharacter(rest_)) {
      while (StartsWithWordCharacter(rest_)) ConsumeCharacter(rest_);
      return Produce(Token::Kind::kWord);
    }
    for (const absl::string_view symbol : kSymbols) {
      if (symbol == "?." && HasDigitAt(rest_, 2)) continue;  // As in `a?.5:1`.
      if (absl::ConsumePrefix(&rest_, symbol)) return Produce(Token::Kind::kSymbol);
    }
    std::string character;
    AppendCharacter(ConsumeCharacter(rest_).value_or(0), character);
    Fail(absl::StrCat("unexpected character ", Quote(character)));
  }

  // Takes letters too, so that `5s` is reported as one bad number.
  void ScanNumber() {
    const bool decimal = !(rest_.size() > 1 && absl::StrContains("xXoObB", rest_[1]));
    size_t length = 0;
    for (bool point_allowed = decimal; length < rest_.size(); ++length) {
      const char c = rest_[length];
      const bool after_e = decimal && length > 0 && absl::ascii_tolower(rest_[length - 1]) == 'e';
      const bool belongs = absl::ascii_isalnum(c) || c == '_' || (c == '.' && point_allowed) ||
                           (after_e && (c == '+' || c == '-'));
      if (!belongs) break;
      if (c == '.' || after_e) point_allowed = false;
    }
    const absl::string_view written = rest_.substr(0, length);
    rest_.remove_prefix(length);
    std::string digits(written);
    std::erase(digits, '_');
    const double number = TextToNumber(digits);
    if (std::isnan(number)) return Fail(absl::StrCat(Quote(written), " is not a number"));
    if (digits[0] == '0' && HasDigitAt(digits, 1)) {
      return Fail("a number cannot have a leading zero; drop it, or write 0o for octal");
    }
    Produce(Token::Kind::kLiteral, Value::Number(number));
  }

  // A string, or a template up to its end or its next substitution.
  void ScanText(char quote) {
    const bool continues = rest_.front() == '}';
    rest_.remove_prefix(1);
    std::string text;
    while (!absl::ConsumePrefix(&rest_, {&quote, 1})) {
      if (quote == '`' && absl::ConsumePrefix(&rest_, "${")) {
        open_braces_ += '`';
        return Produce(continues ? Token::Kind::kTemplateMiddle : Token::Kind::kTemplateStart,
                       Value::String(text));
      }
      const bool line_ends = ConsumeLineEnd();
      if (line_ends ? quote != '`' : rest_.empty()) return Fail("this string has no closing quote");
      if (line_ends) {
        text += '\n';
      } else if (absl::ConsumePrefix(&rest_, "\\")) {
        if (!ScanEscape(text)) return;
      } else {
        AppendCharacter(ConsumeCharacter(rest_).value_or(0), text);
      }
    }
    Produce(continues ? Token::Kind::kTemplateEnd : Token::Kind::kLiteral, Value::String(text));
  }

  bool ConsumeLineEnd() {
    const bool carriage_return = absl::ConsumePrefix(&rest_, "\r");
    return absl::ConsumePrefix(&rest_, "\n") || carriage_return;
  }

  bool ScanEscape(std::string& text) {
    static constexpr absl::string_view kLetters = "bfnrtv";
    static constexpr absl::string_view kMeanings = "\b\f\n\r\t\v";
    if (rest_.empty() || ConsumeLineEnd()) return true;
    const size_t letter = kLetters.find(rest_.front());
    std::optional<char32_t> character = ConsumeCharacter(rest_);
    if (letter != absl::string_view::npos) {
      character = kMeanings[letter];
    } else if (character == 'x') {
      character = ScanHex(2);
    } else if (character == 'u') {
      character = ScanUnicodeEscape();
    } else if (character >= '0' && character <= '9') {
      character = character == '0' && !HasDigitAt(rest_, 0) ? std::optional(U'\0') : std::nullopt;
    }
    if (!character) {
      Fail(
          "this string has an invalid escape; octal escapes and lone surrogates are not supported");
      return false;
    }
    AppendCharacter(*character, text);
    return true;
  }

  std::optional<char32_t> ScanUnicodeEscape() {
    const std::optional<char32_t> first = ScanCodePoint();
    if (!first || first > 0x10ffffU) return std::nullopt;
    if (first < 0xd800U || first > 0xdfffU) return first;
    if (first >= 0xdc00U || !absl::ConsumePrefix(&rest_, "\\u")) return std::nullopt;
    const char32_t second = ScanCodePoint().value_or(0);
    if (second < 0xdc00 || second > 0xdfff) return std::nullopt;
    return 0x10000 + ((*first - 0xd800) << 10) + (second - 0xdc00);
  }

  std::optional<char32_t> ScanCodePoint() {
    if (!absl::ConsumePrefix(&rest_, "{")) return ScanHex(4);
    const std::optional<char32_t> code_point = ScanHex(rest_.find('}'));
    absl::ConsumePrefix(&rest_, "}");
    return code_point;
  }

  std::optional<char32_t> ScanHex(size_t digits) {
    if (digits > rest_.size()) return std::nullopt;
    uint32_t number = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + digits, number, 16);
    rest_.remove_prefix(digits);
    if (error != std::errc() || end != rest_.data()) return std::nullopt;
    return number;
  }

  absl::string_view source_;
  absl::string_view rest_;
  Token token_;
  std::string open_braces_;  // '{', or '`' for the `${` of a template.
};

}  // namespace

std::vector<Token> Tokenize(absl::string_view source) {
  Lexer lexer(source);
  std::vector<Token> tokens;
  do {
    tokens.push_back(lexer.Next());
  } while (tokens.back().kind != Token::Kind::kEnd && tokens.back().kind != Token::Kind::kError);
  return tokens;
}

}  // namespace statehive
