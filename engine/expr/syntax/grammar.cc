#include "engine/expr/syntax/grammar.h"

#include <algorithm>

#include "absl/strings/strip.h"

namespace statehive {
namespace {

constexpr BinaryOperator kBinaryOperators[] = {
    {"??", Operator::kCoalesce, 1, true},
    {"||", Operator::kOr, 2, true},
    {"&&", Operator::kAnd, 3, true},
    {"|", Operator::kBitOr, 4, true},
    {"^", Operator::kBitXor, 5, true},
    {"&", Operator::kBitAnd, 6, true},
    {"==", Operator::kEqual, 7},
    {"!=", Operator::kNotEqual, 7},
    {"===", Operator::kStrictEqual, 7},
    {"!==", Operator::kStrictNotEqual, 7},
    {"<", Operator::kLess, 8},
    {"<=", Operator::kLessOrEqual, 8},
    {">", Operator::kGreater, 8},
    {">=", Operator::kGreaterOrEqual, 8},
    {"in", Operator::kIn, 8},
    {"instanceof", Operator::kInstanceOf, 8},
    {"<<", Operator::kShiftLeft, 9, true},
    {">>", Operator::kShiftRight, 9, true},
    {">>>", Operator::kShiftRightUnsigned, 9, true},
    {"+", Operator::kAdd, 10, true},
    {"-", Operator::kSubtract, 10, true},
    {"*", Operator::kMultiply, 11, true},
    {"/", Operator::kDivide, 11, true},
    {"%", Operator::kRemainder, 11, true},
    {"**", Operator::kPower, 12, true},
};

constexpr absl::string_view kSupportedKeywords[] = {
    "break",    "const", "continue", "delete",     "do",  "else", "false", "for",
    "function", "if",    "in",       "instanceof", "let", "new",  "null",  "return",
    "switch",   "this",  "true",     "typeof",     "var", "while"};

constexpr std::pair<absl::string_view, absl::string_view> kUnsupportedTokens[] = {
    {"class", "class is not supported"},   {"try", "try is not supported"},
    {"throw", "throw is not supported"},   {"void", "void is not supported; use undefined"},
    {"with", "with is not supported"},     {"await", "await is not supported"},
    {"import", "import is not supported"}, {"export", "export is not supported"},
};

}  // namespace

const BinaryOperator* FindBinaryOperator(absl::string_view symbol) {
  const auto* found = std::ranges::find(kBinaryOperators, symbol, &BinaryOperator::symbol);
  return found == std::end(kBinaryOperators) ? nullptr : found;
}

Operator FindUnaryOperator(absl::string_view symbol) {
  if (symbol == "!") return Operator::kNot;
  if (symbol == "-") return Operator::kNegate;
  if (symbol == "+") return Operator::kToNumber;
  if (symbol == "~") return Operator::kBitNot;
  return symbol == "typeof" ? Operator::kTypeof : Operator::kNone;
}

Operator FindCompoundAssignment(absl::string_view symbol) {
  if (!absl::ConsumeSuffix(&symbol, "=")) return Operator::kNone;
  const BinaryOperator* binary = FindBinaryOperator(symbol);
  return binary != nullptr && binary->has_assignment ? binary->op : Operator::kNone;
}

bool IsKeyword(absl::string_view word) {
  return std::ranges::count(kSupportedKeywords, word) > 0 || !ExplainUnsupported(word).empty();
}

absl::string_view ExplainUnsupported(absl::string_view token) {
  for (const auto& [unsupported, explanation] : kUnsupportedTokens) {
    if (token == unsupported) return explanation;
  }
  return "";
}

}  // namespace statehive
