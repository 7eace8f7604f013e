#include "engine/value/json_events.h"

#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "engine/base/text.h"

namespace statehive {
namespace {

class SaxAdapter : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, SaxAdapter> {
 public:
  using Kind = JsonEvent::Kind;
  using Size = rapidjson::SizeType;

  SaxAdapter(absl::string_view json, JsonHandler& handler)
      : json_(json), stream_(json.data(), json.size()), handler_(handler) {}

  std::optional<JsonError> Read() {
    rapidjson::Reader reader;
    const rapidjson::ParseResult result =
        reader.Parse<rapidjson::kParseNumbersAsStringsFlag>(stream_, *this);
    if (error_) return error_;
    if (result.IsError()) {
      // RapidJSON's messages are sentences, and ours are clauses.
      std::string cause(absl::StripSuffix(rapidjson::GetParseError_En(result.Code()), "."));
      cause[0] = absl::ascii_tolower(cause[0]);
      return JsonError{absl::InvalidArgumentError(cause), result.Offset()};
    }
    if (stream_.Tell() == json_.size()) return std::nullopt;
    return JsonError{absl::InvalidArgumentError("a zero byte follows the value"), stream_.Tell()};
  }

  bool Null() { return Forward(Kind::kNull, "null"); }
  bool Bool(bool value) { return Forward(Kind::kBool, value ? "true" : "false"); }
  bool RawNumber(const char* text, Size size, bool) { return Forward(Kind::kNumber, {text, size}); }
  bool String(const char* text, Size size, bool) { return Forward(Kind::kString, {text, size}); }
  bool Key(const char* text, Size size, bool) { return Forward(Kind::kKey, {text, size}); }
  bool StartArray() { return Forward(Kind::kStartArray, ""); }
  bool StartObject() { return Forward(Kind::kStartObject, ""); }
  bool EndArray(Size) { return Forward(Kind::kEnd, ""); }
  bool EndObject(Size) { return Forward(Kind::kEnd, ""); }

 private:
  bool Forward(Kind kind, absl::string_view text) {
    // The stream is already past this token, so find its start by skipping the separators after the
    // previous token.
    size_t offset = last_token_end_;
    while (absl::ascii_isspace(json_[offset]) || json_[offset] == ',' || json_[offset] == ':')
      ++offset;
    last_token_end_ = stream_.Tell();
    // Checked after unescaping, since RapidJSON lets a lone \udc00 through.
    absl::Status status = IsValidUtf8(text)
                              ? handler_.Handle({kind, text, offset})
                              : absl::InvalidArgumentError("a string is not valid UTF-8");
    if (!status.ok()) error_ = JsonError{std::move(status), offset};
    return !error_;
  }

  absl::string_view json_;
  rapidjson::MemoryStream stream_;
  JsonHandler& handler_;
  size_t last_token_end_ = 0;
  std::optional<JsonError> error_;
};

}  // namespace

std::optional<JsonError> ReadJsonEvents(absl::string_view json, JsonHandler& handler) {
  return SaxAdapter(json, handler).Read();
}

}  // namespace statehive
