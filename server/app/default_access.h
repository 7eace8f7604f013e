// Decides who may call a server, so that none is left open to a network by default.
#ifndef STATEHIVE_SERVER_APP_DEFAULT_ACCESS_H_
#define STATEHIVE_SERVER_APP_DEFAULT_ACCESS_H_

#include "absl/status/statusor.h"
#include "server/app/flags.h"
#include "server/rpc/access.h"

namespace statehive {

// The configured tokens if there are any. Otherwise it is open on loopback or when asked to be,
// and anywhere else takes the token in the server's own file, which it makes the first time.
// The nodes of a cluster all use `cluster_token` for that.
absl::StatusOr<Access> ChooseAccess(const ServerFlags& flags, const std::string& cluster_token);

}  // namespace statehive

#endif  // STATEHIVE_SERVER_APP_DEFAULT_ACCESS_H_
