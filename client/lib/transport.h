// Makes single attempts at calls and streams, with no retries. It takes method names and plain
// messages, so that its users need not include gRPC. Internal to the library.

#ifndef STATEHIVE_CLIENT_LIB_TRANSPORT_H_
#define STATEHIVE_CLIENT_LIB_TRANSPORT_H_

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "client/lib/cancellation.h"
#include "client/lib/connection.h"
#include "google/protobuf/message_lite.h"

namespace statehive::client {

using Message = google::protobuf::MessageLite;

// A serialized request. Shared, so that it can be sent, and kept for a resend, without a copy.
using Payload = std::shared_ptr<const std::string>;
Payload Serialize(const Message& message);

// The gRPC path of a method of StateHiveService.
std::string MethodPath(absl::string_view method);

absl::Status AttemptCall(Connection& connection, const Cancellation& cancellation,
                         const std::string& path, const Message& request, Message& response,
                         absl::Time deadline);

// One streaming call, driven by one thread. Destroying it cancels the call.
class Stream {
 public:
  // What follows a write. With kMoreAtOnce, it may share a packet with the next.
  enum class Then : uint8_t { kMore, kMoreAtOnce, kEnd };

  Stream(Connection& connection, const std::string& path, const Cancellation& cancellation);
  ~Stream();

  // Waits until the request is on its way. It collects responses meanwhile, because a server that
  // cannot send stops receiving. Read() reports any failure, after the responses that preceded it.
  void Write(Payload request, absl::Time deadline, Then then);

  // Waits for the next response. Returns false at the stream's successful end.
  absl::StatusOr<bool> Read(Message& response, absl::Time deadline);

  // Whether Read() has a response or a failure to return without waiting for the server.
  bool readable() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace statehive::client

#endif  // STATEHIVE_CLIENT_LIB_TRANSPORT_H_
