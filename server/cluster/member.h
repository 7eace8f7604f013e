// One epoch of a node in a cluster. It has a thread for each of its jobs, so that none holds up
// another: renewing the lease and the routes, loading definitions, moving shards, and asking the
// others for the counts of scopes.
//
// Any error that leaves it unsure which shards it holds fails the hive, and the next hive joins
// afresh.
//
// Thread-safe, but call Join and Leave from one thread at a time.
#ifndef STATEHIVE_SERVER_CLUSTER_MEMBER_H_
#define STATEHIVE_SERVER_CLUSTER_MEMBER_H_

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "server/cluster/options.h"
#include "server/cluster/roster.h"
#include "server/cluster/router.h"
#include "server/cluster/shard_room.h"
#include "server/hive/cluster.h"

namespace statehive {

class Member final : public Cluster {
 public:
  // All three arguments must outlive the member.
  Member(ShardHost& host, PostgresStore& store, const ClusterOptions& options);

  absl::Status Join() override;
  void Leave() override;
  int CountDamagedShards() const override;
  absl::StatusOr<int64_t> SyncCatalog() override;
  absl::Status StoreDefinitions(int64_t version_seen, const CatalogChange& change) override;
  absl::Status SetClosedDefinitions(const std::vector<int>& ids) override;

  int64_t epoch() const { return client_.epoch(); }
  Roster roster() const;
  const Router& router() const { return router_; }

 private:
  absl::Status LoadCatalog();
  absl::Status BeginEpoch();
  Micros BeatPeriod() const;
  absl::Status CheckOnOtherBuilds(int64_t version_seen, absl::Span<const Blob> blobs);
  absl::Status AwaitAllSeen(const absl::StatusOr<int64_t>& version);

  void KeepLease();
  absl::Status Beat();

  void KeepCatalog();
  void KeepScopeCounts();
  void KeepShards();
  absl::Status Rebalance(const Roster& roster);
  absl::Status Take(const std::vector<int>& wanted, int most);
  absl::Status Load(absl::Span<const int> shards, int64_t since_version,
                    absl::Span<const CheckpointInfo> checkpoints);
  absl::Status GiveUp(std::vector<int> spare);
  int CountSoundShards(const Roster& roster) const;
  bool IsDoneLeaving(const Roster& roster) const;

  ShardHost& host_;
  PostgresStore& store_;
  const ClusterOptions& options_;
  const int shard_count_;
  RosterClient client_;
  Router router_;

  std::mutex catalog_mutex_;  // Guards `catalog_version_`, and is held throughout SyncCatalog.
  int64_t catalog_version_ = -1;

  mutable std::mutex mutex_;  // Guards `roster_` through `stopping_`.
  std::condition_variable changed_;
  Roster roster_;
  uint64_t beats_ = 0;
  bool leaving_ = false;
  bool stopping_ = false;

  // Only the thread that keeps the shards uses these.
  std::vector<int> held_;
  ShardRoom room_{host_};
  Micros gather_until_ = 0;
  std::optional<Micros> leave_by_;

  std::thread lease_keeper_;
  std::thread catalog_keeper_;
  std::thread shard_keeper_;
  std::thread count_keeper_;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_CLUSTER_MEMBER_H_
