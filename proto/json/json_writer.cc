#include "proto/json/json_writer.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/civil_time.h"
#include "google/protobuf/descriptor.h"
#include "google/protobuf/duration.pb.h"
#include "google/protobuf/message.h"
#include "google/protobuf/struct.pb.h"
#include "google/protobuf/timestamp.pb.h"

namespace statehive {
namespace {

namespace pb = google::protobuf;

class JsonWriter {
 public:
  std::string Take() && { return std::move(out_); }

  void Write(const pb::Message& message) {
    switch (message.GetDescriptor()->well_known_type()) {
      case pb::Descriptor::WELLKNOWNTYPE_STRUCT:
        return WriteStruct(static_cast<const pb::Struct&>(message));
      case pb::Descriptor::WELLKNOWNTYPE_VALUE:
        return WriteValue(static_cast<const pb::Value&>(message));
      case pb::Descriptor::WELLKNOWNTYPE_TIMESTAMP:
        return WriteTime(static_cast<const pb::Timestamp&>(message));
      case pb::Descriptor::WELLKNOWNTYPE_DURATION:
        return WriteDuration(static_cast<const pb::Duration&>(message));
      default:
        return WriteFields(message);
    }
  }

 private:
  static constexpr int kSingular = -1;

  // Each item is followed by a comma, and this replaces the last.
  void Close(char bracket) {
    if (out_.back() == ',') out_.pop_back();
    out_ += bracket;
  }

  void WriteFields(const pb::Message& message) {
    std::vector<const pb::FieldDescriptor*> fields;
    message.GetReflection()->ListFields(message, &fields);
    out_ += '{';
    for (const pb::FieldDescriptor* field : fields) {
      absl::StrAppend(&out_, "\"", field->json_name(), "\":");
      if (field->is_map()) {
        WriteMap(message, field);
      } else if (field->is_repeated()) {
        out_ += '[';
        for (int index = 0; index < message.GetReflection()->FieldSize(message, field); ++index) {
          WriteItem(message, field, index);
          out_ += ',';
        }
        Close(']');
      } else {
        WriteItem(message, field, kSingular);
      }
      out_ += ',';
    }
    Close('}');
  }

  void WriteMap(const pb::Message& message, const pb::FieldDescriptor* field) {
    const pb::Reflection& reflection = *message.GetReflection();
    std::vector<std::pair<std::string, const pb::Message*>> entries;
    for (int index = 0; index < reflection.FieldSize(message, field); ++index) {
      const pb::Message& entry = reflection.GetRepeatedMessage(message, field, index);
      JsonWriter key;
      key.WriteItem(entry, field->message_type()->map_key(), kSingular);
      const bool is_text = key.out_.starts_with('"');
      entries.emplace_back(is_text ? key.out_ : absl::StrCat("\"", key.out_, "\""), &entry);
    }
    std::ranges::sort(entries);
    out_ += '{';
    for (const auto& [key, entry] : entries) {
      absl::StrAppend(&out_, key, ":");
      WriteItem(*entry, field->message_type()->map_value(), kSingular);
      out_ += ',';
    }
    Close('}');
  }

  void WriteItem(const pb::Message& message, const pb::FieldDescriptor* field, int index) {
    using Field = pb::FieldDescriptor;
    using R = pb::Reflection;
    const R& reflection = *message.GetReflection();
    const auto get = [&](auto singular, auto repeated) {
      return index == kSingular ? (reflection.*singular)(message, field)
                                : (reflection.*repeated)(message, field, index);
    };
    switch (field->cpp_type()) {
      case Field::CPPTYPE_INT32:
        return absl::StrAppend(&out_, get(&R::GetInt32, &R::GetRepeatedInt32));
      case Field::CPPTYPE_UINT32:
        return absl::StrAppend(&out_, get(&R::GetUInt32, &R::GetRepeatedUInt32));
      case Field::CPPTYPE_INT64:
        return absl::StrAppend(&out_, "\"", get(&R::GetInt64, &R::GetRepeatedInt64), "\"");
      case Field::CPPTYPE_UINT64:
        return absl::StrAppend(&out_, "\"", get(&R::GetUInt64, &R::GetRepeatedUInt64), "\"");
      case Field::CPPTYPE_DOUBLE:
        return WriteNumber(get(&R::GetDouble, &R::GetRepeatedDouble));
      case Field::CPPTYPE_FLOAT:
        return WriteNumber(get(&R::GetFloat, &R::GetRepeatedFloat));
      case Field::CPPTYPE_BOOL:
        return absl::StrAppend(&out_, get(&R::GetBool, &R::GetRepeatedBool) ? "true" : "false");
      case Field::CPPTYPE_ENUM:
        return WriteEnum(*field->enum_type(), get(&R::GetEnumValue, &R::GetRepeatedEnumValue));
      case Field::CPPTYPE_STRING: {
        const std::string text = get(&R::GetString, &R::GetRepeatedString);
        return WriteString(field->type() == Field::TYPE_BYTES ? absl::Base64Escape(text) : text);
      }
      case Field::CPPTYPE_MESSAGE:
        return Write(index == kSingular ? reflection.GetMessage(message, field)
                                        : reflection.GetRepeatedMessage(message, field, index));
    }
  }

