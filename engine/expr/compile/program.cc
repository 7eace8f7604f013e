#include "engine/expr/compile/program.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/expr/compile/compiler.h"
#include "engine/expr/compile/tree_script.h"
#include "engine/expr/eval/nodes.h"
#include "engine/expr/syntax/parser.h"
#include "engine/value/json.h"

namespace statehive {
namespace {

// Quotes only the line at fault, since a script may be long.
absl::Status DescribeSourceError(absl::string_view source, const SourceError& error,
                                 int* error_line) {
  source = absl::StripTrailingAsciiWhitespace(source);
  const size_t offset = std::min(error.offset, source.size());
  const auto [line, column] = LineCounter(source).At(offset);
  if (error_line != nullptr) *error_line = line;
  const size_t line_start = source.substr(0, offset).rfind('\n') + 1;
  const absl::string_view text = source.substr(line_start, source.find('\n', offset) - line_start);
  const std::string line_number =
      text.size() < source.size() ? absl::StrCat("line ", line, ", ") : "";
  return absl::InvalidArgumentError(absl::StrCat("in ", Quote(text), " at ", line_number, "column ",
                                                 column, ": ", error.message));
}

void ReportFlaws(absl::string_view source, const Compiler& compiler, const Scope& scope) {
  for (const auto& [flaw, error] : compiler.flaws()) {
    int line = 1;
    const absl::Status described = DescribeSourceError(source, error, &line);
    scope.NoteFlaw(flaw, line, described.message());
  }
}

absl::Status CheckSourceText(absl::string_view source) {
  if (source.size() > kMaxSourceBytes) {
    return absl::InvalidArgumentError(absl::StrCat(
        "in ", Quote(source), ": this is longer than the limit of ", kMaxSourceBytes, " bytes"));
  }
  if (IsValidUtf8(source)) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("in ", Quote(source), ": this is not valid UTF-8"));
}

}  // namespace

Program::Program() : Program(ConstantNode(Value()), "", {}) {}

Program::Program(ExprPtr root, absl::string_view source, Uses uses)
    : root_(std::move(root)), source_(source), uses_(std::move(uses)) {}

void Program::EvaluateRootInto(Environment& environment, int slot) const {
  Value value = Evaluate(environment);
  environment.mutable_variable(slot) = std::move(value);
}

absl::StatusOr<Program> Program::Compile(absl::string_view source, Kind kind, const Scope& scope,
                                         int* error_line) {
  if (absl::Status readable = CheckSourceText(source); !readable.ok()) return readable;
  SourceError error;
  if (kind == Kind::kTreeScript) {
    Uses uses;
    ExprPtr script = CompileTreeScript(source, scope, uses, error);
    if (error.found()) return DescribeSourceError(source, error, error_line);
    return Program(std::move(script), source, std::move(uses));
  }
  const bool is_value = kind == Kind::kExpression || kind == Kind::kGlobalExpression;
  const Syntax syntax = is_value ? ParseExpression(source, error) : ParseStatements(source, error);
  Compiler compiler(kind, scope, error);
  ExprPtr root = compiler.CompileProgram(syntax);
  if (error.found()) return DescribeSourceError(source, error, error_line);
  ReportFlaws(source, compiler, scope);
  return Program(std::move(root), source, compiler.uses());
}

absl::Status Program::CompileFunction(absl::string_view source, bool as_setter, const Scope& scope,
                                      Function& function, int* error_line) {
  if (absl::Status readable = CheckSourceText(source); !readable.ok()) return readable;
  SourceError error;
  const Syntax syntax = ParseExpression(source, error);
  if (!as_setter && !IsFunction(syntax)) error.Report(0, "expected a function");
  if (error.found()) return DescribeSourceError(source, error, error_line);
  Compiler compiler(Kind::kGlobalExpression, scope, error);
  function.source = std::string(source);
  if (as_setter) {
    compiler.CompileSetter(syntax, function);
  } else {
    compiler.CompileFunction(syntax, function);
  }
  if (error.found()) return DescribeSourceError(source, error, error_line);
  ReportFlaws(source, compiler, scope);
  return absl::OkStatus();
}

Program Program::Constant(Value value) {
  const std::string source = ToJson(value);
  return Program(ConstantNode(std::move(value)), source, {});
}

Program Program::Read(absl::string_view name, Scope::Variable variable) {
  return Program(variable.starts_unset ? RequiredVariableNode(variable.slot, name)
                                       : VariableNode(variable.slot),
                 name, {});
}

}  // namespace statehive
