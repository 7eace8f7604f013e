#include "engine/expr/syntax/globals.h"

#include <algorithm>
#include <optional>

#include "absl/container/btree_set.h"
#include "engine/base/text.h"
#include "engine/expr/syntax/parser.h"
#include "engine/expr/syntax/syntax.h"

namespace statehive {
namespace {

using NameSet = absl::btree_set<std::string>;

bool MayBeParsed(absl::string_view source) {
  return source.size() <= kMaxSourceBytes && IsValidUtf8(source);
}

std::optional<Syntax> WholeExpressionOf(absl::string_view source) {
  if (!MayBeParsed(source)) return std::nullopt;
  SourceError error;
  Syntax syntax = ParseExpression(source, error);
  return error.found() ? std::nullopt : std::optional(std::move(syntax));
}

void AddName(const Syntax& name, NameSet& names) {
  if (name.kind == Syntax::Kind::kName && !IsTemporary(name)) names.emplace(name.value.string());
}

// Adds the names that are assigned to `written`, and those declared with a narrower scope, which
// are not globals even if assigned, to `local`.
void GatherNames(const Syntax& syntax, bool in_function, NameSet& written, NameSet& local) {
  using enum Syntax::Kind;
  if (IsFunction(syntax)) {
    NameSet written_inside;
    NameSet own;
    for (size_t i = 0; i + 1 < syntax.children.size(); ++i) AddName(syntax.children[i], own);
    GatherNames(syntax.children.back(), true, written_inside, own);
    std::ranges::set_difference(written_inside, own, std::inserter(written, written.end()));
    return;
  }
  const bool assigns = (syntax.kind == kAssign && syntax.op == Operator::kNone) ||
                       syntax.kind == kForIn || syntax.kind == kForOf;
  if (assigns || (syntax.kind == kVar && !in_function)) {
    AddName(syntax.children[0], written);
  } else if (syntax.kind == kVar || syntax.kind == kLet || syntax.kind == kConst) {
    AddName(syntax.children[0], local);
  }
  for (const Syntax& child : syntax.children) GatherNames(child, in_function, written, local);
}

bool IsOrHoldsNewer(const Syntax& syntax) {
  static constexpr absl::string_view kNewerNames[] = {"Date", "console", "forEach", "substr",
                                                      "hasOwnProperty"};
  const bool makes_container =
      syntax.kind == Syntax::Kind::kNew && (syntax.children[0].value == Value::String("Array") ||
                                            syntax.children[0].value == Value::String("Object"));
  return IsTemporary(syntax) || makes_container ||
         (syntax.value.is_string() && std::ranges::count(kNewerNames, syntax.value.string()) > 0) ||
         std::ranges::any_of(syntax.children, IsOrHoldsNewer);
}

}  // namespace

bool HasNewerSyntax(absl::string_view code) {
  if (const std::optional<Syntax> expression = WholeExpressionOf(code))
    return IsOrHoldsNewer(*expression);
  SourceError error;
  return MayBeParsed(code) && IsOrHoldsNewer(ParseStatements(code, error));
}

Globals FindGlobals(absl::string_view script) {
  if (!MayBeParsed(script)) return {};
  SourceError error;
  const Syntax block = ParseStatements(script, error);
  Globals globals;
  NameSet written;
  NameSet local;
  GatherNames(block, /*in_function=*/false, written, local);
  NameSet variables;
  std::ranges::set_difference(written, local, std::inserter(variables, variables.end()));
  for (const Syntax& statement : block.children) {
    if (statement.kind == Syntax::Kind::kNamedFunction) {
      const Syntax& function = statement.children[1];
      const auto end = static_cast<size_t>(function.value.number());
      globals.functions.emplace_back(statement.children[0].value.string(),
                                     script.substr(function.offset, end - function.offset));
    } else if (statement.kind == Syntax::Kind::kLet || statement.kind == Syntax::Kind::kConst) {
      AddName(statement.children[0], variables);
    }
  }
  globals.variables.assign(variables.begin(), variables.end());
  return globals;
}

bool IsFunctionSource(absl::string_view expression) {
  const std::optional<Syntax> syntax = WholeExpressionOf(expression);
  return syntax.has_value() && IsFunction(*syntax);
}

bool IsIdentifier(absl::string_view text) {
  const std::optional<Syntax> syntax = WholeExpressionOf(text);
  return syntax.has_value() && syntax->kind == Syntax::Kind::kName && text != "this" &&
         syntax->value.string() == text;
}

}  // namespace statehive
