// The global functions: conversions, JSON, Object, Array and console.
#include <algorithm>
#include <cmath>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "engine/expr/builtins/builtins.h"
#include "engine/expr/eval/operators.h"
#include "engine/value/conversions.h"
#include "engine/value/json.h"

namespace statehive {
namespace {

Value CallNumber(BuiltinCall& call) {
  return Value::Number(call.arguments.empty() ? 0 : ToNumber(call.argument(0)));
}
Value CallString(BuiltinCall& call) {
  return Value::String(call.arguments.empty() ? "" : ToText(call.argument(0)));
}
Value CallBoolean(BuiltinCall& call) { return Value::Bool(call.argument(0).truthy()); }
Value CallIsArray(BuiltinCall& call) { return Value::Bool(call.argument(0).is_array()); }
Value CallParseFloat(BuiltinCall& call) {
  return Value::Number(ParseFloatPrefix(ToText(call.argument(0))));
}
Value CallParseInt(BuiltinCall& call) {
  return Value::Number(
      ParseIntPrefix(ToText(call.argument(0)), ToInt32(ToNumber(call.argument(1)))));
}

bool IsWholeNumber(double x) { return std::isfinite(x) && x == std::trunc(x); }

template <bool (*kTest)(double)>
Value TestConverted(BuiltinCall& call) {
  return Value::Bool(kTest(ToNumber(call.argument(0))));
}

template <bool (*kTest)(double)>
Value TestIfNumber(BuiltinCall& call) {
  return Value::Bool(call.argument(0).is_number() && kTest(call.argument(0).number()));
}

Value JsonParse(BuiltinCall& call) {
  if (call.arguments.size() > 1) return call.frame.Fail("JSON.parse's reviver is not supported");
  absl::StatusOr<Value> value = ParseJson(ToText(call.argument(0)));
  if (value.ok()) return *std::move(value);
  return call.frame.Fail(value.status().message(), absl::IsResourceExhausted(value.status())
                                                       ? absl::StatusCode::kResourceExhausted
                                                       : absl::StatusCode::kFailedPrecondition);
}

Value JsonStringify(BuiltinCall& call) {
  constexpr size_t kMaxIndent = 10;
  if (!call.argument(1).is_nullish())
    return call.frame.Fail("JSON.stringify's replacer is not supported; pass null");
  if (call.argument(0).is_undefined()) return Value();
  const Value& space = call.argument(2);
  std::string indent;
  if (space.is_number()) {
    indent.assign(static_cast<size_t>(std::clamp<double>(ToInteger(space), 0, kMaxIndent)), ' ');
  } else if (space.is_string()) {
    indent = ToText(SliceString(call.frame, space, 0, std::min(space.utf16_length(), kMaxIndent)));
  }
  return Value::String(ToIndentedJson(call.argument(0), indent));
}

template <typename Pick>
Value ListEntries(BuiltinCall& call, Pick pick) {
  const Value& container = call.argument(0);
  if (container.is_nullish()) {
    return call.frame.Fail(absl::StrCat("cannot list the members of ", DescribeType(container)));
  }
  Value list = Value::Array();
  ForEachEntry(call.frame, container,
               [&](const Value& key, const Value& value) { list.Append(pick(key, value)); });
  return list;
}

Value ObjectKeys(BuiltinCall& call) {
  return ListEntries(call, [](const Value& key, const Value&) { return key; });
}
Value ObjectValues(BuiltinCall& call) {
  return ListEntries(call, [](const Value&, const Value& value) { return value; });
}
Value ObjectEntries(BuiltinCall& call) {
  return ListEntries(
      call, [](const Value& key, const Value& value) { return Value::Array({key, value}); });
}

Value ObjectFromEntries(BuiltinCall& call) {
  const Value& entries = call.argument(0);
  if (!entries.is_array() || !std::ranges::all_of(entries.items(), &Value::is_array)) {
    return call.frame.Fail("Object.fromEntries takes an array of [key, value] arrays");
  }
  Value object = Value::Object();
  for (const Value& entry : entries.items()) {
    object.Set(ToText(ReadMember(call.frame, entry, Value::Number(0))),
               ReadMember(call.frame, entry, Value::Number(1)));
  }
  return object;
}

Value HasOwnProperty(BuiltinCall& call) {
  return Value::Bool(call.frame.SpendOn(call.argument(0)) &&
                     call.self.Find(ToText(call.argument(0))) != nullptr);
}

Value NewObject(BuiltinCall& call) {
  return call.arguments.empty() ? Value::Object() : call.frame.Fail("new Object takes no value");
}

Value NewArray(BuiltinCall& call) {
  if (call.arguments.size() != 1 || !call.argument(0).is_number()) {
    return Value::Array({call.arguments.begin(), call.arguments.end()});
  }
  const std::optional<size_t> size = ToIndex(call.argument(0));
  if (!size.has_value()) return call.frame.Fail("the length of an array is a whole number");
  if (!call.frame.CheckLimits(0, *size * Value().byte_size())) return Value();
  return Value::Array(std::vector<Value>(*size));
}

// Publishes the same action as SCXML's <log>. Several values are joined as a console shows them.
Value WriteToConsole(BuiltinCall& call, absl::string_view level) {
  const auto append = [](std::string* text, const Value& value) {
    *text += value.is_array() || value.is_object() ? ToJson(value) : ToText(value);
  };
  Value params = Value::Object();
  if (!level.empty()) params.Set("level", Value::String(level));
  params.Set("value", call.arguments.size() == 1
                          ? call.argument(0)
                          : call.frame.MakeString(absl::StrJoin(call.arguments, " ", append)));
  if (call.frame.CheckLimits(params)) call.frame.environment.Emit(Value::String("log"), params);
  return Value();
}

}  // namespace

absl::Span<const Builtin> GlobalFunctions() {
  static constexpr Builtin kTable[] = {
      {"Number", CallNumber},
      {"String", CallString},
      {"Boolean", CallBoolean, Builtin::kPaysForItself},
      {"parseInt", CallParseInt},
      {"parseFloat", CallParseFloat},
      {"isNaN", TestConverted<std::isnan>},
      {"isFinite", TestConverted<std::isfinite>},
      {"Number.parseInt", CallParseInt},
      {"Number.parseFloat", CallParseFloat},
      {"Number.isNaN", TestIfNumber<std::isnan>},
      {"Number.isFinite", TestIfNumber<std::isfinite>},
      {"Number.isInteger", TestIfNumber<IsWholeNumber>},
      {"Array.isArray", CallIsArray, Builtin::kPaysForItself},
      {"JSON.parse", JsonParse},
      {"JSON.stringify", JsonStringify},
      {"Object.keys", ObjectKeys},
      {"Object.values", ObjectValues},
      {"Object.entries", ObjectEntries},
      {"Object.fromEntries", ObjectFromEntries},
      {"new Array", NewArray},
      {"new Object", NewObject},
      {"console.log", [](BuiltinCall& call) { return WriteToConsole(call, ""); }, Builtin::kActs},
      {"console.debug", [](BuiltinCall& call) { return WriteToConsole(call, "debug"); },
       Builtin::kActs},
      {"console.info", [](BuiltinCall& call) { return WriteToConsole(call, "info"); },
       Builtin::kActs},
      {"console.warn", [](BuiltinCall& call) { return WriteToConsole(call, "warn"); },
       Builtin::kActs},
      {"console.error", [](BuiltinCall& call) { return WriteToConsole(call, "error"); },
       Builtin::kActs},

  };
  return kTable;
}

absl::Span<const Builtin> ObjectMethods() {
  static constexpr Builtin kTable[] = {{"hasOwnProperty", HasOwnProperty, Builtin::kPaysForItself}};
  return kTable;
}

}  // namespace statehive
