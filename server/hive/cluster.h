// What a hive on a shared store needs of the other nodes. server/cluster implements it.
//
// Thread-safe.
#ifndef STATEHIVE_SERVER_HIVE_CLUSTER_H_
#define STATEHIVE_SERVER_HIVE_CLUSTER_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "server/store/store.h"

namespace statehive {

class Cluster {
 public:
  virtual ~Cluster() = default;

  // Loads the catalog and joins. From then on it gives the hive shards, and takes them away.
  virtual absl::Status Join() = 0;
  // Hands the shards over, unless the hive has failed, and ends its threads.
  virtual void Leave() = 0;

  // How many shards no node could load.
  virtual int CountDamagedShards() const = 0;

  // Brings the catalog up to date, and gives the version of the cluster that it is then at.
  virtual absl::StatusOr<int64_t> SyncCatalog() = 0;
  // These return once the catalog of every node has the change. The first is ABORTED if the
  // cluster has gone past `version_seen`. What the second closes opens again if this node dies.
  virtual absl::Status StoreDefinitions(int64_t version_seen, absl::Span<const Blob> blobs) = 0;
  virtual absl::Status SetClosedDefinitions(const std::vector<int>& ids) = 0;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_HIVE_CLUSTER_H_
