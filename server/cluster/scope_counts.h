// How the nodes tell each other how many instances they have in the scopes that have a limit.
#ifndef STATEHIVE_SERVER_CLUSTER_SCOPE_COUNTS_H_
#define STATEHIVE_SERVER_CLUSTER_SCOPE_COUNTS_H_

#include <cstdint>
#include <string>

#include "absl/container/btree_map.h"
#include "engine/instances/fences.h"
#include "server/cluster/router.h"

namespace statehive {

// This node's counts. `fences` may be null.
std::string EncodeScopeCounts(Fences* fences);

// Not thread-safe.
class ScopeCounts {
 public:
  // Asks the other nodes, and sets each quota's `elsewhere`. A node that is still in the cluster
  // but does not answer counts as it last did.
  void Refresh(const Router& router, Fences& fences);

 private:
  absl::btree_map<int64_t, std::string> answers_;  // By epoch.
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_CLUSTER_SCOPE_COUNTS_H_
