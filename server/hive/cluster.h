// What a hive and its cluster need of each other. server/cluster implements Cluster for nodes that
// share a database; a server on its own is a SingleServer.
//
// Both interfaces are thread-safe.
#ifndef STATEHIVE_SERVER_HIVE_CLUSTER_H_
#define STATEHIVE_SERVER_HIVE_CLUSTER_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/records/catalog.h"
#include "server/dispatch/routes.h"
#include "server/hive/options.h"
#include "server/store/store.h"

namespace statehive {

// The hive, as its cluster sees it.
class ShardHost {
 public:
  virtual ~ShardHost() = default;

  virtual const HiveOptions& options() const = 0;
  virtual const Routes& local_routes() const = 0;
  virtual int64_t instance_count() const = 0;
  virtual uint64_t resident_bytes() const = 0;
  // The cluster keeps it up to date with what any node stores.
  virtual Catalog& shared_catalog() = 0;
  virtual DefinitionCache NewDefinitionCache() const = 0;

  // Not OK once the hive has failed or stopped.
  virtual absl::Status status() const = 0;
  // Ends the hive, as a failed write would.
  virtual void Fail(const absl::Status& failure) = 0;

  // Loads and serves shards that the cluster gave this node at `since_version` of the routes. After
  // DATA_LOSS or RESOURCE_EXHAUSTED it has none of them, and keeps serving its other shards.
  virtual absl::Status TakeShards(absl::Span<const int> shards, int64_t since_version) = 0;
  // Stops serving the shards, and waits for their checkpoints so that another node loads them fast.
  virtual absl::Status GiveUpShards(absl::Span<const int> shards) = 0;
  // Calls wait up to `shard_timeout` for a shard that no node serves.
  virtual void SetRoutes(std::shared_ptr<const Routes> routes, Micros shard_timeout) = 0;
};

struct CatalogChange {
  std::vector<DefinitionPtr> definitions;  // New, retired or forgotten.
  std::vector<Blob> blobs;                 // Those definitions, and whatever is stored with them.
  std::vector<Rollout> rollouts;           // Those that change.
};

class Cluster {
 public:
  virtual ~Cluster() = default;

  // Loads the catalog and joins. From then on it gives the host shards, and takes them away.
  virtual absl::Status Join() = 0;
  // Hands the shards over, unless the host has failed, and ends its threads.
  virtual void Leave() = 0;

  // How many shards no node could load.
  virtual int CountDamagedShards() const = 0;

  // Brings the catalog up to date, and returns the cluster's version that it reflects.
  virtual absl::StatusOr<int64_t> SyncCatalog() = 0;
  // Returns once every node's catalog has the change. ABORTED if the cluster has gone past
  // `version_seen`.
  virtual absl::Status StoreDefinitions(int64_t version_seen, const CatalogChange& change) = 0;
  // Returns once no node creates instances of these definitions. They open again if this node dies.
  virtual absl::Status SetClosedDefinitions(const std::vector<int>& ids) = 0;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_HIVE_CLUSTER_H_
