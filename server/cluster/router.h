// Keeps a link to each other node, and tells the dispatcher where each shard's commands go.
//
// Thread-safe.
#ifndef STATEHIVE_SERVER_CLUSTER_ROUTER_H_
#define STATEHIVE_SERVER_CLUSTER_ROUTER_H_

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "absl/container/btree_map.h"
#include "server/cluster/options.h"
#include "server/cluster/peer_link.h"
#include "server/cluster/roster.h"
#include "server/hive/cluster.h"

namespace statehive {

// A call waits for a shard through a lease, and then for this long while it is loaded.
inline constexpr Micros kLoadingTimeout = 3 * kSecond;

class Router {
 public:
  // `host` and `options` must outlive the router.
  Router(ShardHost& host, const ClusterOptions& options) : host_(host), options_(options) {}

  // Reopens broken links, and sets the routes. Only one thread at a time may call Update or Close.
  void Update(const Roster& roster, int64_t own_epoch);
  void Close();

  // The epochs of the nodes whose links have been down for a while.
  std::vector<int64_t> CannotReach() const;
  absl::btree_map<int64_t, std::shared_ptr<PeerLink>> links() const;  // By epoch.

 private:
  struct Neighbor {
    std::shared_ptr<PeerLink> link;
    bool has_broken = false;           // And no link has come up since.
    Micros unreachable_from = kNever;  // When it counts as unreachable, unless a link comes up.
    std::optional<int64_t> lease_end_then;  // Its lease's end as of `unreachable_from`.
    Micros quiet_until = 0;                 // No failure is logged before this.
  };

  void Relink(const Roster::Node& node, Neighbor& neighbor);
  // Null when commands for the node's shards are to wait.
  static std::shared_ptr<Peer> WayTo(const Roster::Node& node, const Neighbor& neighbor);
  void SetCutOff(bool cut_off);

  ShardHost& host_;
  const ClusterOptions& options_;
  bool cut_off_ = false;
  std::vector<std::shared_ptr<PeerLink>> to_close_;
  mutable std::mutex mutex_;                      // Guards `neighbors_`.
  absl::btree_map<int64_t, Neighbor> neighbors_;  // By epoch.
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_CLUSTER_ROUTER_H_
