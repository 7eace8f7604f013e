#include "server/cluster/balance.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"

namespace statehive {

void MarkUnreachable(Roster& roster) {
  for (auto node = roster.nodes.rbegin(); node != roster.nodes.rend(); ++node) {
    std::vector<const Roster::Node*> others = StayingNodes(roster);
    std::erase(others, &*node);
    node->unreachable = node->listening && !others.empty() &&
                        std::ranges::all_of(others, [&](const Roster::Node* other) {
                          return std::ranges::count(other->cannot_reach, node->epoch) > 0;
                        });
  }
}

std::vector<const Roster::Node*> StayingNodes(const Roster& roster) {
  std::vector<const Roster::Node*> staying;
  for (const Roster::Node& node : roster.nodes) {
    if (node.listening && !node.leaving && !node.expired && !node.unreachable)
      staying.push_back(&node);
  }
  return staying;
}

int TotalCapacity(const Roster& roster, int shard_count) {
  int capacity = 0;
  for (const Roster::Node* node : StayingNodes(roster)) capacity += node->capacity;
  return std::min(capacity, shard_count);
}

int ShareOf(const Roster& roster, int64_t epoch, int shard_count) {
  const std::vector<const Roster::Node*> staying = StayingNodes(roster);
  // Dealt out in rounds, oldest first, so a node that joins takes shards and moves no others.
  int share = 0;
  for (int round = 0, left = TotalCapacity(roster, shard_count); left > 0; ++round) {
    for (const Roster::Node* node : staying) {
      if (left == 0 || round >= node->capacity) continue;
      --left;
      share += node->epoch == epoch ? 1 : 0;
    }
  }
  return share;
}

Balance OrderShards(const Roster& roster, const std::vector<int>& held, int shard_count,
                    absl::FunctionRef<int(int)> worker_of) {
  std::vector<bool> is_free(shard_count, true);
  for (const Roster::Node& node : roster.nodes) {
    for (const int shard : node.held) is_free[shard] = false;
  }
  for (const auto& [shard, damage] : roster.damaged) is_free[shard] = false;
  // A shard's height is how many shards its worker thread would have, up to and including it.
  absl::flat_hash_map<int, int> load;
  std::vector<int> height(shard_count);
  Balance balance{{}, held};
  for (const int shard : held) height[shard] = ++load[worker_of(shard)];
  for (int shard = 0; shard < shard_count; ++shard) {
    if (!is_free[shard] || height[shard] != 0) continue;
    height[shard] = ++load[worker_of(shard)];
    balance.free_shards.push_back(shard);
  }
  const auto height_of = [&](int shard) { return height[shard]; };
  std::ranges::stable_sort(balance.free_shards, std::less(), height_of);
  std::ranges::stable_sort(balance.spare_shards, std::greater(), height_of);
  return balance;
}

}  // namespace statehive
