#include "http/connect.h"

#include <array>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "google/protobuf/descriptor.h"
#include "google/protobuf/message.h"
#include "google/protobuf/struct.pb.h"
#include "proto/json/json_reader.h"
#include "proto/json/json_writer.h"

namespace statehive {
namespace {

constexpr size_t kEnvelopeBytes = 5;  // Flags, and a big-endian size.
constexpr char kEndOfStreamFlag = 2;

// By gRPC's status code: Connect's name for it, and HTTP's status.
constexpr std::array<std::pair<const char*, int>, 17> kConnectCodes = {{
    {"ok", 200},
    {"canceled", 499},
    {"unknown", 500},
    {"invalid_argument", 400},
    {"deadline_exceeded", 504},
    {"not_found", 404},
    {"already_exists", 409},
    {"permission_denied", 403},
    {"resource_exhausted", 429},
    {"failed_precondition", 400},
    {"aborted", 409},
    {"out_of_range", 400},
    {"unimplemented", 501},
    {"internal", 500},
    {"unavailable", 503},
    {"data_loss", 500},
    {"unauthenticated", 401},
}};

std::string ErrorAsJson(const absl::Status& error) {
  google::protobuf::Value message;
  message.set_string_value(std::string(error.message()));
  return absl::StrCat(R"({"code":")", kConnectCodes.at(static_cast<int>(error.code())).first,
                      R"(","message":)", MessageToJson(message), "}");
}

std::string EnvelopeHead(char flags, size_t size) {
  return {flags, static_cast<char>(size >> 24), static_cast<char>(size >> 16),
          static_cast<char>(size >> 8), static_cast<char>(size)};
}

// An empty message, in memory that most calls do not outgrow.
class ScratchMessage {
 public:
  explicit ScratchMessage(const google::protobuf::Descriptor& type)
      : message_(*google::protobuf::MessageFactory::generated_factory()->GetPrototype(&type)->New(
            &arena_)) {}
  google::protobuf::Message& get() { return message_; }

 private:
  alignas(8) char block_[4096];
  google::protobuf::Arena arena_{block_, sizeof(block_)};
  google::protobuf::Message& message_;
};

}  // namespace

HttpResponse ConnectError(const absl::Status& error) {
  return {kConnectCodes.at(static_cast<int>(error.code())).second,
          {{"Content-Type", kJsonContentType}},
          ErrorAsJson(error)};
}

std::optional<ConnectEncoding> ConnectEncoding::For(absl::string_view content_type,
                                                    bool is_stream) {
  const std::string lower = absl::AsciiStrToLower(content_type.substr(0, content_type.find(';')));
  absl::string_view rest = absl::StripAsciiWhitespace(lower);
  if (!absl::ConsumePrefix(&rest, "application/")) return std::nullopt;
  ConnectEncoding encoding;
  encoding.is_stream_ = is_stream;
  encoding.has_envelopes_ = is_stream && absl::ConsumePrefix(&rest, "connect+");
  encoding.is_json_ = rest == "json";
  if (encoding.is_json_ || (rest == "proto" && is_stream == encoding.has_envelopes_))
    return encoding;
  return std::nullopt;
}

const char* ConnectEncoding::response_type() const {
  if (has_envelopes_) return is_json_ ? "application/connect+json" : "application/connect+proto";
  if (is_stream_) return "application/x-ndjson";
  return is_json_ ? kJsonContentType : "application/proto";
}

absl::StatusOr<std::string> ConnectEncoding::Decode(
    absl::string_view body, const google::protobuf::Descriptor& type) const {
  if (has_envelopes_ &&
      (body.size() < kEnvelopeBytes ||
       !absl::ConsumePrefix(&body, EnvelopeHead(0, body.size() - kEnvelopeBytes)))) {
    return absl::InvalidArgumentError("the body must be one envelope, and not compressed");
  }
  if (!is_json_) return std::string(body);
  ScratchMessage message(type);
  if (absl::Status read = JsonToMessage(body.empty() ? "{}" : body, message.get()); !read.ok())
    return read;
  return message.get().SerializeAsString();
}

absl::StatusOr<std::string> ConnectEncoding::Encode(
    std::string message, const google::protobuf::Descriptor& type) const {
  if (is_json_) {
    ScratchMessage parsed(type);
    if (!parsed.get().ParseFromString(message))
      return absl::InternalError("the answer is not a valid " + type.name());
    message = MessageToJson(parsed.get());
  }
  if (has_envelopes_) return EnvelopeHead(0, message.size()) + message;
  if (is_json_) message += '\n';
  return message;
}

std::string ConnectEncoding::EncodeEnd(const absl::Status& status, bool is_overload) const {
  if (status.ok()) return has_envelopes_ ? EnvelopeHead(kEndOfStreamFlag, 2) + "{}" : "";
  const std::string end =
      absl::StrCat(R"({"error":)", ErrorAsJson(status),
                   is_overload ? R"(,"metadata":{"statehive-overloaded":["1"]}})" : "}");
  return has_envelopes_ ? EnvelopeHead(kEndOfStreamFlag, end.size()) + end : end + "\n";
}

}  // namespace statehive
