// Small helpers for building the API's requests and reading its results.

#ifndef STATEHIVE_CLIENT_LIB_MESSAGES_H_
#define STATEHIVE_CLIENT_LIB_MESSAGES_H_

#include <string>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "statehive/v1/statehive.pb.h"

namespace statehive::client {

// OK if the command was applied. An event that the machine declined is FAILED_PRECONDITION.
absl::Status ToStatus(const v1::Result& result);

// Whether the server was too busy to look at the request, so that it is worth sending again
// shortly. Any other RESOURCE_EXHAUSTED means that the request itself hit a limit.
bool IsOverload(const absl::Status& status);
absl::Status OverloadError(absl::string_view message);

google::protobuf::Duration ToProto(absl::Duration duration);

// 32 random hexadecimal digits, for naming a client or a worker.
std::string RandomId();

}  // namespace statehive::client

#endif  // STATEHIVE_CLIENT_LIB_MESSAGES_H_
