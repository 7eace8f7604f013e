#include "proto/json/json_reader.h"

#include <rapidjson/document.h>
#include <rapidjson/error/en.h>

#include <cmath>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/time/time.h"
#include "engine/base/text.h"
#include "google/protobuf/descriptor.h"
#include "google/protobuf/message.h"
#include "google/protobuf/struct.pb.h"
#include "google/protobuf/util/time_util.h"

namespace statehive {
namespace {

namespace pb = google::protobuf;
using Json = rapidjson::Value;
using Field = pb::FieldDescriptor;

// Past the limit of a value, whose own check then gives the number, but short of what protobuf can
// parse again.
constexpr int kDeepestJson = 30;

absl::string_view TextOf(const Json& json) { return {json.GetString(), json.GetStringLength()}; }

// The messages of these errors start with the rest of the field's path, so callers can add to it.
absl::Status Expected(absl::string_view what) {
  return absl::InvalidArgumentError(absl::StrCat(": expected ", what));
}
absl::Status Within(absl::string_view step, const absl::Status& error) {
  return absl::InvalidArgumentError(absl::StrCat(step, error.message()));
}

// An escape such as \udc00 gives half a character, which the parser lets through.
bool IsText(const Json& json) { return json.IsString() && IsValidUtf8(TextOf(json)); }

template <typename Integer>
std::optional<Integer> IntegerOf(const Json& json) {
  Integer number = 0;
  if (json.IsString() && absl::SimpleAtoi(TextOf(json), &number)) return number;
  if (json.IsInt64() && std::in_range<Integer>(json.GetInt64())) return json.GetInt64();
  if (!json.IsDouble() || std::abs(json.GetDouble()) > 0x1p53) return std::nullopt;
  const auto whole = static_cast<int64_t>(json.GetDouble());
  if (static_cast<double>(whole) == json.GetDouble() && std::in_range<Integer>(whole)) return whole;
  return std::nullopt;
}

absl::Status ReadJsonValue(const Json& json, pb::Value& value, int depth);

absl::Status ReadJsonStruct(const Json& json, pb::Struct& object, int depth) {
  if (!json.IsObject()) return Expected("an object");
  for (const auto& [key, member] : json.GetObject()) {
    if (!IsText(key)) return Expected("keys of whole characters");
    pb::Value& value = (*object.mutable_fields())[std::string(TextOf(key))];
    value.Clear();
    if (absl::Status read = ReadJsonValue(member, value, depth + 1); !read.ok()) return read;
  }
  return absl::OkStatus();
}

absl::Status ReadJsonValue(const Json& json, pb::Value& value, int depth) {
  if (depth > kDeepestJson) return Expected("a value that is not nested so deep");
  if (json.IsObject()) return ReadJsonStruct(json, *value.mutable_struct_value(), depth);
  if (json.IsArray()) {
    pb::ListValue& list = *value.mutable_list_value();
    for (const Json& item : json.GetArray()) {
      if (absl::Status read = ReadJsonValue(item, *list.add_values(), depth + 1); !read.ok())
        return read;
    }
  } else if (json.IsString()) {
    if (!IsText(json)) return Expected("text of whole characters");
    value.set_string_value(std::string(TextOf(json)));
  } else if (json.IsNumber()) {
    value.set_number_value(json.GetDouble());
  } else if (json.IsBool()) {
    value.set_bool_value(json.GetBool());
  } else {
    value.set_null_value(pb::NULL_VALUE);
  }
  return absl::OkStatus();
}

absl::Status ReadJsonDuration(const Json& json, pb::Duration& span) {
  absl::Duration duration;
  if (!json.IsString() || !absl::ParseDuration(TextOf(json), &duration) ||
      absl::AbsDuration(duration) == absl::InfiniteDuration()) {
    return Expected(R"(a duration, such as "1.5s")");
  }
  span.set_seconds(absl::IDivDuration(duration, absl::Seconds(1), &duration));
  span.set_nanos(static_cast<int>(absl::ToInt64Nanoseconds(duration)));
  return absl::OkStatus();
}

absl::Status ReadJsonMessage(const Json& json, pb::Message& message, int depth);

// Sets a singular field, or adds to a repeated one.
absl::Status ReadJsonItem(const Json& json, pb::Message& message, const Field* field, int depth) {
  using R = pb::Reflection;
  const R& reflection = *message.GetReflection();
  const auto store = [&]<typename T>(std::optional<T> value,
                                     void (R::*set)(pb::Message*, const Field*, T) const,
                                     decltype(set) add, absl::string_view what) {
    if (!value.has_value()) return Expected(what);
    (reflection.*(field->is_repeated() ? add : set))(&message, field, *std::move(value));
    return absl::OkStatus();
  };
  constexpr absl::string_view kWhole = "a whole number in range";
  switch (field->cpp_type()) {
    case Field::CPPTYPE_INT32:
      return store(IntegerOf<int32_t>(json), &R::SetInt32, &R::AddInt32, kWhole);
    case Field::CPPTYPE_UINT32:
      return store(IntegerOf<uint32_t>(json), &R::SetUInt32, &R::AddUInt32, kWhole);
    case Field::CPPTYPE_INT64:
      return store(IntegerOf<int64_t>(json), &R::SetInt64, &R::AddInt64, kWhole);
    case Field::CPPTYPE_UINT64:
      return store(IntegerOf<uint64_t>(json), &R::SetUInt64, &R::AddUInt64, kWhole);
    case Field::CPPTYPE_DOUBLE:
      return store(json.IsNumber() ? std::optional(json.GetDouble()) : std::nullopt, &R::SetDouble,
                   &R::AddDouble, "a number");
    case Field::CPPTYPE_FLOAT:
      return store(json.IsNumber() ? std::optional(json.GetFloat()) : std::nullopt, &R::SetFloat,
                   &R::AddFloat, "a number");
    case Field::CPPTYPE_BOOL:
      return store(json.IsBool() ? std::optional(json.GetBool()) : std::nullopt, &R::SetBool,
                   &R::AddBool, "true or false");
    case Field::CPPTYPE_ENUM: {
      const pb::EnumDescriptor& type = *field->enum_type();
      const auto* named = json.IsString() ? type.FindValueByName(json.GetString()) : nullptr;
      return store(named != nullptr ? named->number() : IntegerOf<int>(json), &R::SetEnumValue,
                   &R::AddEnumValue,
                   "a name such as " + type.value(type.value_count() - 1)->name());
    }
    case Field::CPPTYPE_STRING: {
      const bool is_bytes = field->type() == Field::TYPE_BYTES;
      std::optional<std::string> text;
      if (IsText(json)) text = std::string(TextOf(json));
      if (text.has_value() && is_bytes && !absl::Base64Unescape(TextOf(json), &*text) &&
          !absl::WebSafeBase64Unescape(TextOf(json), &*text)) {
        text.reset();
      }
      return store(std::move(text), &R::SetString, &R::AddString, is_bytes ? "base64" : "a string");
    }
    case Field::CPPTYPE_MESSAGE:
      break;
  }
  pb::Message* part = field->is_repeated() ? reflection.AddMessage(&message, field)
                                           : reflection.MutableMessage(&message, field);
  return ReadJsonMessage(json, *part, depth + 1);
}

absl::Status ReadJsonField(const Json& json, pb::Message& message, const Field* field, int depth) {
  const pb::Reflection& reflection = *message.GetReflection();
  if (field->is_map()) {
    if (!json.IsObject()) return Expected("an object");
    for (const auto& [key, value] : json.GetObject()) {
      pb::Message& entry = *reflection.AddMessage(&message, field);
      absl::Status read = ReadJsonItem(key, entry, field->message_type()->map_key(), depth);
      read.Update(ReadJsonItem(value, entry, field->message_type()->map_value(), depth));
      if (!read.ok()) return Within(absl::StrCat("[", Quote(TextOf(key)), "]"), read);
    }
  } else if (field->is_repeated()) {
    if (!json.IsArray()) return Expected("an array");
    for (rapidjson::SizeType index = 0; index < json.Size(); ++index) {
      const absl::Status read = ReadJsonItem(json[index], message, field, depth);
      if (!read.ok()) return Within(absl::StrCat("[", index, "]"), read);
    }
  } else {
    const pb::OneofDescriptor* choice = field->real_containing_oneof();
    if (choice != nullptr && reflection.HasOneof(message, choice)) {
      const Field& other = *reflection.GetOneofFieldDescriptor(message, choice);
      return Expected(absl::StrCat("either this or ", other.json_name()));
    }
    return ReadJsonItem(json, message, field, depth);
  }
  return absl::OkStatus();
}

absl::Status UnknownField(const pb::Descriptor& type, absl::string_view name) {
  std::vector<std::string> names;
  names.reserve(type.field_count());
  for (int index = 0; index < type.field_count(); ++index)
    names.push_back(type.field(index)->json_name());
  return absl::InvalidArgumentError(
      absl::StrCat(": there is no field ", Quote(name), DidYouMean(name, names)));
}

absl::Status ReadJsonMessage(const Json& json, pb::Message& message, int depth) {
  const pb::Descriptor& type = *message.GetDescriptor();
  switch (type.well_known_type()) {
    case pb::Descriptor::WELLKNOWNTYPE_STRUCT:
      return ReadJsonStruct(json, static_cast<pb::Struct&>(message), 0);
    case pb::Descriptor::WELLKNOWNTYPE_VALUE:
      return ReadJsonValue(json, static_cast<pb::Value&>(message), 0);
    case pb::Descriptor::WELLKNOWNTYPE_DURATION:
      return ReadJsonDuration(json, static_cast<pb::Duration&>(message));
    case pb::Descriptor::WELLKNOWNTYPE_TIMESTAMP:
      return json.IsString() && pb::util::TimeUtil::FromString(
                                    json.GetString(), static_cast<pb::Timestamp*>(&message))
                 ? absl::OkStatus()
                 : Expected(R"(a time, such as "2027-01-31T12:00:00Z")");
    default:
      break;
  }
  if (!json.IsObject() || depth > kDeepestJson) return Expected("an object");
  for (const auto& [key, member] : json.GetObject()) {
    const std::string name(TextOf(key));
    const Field* field = type.FindFieldByCamelcaseName(name);
    if (field == nullptr) field = type.FindFieldByName(name);
    if (field == nullptr) return UnknownField(type, name);
    if (member.IsNull()) continue;
    const absl::Status read = ReadJsonField(member, message, field, depth);
    if (!read.ok()) return Within("." + name, read);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status JsonToMessage(absl::string_view json, pb::Message& message) {
  absl::ConsumePrefix(&json, "\xef\xbb\xbf");
  rapidjson::Document document;
  document.Parse<rapidjson::kParseIterativeFlag | rapidjson::kParseFullPrecisionFlag>(json.data(),
                                                                                      json.size());
  if (document.HasParseError()) {
    return absl::InvalidArgumentError(
        absl::StrCat("the request is not JSON, at byte ", document.GetErrorOffset(), ": ",
                     rapidjson::GetParseError_En(document.GetParseError())));
  }
  const absl::Status read = ReadJsonMessage(document, message, 0);
  return read.ok() ? read : Within(message.GetDescriptor()->name(), read);
}

}  // namespace statehive
