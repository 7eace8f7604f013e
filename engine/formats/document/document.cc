#include "engine/formats/document/document.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <optional>

#include "absl/strings/ascii.h"
#include "engine/value/conversions.h"

namespace statehive {
namespace {

bool IsSpelledAs(absl::string_view text, std::initializer_list<absl::string_view> spellings) {
  return std::ranges::find(spellings, text) != spellings.end();
}

// YAML 1.2 writes numbers as JavaScript does, except for infinity, NaN and some prefixes.
std::optional<double> PlainScalarNumber(absl::string_view text) {
  if (IsSpelledAs(text, {".nan", ".NaN", ".NAN"})) return std::nan("");
  const absl::string_view digits = text.substr(text[0] == '-' || text[0] == '+' ? 1 : 0);
  if (IsSpelledAs(digits, {".inf", ".Inf", ".INF"})) return text[0] == '-' ? -HUGE_VAL : HUGE_VAL;
  if (IsSpelledAs(digits.substr(0, 2), {"In", "0b", "0B", "0X", "0O"}) ||
      !std::ranges::all_of(text, absl::ascii_isgraph)) {
    return std::nullopt;
  }
  const double number = TextToNumber(text);
  return std::isnan(number) ? std::nullopt : std::optional(number);
}

Value ScalarNodeValue(const DocumentNode& node) {
  if (node.quoted) return Value::String(node.text);
  if (node.is_null()) return Value::Null();
  if (IsSpelledAs(node.text, {"true", "True", "TRUE"})) return Value::Bool(true);
  if (IsSpelledAs(node.text, {"false", "False", "FALSE"})) return Value::Bool(false);
  const std::optional<double> number = PlainScalarNumber(node.text);
  return number ? Value::Number(*number) : Value::String(node.text);
}

}  // namespace

const DocumentNode* DocumentNode::Find(absl::string_view key) const {
  if (kind != Kind::kMap) return nullptr;
  for (const DocumentNode& child : children) {
    if (child.key == key) return &child;
  }
  return nullptr;
}

bool DocumentNode::is_null() const {
  return kind == Kind::kScalar && !quoted && IsSpelledAs(text, {"", "~", "null", "Null", "NULL"});
}

absl::StatusOr<Value> DocumentNode::ToValue() const {
  Value value = kind == Kind::kScalar ? ScalarNodeValue(*this)
                : kind == Kind::kList ? Value::Array()
                                      : Value::Object();
  for (const DocumentNode& child : children) {
    absl::StatusOr<Value> child_value = child.ToValue();
    if (!child_value.ok()) return child_value;
    if (kind == Kind::kList) {
      value.Append(*std::move(child_value));
    } else {
      value.Set(child.key, *std::move(child_value));
    }
  }
  if (absl::Status status = CheckValueLimits(value); !status.ok()) return status;
  return value;
}

}  // namespace statehive
