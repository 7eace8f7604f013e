// Helpers for the gRPC calls of all the services. They keep no state.
#ifndef STATEHIVE_SERVER_RPC_GRPC_CALL_H_
#define STATEHIVE_SERVER_RPC_GRPC_CALL_H_

#include <grpcpp/server_context.h>

#include <algorithm>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "engine/world/command.h"

namespace statehive {

// Converts `status` for the end of a call, and marks an overload in the trailing metadata.
inline grpc::Status ToGrpc(const absl::Status& status, grpc::ServerContext& context) {
  if (status.ok()) return grpc::Status::OK;
  if (IsOverload(status)) context.AddTrailingMetadata("statehive-overloaded", "1");
  // Escaping can triple the message, and clients turn metadata over 8 KB into another error.
  constexpr size_t kMaxMessageBytes = 2500;
  const absl::string_view message = status.message();
  size_t size = std::min(message.size(), kMaxMessageBytes);
  while (size < message.size() && (message[size] & 0xc0) == 0x80) --size;
  return {static_cast<grpc::StatusCode>(status.code()), std::string(message.substr(0, size))};
}

// The call's W3C traceparent. One that is malformed is ignored, as that standard asks.
inline Value TraceOf(const grpc::ServerContext& context) {
  constexpr absl::string_view kForm = "00-00000000000000000000000000000000-0000000000000000-00";
  const auto& headers = context.client_metadata();
  const auto found = headers.find("traceparent");
  if (found == headers.end()) return {};
  const absl::string_view text(found->second.data(), found->second.size());
  const auto fits = [](char letter, char form) {
    return form == '-' ? letter == '-'
                       : absl::ascii_isxdigit(letter) && !absl::ascii_isupper(letter);
  };
  const bool is_sound =
      std::ranges::equal(text.substr(0, kForm.size()), kForm, fits) && text.substr(0, 2) != "ff" &&
      text.substr(3, 32) != kForm.substr(3, 32) && text.substr(36, 16) != kForm.substr(36, 16) &&
      (text.size() == kForm.size() || (text.substr(0, 2) != "00" && text[kForm.size()] == '-'));
  return is_sound ? Value::String(text.substr(0, kForm.size())) : Value();
}

inline absl::string_view AuthorizationOf(const grpc::ServerContext& context) {
  const auto& headers = context.client_metadata();
  const auto found = headers.find("authorization");
  return found == headers.end() ? ""
                                : absl::string_view(found->second.data(), found->second.size());
}

}  // namespace statehive

#endif  // STATEHIVE_SERVER_RPC_GRPC_CALL_H_
