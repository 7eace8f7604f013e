// Whether a node has the memory to load more shards, and which it has found too large.
//
// Not thread-safe.
#ifndef STATEHIVE_SERVER_CLUSTER_SHARD_ROOM_H_
#define STATEHIVE_SERVER_CLUSTER_SHARD_ROOM_H_

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/types/span.h"
#include "server/hive/cluster.h"
#include "server/journal/checkpoint_format.h"

namespace statehive {

class ShardRoom {
 public:
  explicit ShardRoom(const ShardHost& host) : host_(host) {}

  // Judges by their checkpoints alone, so loading may yet find that they do not fit.
  bool MayFit(absl::Span<const int> shards, absl::Span<const CheckpointInfo> checkpoints) const;
  void NoteTooLarge(int shard);
  // Forgets which shards were too large, once resident memory has fallen by a fifth.
  void Review();

  bool is_short() const { return !too_large_.empty(); }
  bool IsTooLarge(int shard) const { return too_large_.contains(shard); }

 private:
  const ShardHost& host_;
  absl::flat_hash_set<int> too_large_;
  uint64_t resident_then_ = 0;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_CLUSTER_SHARD_ROOM_H_
