// Serves another node's requests: the receiving end of a PeerLink. Thread-safe.
#ifndef STATEHIVE_SERVER_CLUSTER_PEER_SERVICE_H_
#define STATEHIVE_SERVER_CLUSTER_PEER_SERVICE_H_

#include <string>

#include "absl/functional/function_ref.h"
#include "server/hive/hive.h"

namespace statehive {

// Returns once the other node has hung up. `read` and `write` block, and give false after that.
// The node that took a client's call has checked its role, and forwards only what that allows.
absl::Status ServePeer(Hive& hive, absl::FunctionRef<bool(std::string&)> read,
                       absl::FunctionRef<bool(std::string&&)> write);

// FAILED_PRECONDITION unless this program compiles a stored definition to the same layout.
absl::Status CheckStoredDefinition(absl::string_view stored, const NodeRegistry& nodes);

}  // namespace statehive

#endif  // STATEHIVE_SERVER_CLUSTER_PEER_SERVICE_H_
