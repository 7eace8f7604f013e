#include "proto/mapping/values.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/strings/str_cat.h"

namespace statehive {
namespace {

namespace pb = google::protobuf;

Value ReadStruct(const WireMessage& data, int depth_left);

bool HasDepth(const WireMessage& container, int depth_left) {
  if (depth_left > 0) return true;
  container.reading().Refuse(
      absl::StrCat("a value is nested deeper than the limit of ", kMaxValueDepth));
  return false;
}

Value ReadValue(const WireMessage& value, int depth_left) {
  static constexpr OneOf kKind(
      {pb::Value::kNullValue, pb::Value::kBoolValue}, {pb::Value::kNumberValue},
      {pb::Value::kStringValue, pb::Value::kStructValue, pb::Value::kListValue});
  const int kind = value.Which(kKind);
  const auto container = [&] { return value.Member(kind, kKind); };
  switch (kind) {
    case pb::Value::kNumberValue:
      return Value::Number(value.Double(pb::Value::kNumberValue));
    case pb::Value::kStringValue:
      return Value::String(value.Text(pb::Value::kStringValue));
    case pb::Value::kBoolValue:
      return Value::Bool(value.Bool(pb::Value::kBoolValue));
    case pb::Value::kStructValue:
      return ReadStruct(container(), depth_left);
    case pb::Value::kListValue: {
      if (!HasDepth(value, depth_left)) return {};
      std::vector<Value> items;
      container().ForEach(pb::ListValue::kValuesFieldNumber, [&](absl::string_view item) {
        items.push_back(ReadValue({item, value.reading()}, depth_left - 1));
        return items.size() <= kMaxValueBytes;
      });
      return Value::Array(std::move(items));
    }
    default:
      return Value::Null();
  }
}

Value ReadStruct(const WireMessage& data, int depth_left) {
  if (!HasDepth(data, depth_left)) return {};
  using Field = std::pair<std::pair<absl::string_view, size_t>,
                          Value>;  // Of two with one key, the last wins.
  absl::InlinedVector<Field, 8> fields;
  data.ForEach(pb::Struct::kFieldsFieldNumber, [&](absl::string_view bytes) {
    const WireMessage entry(bytes, data.reading());
    fields.emplace_back(std::pair(entry.Text(WireWriter::kMapKey), fields.size()),
                        ReadValue(entry.Message(WireWriter::kMapValue), depth_left - 1));
    return true;
  });
  std::ranges::sort(fields, {}, &Field::first);
  Value object = Value::Object();
  for (Field& field : fields) object.Set(field.first.first, std::move(field.second));
  return object;
}

Value ReadWithinLimits(const WireMessage& data, int max_depth) {
  Value value = ReadStruct(data, max_depth);
  if (value.byte_size() > kMaxValueBytes) {
    data.reading().Refuse(
        absl::StrCat("a value is larger than the limit of ", kMaxValueBytes, " bytes"));
  }
  return data.reading().error.ok() ? std::move(value) : Value();
}

void WriteValue(int field, const Value& value, WireWriter& out) {
  out.Message(field, [&] {
    if (value.is_number()) {
      out.AddDouble(pb::Value::kNumberValue, value.number());
    } else if (value.is_bool()) {
      out.AddNumber(pb::Value::kBoolValue, value.boolean() ? 1 : 0);
    } else if (value.is_string()) {
      out.AddText(pb::Value::kStringValue, value.string());
    } else if (value.is_object()) {
      WriteStruct(pb::Value::kStructValue, value, out);
    } else if (value.is_array()) {
      out.Message(pb::Value::kListValue, [&] {
        for (const Value& item : value.items())
          WriteValue(pb::ListValue::kValuesFieldNumber, item, out);
      });
    } else {
      out.AddNumber(pb::Value::kNullValue, pb::NULL_VALUE);
    }
  });
}

}  // namespace

Value ReadData(const WireMessage& data) { return ReadWithinLimits(data, kMaxValueDepth); }

Value ReadVariables(const WireMessage& variables) {
  return ReadWithinLimits(variables, kMaxValueDepth + 1);
}

absl::StatusOr<Value> ToVariables(const pb::Struct& variables) {
  const std::string bytes = variables.SerializeAsString();
  std::forward_list<std::string> joined;
  WireReading reading{.joined = joined};
  Value value = ReadVariables({bytes, reading});
  if (!reading.error.ok()) return reading.error;
  return value;
}

absl::StatusOr<Micros> ToMicros(int64_t seconds, int32_t nanos) {
  if (seconds < 0 || nanos < 0 || seconds > kMaxDuration / kSecond) {
    return absl::InvalidArgumentError("a duration is from 0 to 100 years");
  }
  return seconds * kSecond + (Micros{nanos} + 500) / 1000;
}

void WriteMember(absl::string_view key, const Value& value, WireWriter& out) {
  out.MapEntry(pb::Struct::kFieldsFieldNumber, key,
               [&] { WriteValue(WireWriter::kMapValue, value, out); });
}

void WriteMembers(const Value& object, WireWriter& out) {
  for (const Value::Member& member : object.members()) {
    if (!member.value.is_undefined()) WriteMember(member.key.string(), member.value, out);
  }
}

void WriteStruct(int field, const Value& object, WireWriter& out) {
  if (object.is_object()) out.Message(field, [&] { WriteMembers(object, out); });
}

void WriteTime(int field, Micros time, WireWriter& out) {
  out.Message(field, [&] {
    out.Number(pb::Timestamp::kSecondsFieldNumber, time / kSecond);
    out.Number(pb::Timestamp::kNanosFieldNumber, time % kSecond * 1000);
  });
}

void FillTime(Micros time, pb::Timestamp& out) {
  out.set_seconds(time / kSecond);
  out.set_nanos(static_cast<int32_t>(time % kSecond * 1000));
}

}  // namespace statehive
