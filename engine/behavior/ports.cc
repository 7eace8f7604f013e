#include "engine/behavior/ports.h"

#include <array>
#include <climits>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "engine/base/text.h"
#include "engine/expr/compile/tree_script.h"
#include "engine/value/conversions.h"

namespace statehive {
namespace {

std::optional<Value> StatusNamed(const Value& value) {
  static constexpr std::array<absl::string_view, 4> kNames = {"RUNNING", "SUCCESS", "FAILURE",
                                                              "SKIPPED"};
  for (size_t position = 0; value.is_string() && position < kNames.size(); ++position) {
    if (absl::EqualsIgnoreCase(value.string(), kNames[position])) {
      return Value::Number(static_cast<double>(position + 1));
    }
  }
  return std::nullopt;
}

std::optional<Value> ListOf(const Value& value) {
  if (value.is_array()) return value;
  if (value.is_number() || value.is_bool()) return Value::Array({value});
  if (!value.is_string()) return std::nullopt;
  Value list = Value::Array();
  for (const absl::string_view item : absl::StrSplit(value.string(), ';', absl::SkipEmpty())) {
    list.Append(Value::String(item));
  }
  return list;
}

}  // namespace

std::optional<Value> Port::Convert(Type type, const Value& value) {
  if (type == Type::kAny) return value;
  if (type == Type::kStatus) return StatusNamed(value);
  if (type == Type::kList) return ListOf(value);
  if (type == Type::kBool) return ConvertLike(Value::Bool(false), value);
  std::optional<Value> converted = ConvertLike(Value::Number(0), value);
  if (!converted.has_value() || type == Type::kNumber) return converted;
  const double number = converted->number();
  const bool fits = type == Type::kRate
                        ? number > 0
                        : number == std::trunc(number) && std::abs(number) <= INT_MAX;
  return fits ? converted : std::nullopt;
}

std::string Port::DescribeMismatch(const Value& value) const {
  static constexpr std::array<absl::string_view, 7> kWanted = {
      "",
      "a whole number",
      "a number above 0",
      "true or false",
      "SUCCESS, FAILURE, RUNNING or SKIPPED",
      "a list, such as 1;2;3",
      "a number"};
  if (value.is_undefined() && program != nullptr) {
    return absl::StrCat("the port ", Quote(name), " reads ", Quote(program->source()),
                        ", which is not set; give it a value first");
  }
  return absl::StrCat("the port ", Quote(name), " must be ", kWanted[static_cast<int>(type)],
                      ", not ", Quote(ToText(value)));
}

Value Port::Compute(StepContext& context) const {
  const Value value = program->Evaluate(context);
  if (std::optional<Value> converted = Convert(type, value)) return *std::move(converted);
  context.Fail(absl::FailedPreconditionError(DescribeMismatch(value)));
  return Value::Number(1);  // 1 is a valid value for every type of port.
}

}  // namespace statehive
