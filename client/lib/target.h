// What can be told of a gRPC target from its text. Internal to the library.
#ifndef STATEHIVE_CLIENT_LIB_TARGET_H_
#define STATEHIVE_CLIENT_LIB_TARGET_H_

#include "absl/strings/string_view.h"

namespace statehive::client {

// Whether it is a Unix socket, or all its addresses are this machine's loopback. Any name but
// `localhost` might resolve to anything, and so is not.
bool IsLocalTarget(absl::string_view target);

}  // namespace statehive::client

#endif  // STATEHIVE_CLIENT_LIB_TARGET_H_
