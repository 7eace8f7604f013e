// Decides who may call a server, so that none is left open to a network by default.
//
// Not thread-safe: call it once, at startup.
#ifndef STATEHIVE_SERVER_APP_DEFAULT_ACCESS_H_
#define STATEHIVE_SERVER_APP_DEFAULT_ACCESS_H_

#include "absl/status/statusor.h"
#include "server/app/flags.h"

namespace statehive {

// Uses the configured tokens if there are any. Otherwise the server is open on loopback or with
// --allow-anonymous, and anywhere else requires the token in its own file, which it makes the first
// time. The nodes of a cluster all use `cluster_token` as that token. The result is empty for a
// server that is open.
absl::StatusOr<SecretFile> ChooseTokenFile(const ServerFlags& flags,
                                           const std::string& cluster_token);

}  // namespace statehive

#endif  // STATEHIVE_SERVER_APP_DEFAULT_ACCESS_H_
