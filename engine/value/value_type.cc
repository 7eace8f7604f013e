#include "engine/value/value_type.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "engine/base/text.h"
#include "engine/value/conversions.h"
#include "engine/value/json.h"

namespace statehive {
namespace {

using MisfitText = std::optional<std::string>;

std::string BoundText(double bound) { return ToText(Value::Number(bound)); }

std::string ShowBriefly(const Value& value) {
  if (value.is_string()) return Quote(value.string());
  return value.is_array() || value.is_object() ? std::string(DescribeType(value)) : ToText(value);
}

std::string ListChoices(const std::vector<Value>& choices) {
  std::vector<std::string> texts;
  texts.reserve(choices.size());
  for (const Value& choice : choices)
    texts.push_back(choice.is_string() ? ToText(choice) : ToJson(choice));
  return JoinNamesBriefly(texts, false);
}

MisfitText OutOfRange(double number, const ValueType::Range& range, absl::string_view verb,
                      absl::string_view unit) {
  const auto say = [&](absl::string_view relation, double bound) {
    return absl::StrCat(" must ", verb, " ", relation, " ", BoundText(bound), unit, ", not ",
                        BoundText(number));
  };
  if (number < range.least || (range.excludes_least && number == range.least)) {
    return say(range.excludes_least ? "more than" : "at least", range.least);
  }
  if (number > range.most || (range.excludes_most && number == range.most)) {
    return say(range.excludes_most ? "less than" : "at most", range.most);
  }
  return std::nullopt;
}

MisfitText MisfitWithin(const ValueType& type, const Value& value, int64_t& work);

MisfitText MisfitOfMembers(const ValueType& type, const Value& object, int64_t& work) {
  for (const ValueType& member : type.members) {
    const Value* found = object.Find(member.name);
    ++work;
    if (!member.required && (found == nullptr || found->is_undefined())) continue;
    if (const MisfitText misfit = MisfitWithin(member, found != nullptr ? *found : Value(), work)) {
      return absl::StrCat(".", QuoteIfNeeded(member.name), *misfit);
    }
  }
  for (size_t at = 0; type.closed && at < object.members().size(); ++at) {
    const absl::string_view key = object.members()[at].key.string();
    work += std::ssize(type.members) / 8;
    if (type.FindMember(key) == nullptr)
      return absl::StrCat(" may not have the member ", Quote(key));
  }
  return std::nullopt;
}

// The text goes on from the path of `value`. Only a value that does not fit costs any text.
MisfitText MisfitWithin(const ValueType& type, const Value& value, int64_t& work) {
  work += 1 + std::ssize(type.choices) / 8;
  if (value.is_undefined()) return " is missing";
  if ((ValueType::KindOf(value) & type.kinds) == 0) {
    return absl::StrCat(" must be of the type ",
                        absl::StrJoin(ValueType::NamesOf(type.kinds), " or "), ", not ",
                        ShowBriefly(value));
  }
  if (!type.choices.empty() && std::ranges::find(type.choices, value) == type.choices.end()) {
    return absl::StrCat(" must be one of ", ListChoices(type.choices), ", not ",
                        ShowBriefly(value));
  }
  if (value.is_number()) return OutOfRange(value.number(), type.number, "be", "");
  if (value.is_object()) return MisfitOfMembers(type, value, work);
  if (value.is_string()) {
    if (std::isinf(type.length.least) && std::isinf(type.length.most)) return std::nullopt;
    const auto starts_a_character = [](char byte) { return (byte & 0xc0) != 0x80; };
    const auto characters = std::ranges::count_if(value.string(), starts_a_character);
    return OutOfRange(static_cast<double>(characters), type.length, "have", " characters");
  }
  if (!value.is_array()) return std::nullopt;
  for (size_t at = 0; !type.items.empty() && at < value.items().size(); ++at) {
    if (const MisfitText misfit = MisfitWithin(type.items.front(), value.items()[at], work)) {
      return absl::StrCat("[", at, "]", *misfit);
    }
  }
  return OutOfRange(static_cast<double>(value.items().size()), type.count, "have", " items");
}

void AddRangeToSchema(const ValueType::Range& range, absl::string_view least,
                      absl::string_view most, Value& schema) {
  if (std::isfinite(range.least)) {
    schema.Set(range.excludes_least ? "exclusiveMinimum" : least, Value::Number(range.least));
  }
  if (std::isfinite(range.most)) {
    schema.Set(range.excludes_most ? "exclusiveMaximum" : most, Value::Number(range.most));
  }
}

}  // namespace

uint8_t ValueType::KindOf(const Value& value) {
  if (value.is_number()) {
    const double number = value.number();
    return std::isfinite(number) && number == std::trunc(number) ? kInteger : kFraction;
  }
  if (value.is_bool()) return kBoolean;
  if (value.is_string()) return kString;
  if (value.is_array()) return kArray;
  if (value.is_object()) return kObject;
  return value.is_null() ? kNull : 0;
}

std::vector<std::string> ValueType::NamesOf(uint8_t kinds) {
  std::vector<std::string> names;
  for (const KindName& kind : kKindNames) {
    if ((kinds & kind.kinds) != kind.kinds) continue;
    names.emplace_back(kind.name);
    kinds &= ~kind.kinds;
  }
  if (kinds == kFraction) names.emplace_back("number");
  return names;
}

const ValueType* ValueType::FindMember(absl::string_view member) const {
  const auto found = std::ranges::find(members, member, &ValueType::name);
  return found == members.end() ? nullptr : &*found;
}

std::optional<std::string> ValueType::Misfit(const Value& value, absl::string_view path,
                                             int64_t& work) const {
  MisfitText misfit = MisfitWithin(*this, value, work);
  if (misfit.has_value()) misfit->insert(0, path.data(), path.size());
  return misfit;
}

Value ValueType::WithDefaults(Value value) const {
  if (!has_defaults) return value;
  // Stop at the limit, since a large default for each of many items could take any memory.
  for (size_t at = 0;
       !items.empty() && at < value.items().size() && value.byte_size() <= kMaxValueBytes; ++at) {
    value.SetItem(at, items.front().WithDefaults(value.items()[at]));
  }
  if (!value.is_object()) return value;
  for (const ValueType& member : members) {
    const Value* found = value.Find(member.name);
    const bool is_missing = found == nullptr || found->is_undefined();
    if (is_missing ? member.fallback.is_undefined() : !member.has_defaults) continue;
    value.Set(member.name, member.WithDefaults(is_missing ? member.fallback : *found));
  }
  return value;
}

Value ValueType::ToSchema() const {
  Value schema = Value::Object();
  Value names = Value::Array();
  for (const std::string& kind : NamesOf(kinds)) names.Append(Value::String(kind));
  if (kinds != kAny) schema.Set("type", names.items().size() == 1 ? names.items()[0] : names);
  if (!choices.empty()) schema.Set("enum", Value::Array(choices));
  AddRangeToSchema(number, "minimum", "maximum", schema);
  AddRangeToSchema(length, "minLength", "maxLength", schema);
  AddRangeToSchema(count, "minItems", "maxItems", schema);
  if (!items.empty()) schema.Set("items", items.front().ToSchema());
  if (!members.empty()) {
    Value properties = Value::Object();
    Value needed = Value::Array();
    for (const ValueType& member : members) {
      properties.Set(member.name, member.ToSchema());
      if (member.required) needed.Append(Value::String(member.name));
    }
    schema.Set("properties", std::move(properties));
    schema.Set("required", std::move(needed));
  }
  if (closed) schema.Set("additionalProperties", Value::Bool(false));
  if (!fallback.is_undefined()) schema.Set("default", fallback);
  return schema;
}

std::string ValueType::ToString() const {
  if (!choices.empty()) return "one of " + ListChoices(choices);
  if (!items.empty()) return "array of " + items.front().ToString();
  if (!members.empty()) {
    const auto add = [](std::string* out, const ValueType& member) {
      absl::StrAppend(out, QuoteIfNeeded(member.name),
                      member.required ? ": " : "?: ", member.ToString());
    };
    return absl::StrCat("{", absl::StrJoin(members, ", ", add), "}");
  }
  std::string text = absl::StrJoin(NamesOf(kinds), " or ");
  if (std::isinf(number.least) && std::isinf(number.most)) return text;
  const auto bound = [](double value) { return std::isinf(value) ? "" : BoundText(value); };
  return absl::StrCat(text, " ", bound(number.least), number.excludes_least ? "<" : "", "..",
                      number.excludes_most ? "<" : "", bound(number.most));
}

}  // namespace statehive
