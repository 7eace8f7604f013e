#include "server/cluster/shard_room.h"

#include <algorithm>

namespace statehive {
namespace {

// While it loads, a checkpoint is in memory beside the instances made of it, which are larger.
constexpr uint64_t kBytesToLoadAByte = 4;

}  // namespace

bool ShardRoom::MayFit(absl::Span<const int> shards,
                       absl::Span<const CheckpointInfo> checkpoints) const {
  uint64_t needed = host_.resident_bytes();
  for (const int shard : shards) needed += kBytesToLoadAByte * checkpoints[shard].bytes;
  return needed < host_.options().max_memory;
}

void ShardRoom::NoteTooLarge(int shard) {
  too_large_.insert(shard);
  resident_then_ = host_.resident_bytes();
}

void ShardRoom::Review() {
  if (host_.resident_bytes() < resident_then_ / 10 * 8) too_large_.clear();
}

}  // namespace statehive
