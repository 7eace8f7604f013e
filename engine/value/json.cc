#include "engine/value/json.h"

#include <cmath>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "engine/base/text.h"
#include "engine/value/conversions.h"
#include "engine/value/json_events.h"

namespace statehive {
namespace {

// RapidJSON's writer differs from JSON.stringify in its numbers, escapes and indentation.
class JsonPrinter {
 public:
  JsonPrinter(absl::string_view indent, std::string& out) : indent_(indent), out_(out) {}

  void Print(const Value& value, int level) {
    if (value.is_string()) {
      PrintString(value.string());
    } else if (value.is_array()) {
      PrintArray(value, level);
    } else if (value.is_object()) {
      PrintObject(value, level);
    } else if (value.is_bool() || (value.is_number() && std::isfinite(value.number()))) {
      out_ += ToText(value);
    } else {
      out_ += "null";
    }
  }

 private:
  void PrintString(absl::string_view text) {
    static constexpr absl::string_view kEscaped = "\"\\\b\f\n\r\t";
    static constexpr absl::string_view kLetters = "\"\\bfnrt";
    out_ += '"';
    for (const unsigned char byte : text) {
      if (byte >= ' ' && byte != '"' && byte != '\\') {
        out_ += static_cast<char>(byte);
      } else if (const size_t found = kEscaped.find(byte); found != absl::string_view::npos) {
        out_ += {'\\', kLetters[found]};
      } else {
        absl::StrAppendFormat(&out_, "\\u%04x", byte);
      }
    }
    out_ += '"';
  }

  void PrintArray(const Value& array, int level) {
    out_ += '[';
    int count = 0;
    for (const Value& item : array.items()) {
      if (count++ > 0) out_ += ',';
      BreakLine(level + 1);
      Print(item, level + 1);
    }
    if (count > 0) BreakLine(level);
    out_ += ']';
  }

  void PrintObject(const Value& object, int level) {
    out_ += '{';
    int count = 0;
    for (const Value::Member& member : MembersInListingOrder(object)) {
      if (member.value.is_undefined()) continue;
      if (count++ > 0) out_ += ',';
      BreakLine(level + 1);
      PrintString(member.key.string());
      out_ += indent_.empty() ? ":" : ": ";
      Print(member.value, level + 1);
    }
    if (count > 0) BreakLine(level);
    out_ += '}';
  }

  void BreakLine(int level) {
    if (indent_.empty()) return;
    out_ += '\n';
    for (int i = 0; i < level; ++i) absl::StrAppend(&out_, indent_);
  }

  absl::string_view indent_;
  std::string& out_;
};

class JsonValueBuilder : public JsonHandler {
 public:
  absl::Status Handle(const JsonEvent& event) override {
    using enum JsonEvent::Kind;
    switch (event.kind) {
      case kNull:
        return Add(Value::Null());
      case kBool:
        return Add(Value::Bool(event.text == "true"));
      case kNumber:
        return Add(Value::Number(TextToNumber(event.text)));
      case kString:
        return Add(Value::String(event.text));
      case kKey:
        open_.back().key = std::string(event.text);
        return absl::OkStatus();
      case kStartArray:
      case kStartObject:
        open_.push_back({event.kind == kStartArray ? Value::Array() : Value::Object()});
        return CheckValueLimits(open_.size(), 0);
      case kEnd:
        break;
    }
    Value finished = std::move(open_.back().container);
    open_.pop_back();
    return Add(std::move(finished));
  }

  const Value& result() const { return result_; }

 private:
  struct Open {
    Value container;
    std::string key;
  };

  absl::Status Add(Value value) {
    if (open_.empty()) {
      result_ = std::move(value);
      return CheckValueLimits(result_);
    }
    auto& [container, key] = open_.back();
    if (container.is_array()) {
      container.Append(std::move(value));
    } else {
      container.Set(key, std::move(value));
    }
    return CheckValueLimits(container);
  }

  std::vector<Open> open_;
  Value result_;
};

}  // namespace

std::string ToJson(const Value& value) { return ToIndentedJson(value, ""); }

std::string ToIndentedJson(const Value& value, absl::string_view indent) {
  if (value.is_undefined()) return "undefined";
  std::string json;
  JsonPrinter(indent, json).Print(value, 0);
  return json;
}

absl::StatusOr<Value> ParseJson(absl::string_view json) {
  JsonValueBuilder builder;
  const std::optional<JsonError> error = ReadJsonEvents(json, builder);
  if (!error) return builder.result();
  if (absl::IsResourceExhausted(error->status)) return error->status;
  const auto [line, column] = LineCounter(json).At(error->offset);
  return absl::InvalidArgumentError(absl::StrCat("invalid JSON at line ", line, ", column ", column,
                                                 ": ", error->status.message()));
}

}  // namespace statehive
