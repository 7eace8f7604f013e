// A value in a bridge's file that is computed for each message: text with `${EXPRESSION}` in it, or
// maps and lists of such. Text that is one expression and nothing else keeps that one's type.
#ifndef STATEHIVE_CLIENT_CLI_BRIDGE_FORMULA_H_
#define STATEHIVE_CLIENT_CLI_BRIDGE_FORMULA_H_

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "client/cli/bridge/settings.h"
#include "engine/expr/compile/program.h"
#include "engine/value/value.h"

namespace statehive::cli {

// The names that expressions may use. Their values are given in the same order.
using FormulaNames = absl::Span<const std::string>;
using FormulaValues = absl::Span<const Value>;

// Immutable, so threads can share it.
class Formula {
 public:
  // Gets the text so far and the text of an expression, and appends the latter, or refuses it.
  using Inserter = absl::FunctionRef<absl::Status(std::string& text, absl::string_view inserted)>;

  // An absent setting gives a formula that is false in a condition.
  Formula(const Setting& setting, FormulaNames names);
  // A bare expression, as in `if`.
  static Formula Condition(const Setting& setting, FormulaNames names);

  explicit operator bool() const { return kind_ != Kind::kAbsent; }
  absl::StatusOr<Value> Evaluate(FormulaValues values) const;
  // Fails unless each expression gives text, a number or a boolean.
  absl::StatusOr<std::string> Text(FormulaValues values) const;
  absl::StatusOr<std::string> Text(FormulaValues values, Inserter insert) const;
  // The text as written, without its expressions; and the part of it before the first.
  std::string FixedText() const;
  const std::string& FixedStart() const { return texts_.front(); }

 private:
  enum class Kind { kAbsent, kConstant, kText, kList, kMap };

  Formula() = default;
  void ReadText(const Setting& setting, FormulaNames names);

  Kind kind_ = Kind::kAbsent;
  Value constant_;
  std::vector<std::string> texts_ = {""};  // Before each expression, and after the last.
  std::vector<Program> expressions_;
  std::vector<std::pair<std::string, Formula>> parts_;  // Of a list or a map.
};

// Writes each byte of `text` that is not `plain` as %XX.
std::string PercentEncode(absl::string_view text, bool (*plain)(unsigned char));
bool IsUnreservedInUrls(unsigned char c);

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_BRIDGE_FORMULA_H_
