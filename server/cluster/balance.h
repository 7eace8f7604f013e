// Which shards a node should take or give up. Each node works this out for itself from the roster,
// and all reach the same answer. These functions keep no state.
#ifndef STATEHIVE_SERVER_CLUSTER_BALANCE_H_
#define STATEHIVE_SERVER_CLUSTER_BALANCE_H_

#include <vector>

#include "absl/functional/function_ref.h"
#include "server/cluster/roster.h"

namespace statehive {

// Marks each node that all the others report they cannot reach. If nodes are cut off from each
// other, the oldest stays unmarked, so one is always left to serve.
void MarkUnreachable(Roster& roster);
// The nodes that should hold shards: listening, reachable, not leaving and not expired.
std::vector<const Roster::Node*> StayingNodes(const Roster& roster);
// How many of `shard_count` the staying nodes have memory for.
int TotalCapacity(const Roster& roster, int shard_count);
// 0 for a node that is not staying. Shares add up to the total capacity, and differ by at most one
// among the nodes that could take more.
int ShareOf(const Roster& roster, int64_t epoch, int shard_count);

struct Balance {
  // Both in the order that keeps the node's worker threads most evenly loaded.
  std::vector<int> free_shards;
  std::vector<int> spare_shards;
};
Balance OrderShards(const Roster& roster, const std::vector<int>& held, int shard_count,
                    absl::FunctionRef<int(int shard)> worker_of);

}  // namespace statehive

#endif  // STATEHIVE_SERVER_CLUSTER_BALANCE_H_
