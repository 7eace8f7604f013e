// The database's record of which node has which shards, and each change that a node makes to it.
//
// A Roster is a plain copy, with no locking.
#ifndef STATEHIVE_SERVER_CLUSTER_ROSTER_H_
#define STATEHIVE_SERVER_CLUSTER_ROSTER_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/btree_map.h"
#include "engine/time/clock.h"
#include "server/cluster/node_certificate.h"
#include "server/cluster/options.h"
#include "server/hive/options.h"
#include "server/store/postgres/postgres_store.h"

namespace statehive {

struct Roster {
  struct Node {
    int64_t epoch = 0;
    std::string address;
    bool listening = false;
    bool leaving = false;
    bool expired = false;
    std::vector<int> held;
    std::vector<int> served;  // Those that it has finished loading.
    std::string program;
    int capacity = kMaxShards;          // The most shards that it has memory for.
    int64_t lease_end = 0;              // It changes with each renewal.
    std::vector<int64_t> cannot_reach;  // The epochs that it has no link to.
    bool unreachable = false;           // No other node can reach it; see MarkUnreachable.
  };

  int64_t version = 0;
  std::vector<Node> nodes;                    // In order of epoch.
  absl::btree_map<int, std::string> damaged;  // The shards that are set aside, and why.
};

struct ClusterSecrets {
  std::string of_nodes;
  std::string of_clients;  // The token that clients need, unless the nodes are given --tokens.
  NodeCertificate certificate;
};

// Gives an empty database its header. Any number of nodes may do so at once.
absl::StatusOr<ClusterSecrets> PrepareCluster(PostgresStore& store, int shard_count_if_new);

// Runs `repair` on a shard that is set aside, and then lets the nodes load it again.
absl::Status RepairShard(PostgresStore& store, int shard, absl::FunctionRef<absl::Status()> repair);

// Speaks for one epoch of one node. Once that is over, each change is refused. Thread-safe.
class RosterClient {
 public:
  struct Taken {
    std::vector<int> shards;
    int64_t since_version = 0;
  };
  struct Closed {
    int64_t version = 0;  // Of the cluster.
    std::vector<int> definitions;
  };

  RosterClient(PostgresStore& store, Micros lease) : store_(store), lease_(lease) {}

  int64_t epoch() const { return epoch_; }

  absl::StatusOr<bool> HasOtherLiveNodes();
  // Ends this process's last epoch, if it had one, and begins a higher one. ALREADY_EXISTS while
  // another process has a lease at that address, or speaks another protocol.
  absl::Status Join(const ClusterOptions& options, int shard_count);
  // Renews the lease; ABORTED once the epoch is over. Only one thread may use this and AwaitChange.
  absl::StatusOr<Roster> Renew(absl::Span<const int64_t> cannot_reach);
  void AwaitChange(Micros timeout);

  absl::Status EvictExpired();
  // Takes the first `most` of `wanted` that are still free.
  absl::StatusOr<Taken> Take(absl::Span<const int> wanted, int most);
  absl::Status MarkServed();
  absl::Status Release(absl::Span<const int> shards);
  absl::Status SetAside(int shard, const std::string& damage);
  absl::Status SetCapacity(int shards);
  absl::Status MarkListening();
  absl::Status MarkLeaving();
  absl::Status Leave();

  absl::StatusOr<Closed> ReadClosed();
  // Gives the cluster's new version.
  absl::StatusOr<int64_t> SetClosed(absl::Span<const int> definitions);
  absl::Status MarkSeen(int64_t version);
  absl::StatusOr<bool> HaveAllSeen(int64_t version);

 private:
  PostgresStore::LeaseTime LeaseEndFromNow() const;

  PostgresStore& store_;
  const Micros lease_;
  int64_t epoch_ = 0;
  PostgresConnection listener_{store_.address()};
  bool listening_ = false;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_CLUSTER_ROSTER_H_
