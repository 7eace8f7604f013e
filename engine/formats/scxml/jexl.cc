#include "engine/formats/scxml/jexl.h"

#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/expr/syntax/lexer.h"
#include "engine/expr/syntax/syntax.h"
#include "engine/row/limits.h"

namespace statehive {
namespace {

constexpr std::pair<absl::string_view, absl::string_view> kJexlOperators[] = {
    {"and", "&&"}, {"or", "||"}, {"not", "!"}, {"eq", "=="}, {"ne", "!="},
    {"lt", "<"},   {"le", "<="}, {"gt", ">"},  {"ge", ">="}, {"mod", "%"}};

}  // namespace

std::string WithoutJexlOperators(absl::string_view code) {
  if (code.size() > kMaxSourceBytes || !IsValidUtf8(code)) return std::string(code);
  std::string result;
  size_t copied = 0;
  absl::string_view previous;
  for (const Token& token : Tokenize(code)) {
    for (const auto& [word, symbol] : kJexlOperators) {
      if (token.text != word || previous == ".") continue;
      absl::StrAppend(&result, code.substr(copied, token.offset - copied), symbol);
      copied = token.offset + word.size();
    }
    previous = token.text;
  }
  return absl::StrCat(result, code.substr(copied));
}

bool HasAmbiguousNot(absl::string_view code) {
  if (code.size() > kMaxSourceBytes || !IsValidUtf8(code)) return false;
  int depth = 0;
  std::vector<int> open;  // The bracket depth of each `not` whose operand has not ended.
  for (const Token& token : Tokenize(code)) {
    const absl::string_view text = token.text;
    if (text == "(" || text == "[") {
      ++depth;
    } else if (text == ")" || text == "]" || text == "and" || text == "or") {
      while (!open.empty() && open.back() == depth) open.pop_back();
      if (text.size() == 1) --depth;
    } else if (text == "not") {
      open.push_back(depth);
    } else if (!open.empty() && open.back() == depth &&
               (text == "in" || (token.kind == Token::Kind::kSymbol && text != "."))) {
      return true;
    }
  }
  return false;
}

}  // namespace statehive
