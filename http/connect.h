// The Connect protocol (connectrpc.com/docs/protocol): how a call's messages and errors look in
// HTTP. Beyond that protocol, a stream that is asked for as plain JSON gives one message on each
// line.
#ifndef STATEHIVE_HTTP_CONNECT_H_
#define STATEHIVE_HTTP_CONNECT_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "http/http_server.h"

namespace google::protobuf {
class Descriptor;
}

namespace statehive {

inline constexpr char kJsonContentType[] = "application/json";

// The answer to a call that has one message, or that fails before it has begun.
HttpResponse ConnectError(const absl::Status& error);

// One call's choice of JSON or binary, and of how its messages are kept apart.
class ConnectEncoding {
 public:
  // Nothing if such a call cannot have this Content-Type.
  static std::optional<ConnectEncoding> For(absl::string_view content_type, bool is_stream);

  // Whether errors go at the end of the stream, even those that come before any message.
  bool has_envelopes() const { return has_envelopes_; }
  const char* response_type() const;

  // From a request's body to its message, in protobuf's encoding.
  absl::StatusOr<std::string> Decode(absl::string_view body,
                                     const google::protobuf::Descriptor& type) const;
  // From a message in protobuf's encoding to its part of the answer's body.
  absl::StatusOr<std::string> Encode(std::string message,
                                     const google::protobuf::Descriptor& type) const;
  // The last part of a stream's body.
  std::string EncodeEnd(const absl::Status& status, bool is_overload) const;

 private:
  bool is_json_ = false;
  bool is_stream_ = false;
  bool has_envelopes_ = false;
};

}  // namespace statehive

#endif  // STATEHIVE_HTTP_CONNECT_H_
