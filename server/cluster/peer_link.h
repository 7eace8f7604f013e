// One connection to another node. Once broken it stays so, which keeps a later batch from
// overtaking one that was lost; the next routes have a new link.
//
// Thread-safe.
#ifndef STATEHIVE_SERVER_CLUSTER_PEER_LINK_H_
#define STATEHIVE_SERVER_CLUSTER_PEER_LINK_H_

#include <memory>
#include <string>

#include "server/cluster/options.h"
#include "server/hive/cluster.h"

namespace statehive {

class PeerLink : public Peer {
 public:
  // It connects in the background. `host` must last until Close has returned.
  static std::shared_ptr<PeerLink> Open(const std::string& address, const ClusterOptions& options,
                                        const ShardHost& host);

  // Why it is broken, or OK.
  virtual absl::Status status() = 0;
  // Whether the other node has answered, and the link has not broken since.
  virtual bool is_up() = 0;
  // Ends what is under way, and its threads. It must be called, but not from a callback.
  virtual void Close() = 0;
  // These three block. The first gives a serialized GetStatsResponse; `scope` may be null.
  virtual absl::StatusOr<std::string> GetNodeStats(const std::string& definition,
                                                   const AccessScope* scope) = 0;
  // Gives what EncodeScopeCounts gave there.
  virtual absl::StatusOr<std::string> CountScopes() = 0;
  // FAILED_PRECONDITION if the node could not run that stored definition.
  virtual absl::Status CheckDefinition(const std::string& stored) = 0;
  virtual const std::string& address() const = 0;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_CLUSTER_PEER_LINK_H_
