#include "client/cli/bridge/payloads.h"

#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "engine/base/text.h"
#include "engine/value/json.h"
#include "proto/mapping/values.h"

namespace statehive::cli {
namespace {

void FillProtoValue(const Value& value, google::protobuf::Value& out) {
  if (value.is_number()) return out.set_number_value(value.number());
  if (value.is_string()) return out.set_string_value(std::string(value.string()));
  if (value.is_bool()) return out.set_bool_value(value.boolean());
  if (value.is_object()) return FillStruct(value, *out.mutable_struct_value());
  if (!value.is_array()) return out.set_null_value(google::protobuf::NULL_VALUE);
  google::protobuf::ListValue& list = *out.mutable_list_value();
  for (const Value& item : value.items()) FillProtoValue(item, *list.add_values());
}

}  // namespace

absl::StatusOr<Value> ReadPayload(absl::string_view bytes) {
  absl::ConsumePrefix(&bytes, "\xef\xbb\xbf");
  // Firmware often sends a C string with its terminator.
  absl::ConsumeSuffix(&bytes, absl::string_view("\0", 1));
  const absl::string_view trimmed = absl::StripAsciiWhitespace(bytes);
  if (trimmed.empty()) return Value::Object();
  absl::StatusOr<Value> json = ParseJson(trimmed);
  if (json.ok()) return json;
  if (absl::StartsWith(trimmed, "{") || absl::StartsWith(trimmed, "[") ||
      bytes.size() > kMaxValueBytes)
    return absl::InvalidArgumentError(
        absl::StrCat("cannot read the JSON: ", json.status().message()));
  if (!IsValidUtf8(bytes))
    return absl::InvalidArgumentError("it is neither JSON nor text in UTF-8");
  return Value::String(trimmed);
}

void FillStruct(const Value& value, google::protobuf::Struct& out) {
  if (value.is_undefined()) return;
  if (!value.is_object()) return FillProtoValue(value, (*out.mutable_fields())[""]);
  for (const auto& [key, member] : value.members()) {
    if (!member.is_undefined())
      FillProtoValue(member, (*out.mutable_fields())[std::string(key.string())]);
  }
}

absl::StatusOr<Value> ValueOfStruct(const google::protobuf::Struct& object) {
  absl::StatusOr<Value> value = ToVariables(object);
  return value.ok() && !value->is_object() ? Value::Object() : value;
}

}  // namespace statehive::cli
