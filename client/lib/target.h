// Tells from its text whether a gRPC target is on this machine. Internal to the library.
#ifndef STATEHIVE_CLIENT_LIB_TARGET_H_
#define STATEHIVE_CLIENT_LIB_TARGET_H_

#include "absl/strings/string_view.h"

namespace statehive::client {

// Whether `target` is a Unix socket, or has only loopback addresses. A host name other than
// `localhost` might resolve to anything, so it does not count as local.
bool IsLocalTarget(absl::string_view target);

}  // namespace statehive::client

#endif  // STATEHIVE_CLIENT_LIB_TARGET_H_