  void WriteEnum(const pb::EnumDescriptor& type, int number) {
    const pb::EnumValueDescriptor* known = type.FindValueByNumber(number);
    known != nullptr ? WriteString(known->name()) : absl::StrAppend(&out_, number);
  }

  void WriteStruct(const pb::Struct& object) {
    std::vector<std::pair<absl::string_view, const pb::Value*>> members;
    for (const auto& [key, value] : object.fields()) members.emplace_back(key, &value);
    std::ranges::sort(members);
    out_ += '{';
    for (const auto& [key, value] : members) {
      WriteString(key);
      out_ += ':';
      WriteValue(*value);
      out_ += ',';
    }
    Close('}');
  }

  void WriteValue(const pb::Value& value) {
    if (value.has_number_value()) return WriteNumber(value.number_value());
    if (value.has_string_value()) return WriteString(value.string_value());
    if (value.has_struct_value()) return WriteStruct(value.struct_value());
    if (!value.has_list_value()) {
      out_ += !value.has_bool_value() ? "null" : value.bool_value() ? "true" : "false";
      return;
    }
    out_ += '[';
    for (const pb::Value& item : value.list_value().values()) {
      WriteValue(item);
      out_ += ',';
    }
    Close(']');
  }

  void WriteNumber(double number) {
    if (std::isnan(number)) return WriteString("NaN");
    if (std::isinf(number)) return WriteString(number > 0 ? "Infinity" : "-Infinity");
    // Left to itself, to_chars would write 100000 as 1e+05.
    const bool is_whole = std::abs(number) < 1e15 && number == std::trunc(number);
    if (is_whole) return absl::StrAppend(&out_, static_cast<int64_t>(number));
    char digits[32];
    out_.append(digits, std::to_chars(digits, std::end(digits), number).ptr);
  }

  void WriteString(absl::string_view text) {
    out_ += '"';
    for (const char c : text) {
      if (c == '"' || c == '\\') out_ += '\\';
      if (c == '\n') {
        out_ += "\\n";
      } else if (static_cast<uint8_t>(c) < ' ' || c == '\x7f') {
        absl::StrAppendFormat(&out_, "\\u%04x", c);
      } else {
        out_ += c;
      }
    }
    out_ += '"';
  }

  void WriteFraction(int nanos) {
    if (nanos == 0) return;
    absl::StrAppend(&out_, ".", absl::Dec(nanos, absl::kZeroPad9));
    while (out_.ends_with("000")) out_.resize(out_.size() - 3);
  }

  void WriteTime(const pb::Timestamp& time) {
    const absl::CivilSecond at = absl::CivilSecond(1970) + time.seconds();
    const auto two = [](int number) { return absl::Dec(number, absl::kZeroPad2); };
    absl::StrAppend(&out_, "\"", absl::Dec(at.year(), absl::kZeroPad4), "-", two(at.month()), "-",
                    two(at.day()), "T", two(at.hour()), ":", two(at.minute()), ":",
                    two(at.second()));
    WriteFraction(time.nanos());
    out_ += "Z\"";
  }

  void WriteDuration(const pb::Duration& span) {
    const bool is_negative = span.seconds() < 0 || span.nanos() < 0;
    absl::StrAppend(&out_, is_negative ? "\"-" : "\"", std::abs(span.seconds()));
    WriteFraction(std::abs(span.nanos()));
    out_ += "s\"";
  }

  std::string out_;
};

}  // namespace

std::string MessageToJson(const pb::Message& message) {
  JsonWriter writer;
  writer.Write(message);
  return std::move(writer).Take();
}

}  // namespace statehive
