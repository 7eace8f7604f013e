#include "server/cluster/balance.h"

#include <gmock/gmock.h>

namespace statehive {
namespace {

using testing::ElementsAre;

Roster RosterOf(int node_count) {
  Roster roster;
  for (int epoch = 1; epoch <= node_count; ++epoch)
    roster.nodes.push_back({.epoch = epoch, .listening = true});
  return roster;
}

std::vector<int> Shares(const Roster& roster, int shard_count) {
  std::vector<int> shares;
  shares.reserve(roster.nodes.size());
  for (const Roster::Node& node : roster.nodes)
    shares.push_back(ShareOf(roster, node.epoch, shard_count));
  return shares;
}

TEST(Balance, SharesAreEvenAndTheOldestNodesTakeTheRest) {
  EXPECT_THAT(Shares(RosterOf(3), 64), ElementsAre(22, 21, 21));
  EXPECT_THAT(Shares(RosterOf(3), 2), ElementsAre(1, 1, 0));
}

TEST(Balance, ANodeThatJoinsRaisesNoOtherNodesShare) {
  for (int nodes = 1; nodes < 20; ++nodes) {
    const std::vector<int> before = Shares(RosterOf(nodes), 64);
    const std::vector<int> after = Shares(RosterOf(nodes + 1), 64);
    for (int node = 0; node < nodes; ++node) EXPECT_LE(after[node], before[node]);
  }
}

TEST(Balance, OthersTakeTheShareOfANodeThatLeavesOrIsShortOfMemory) {
  Roster roster = RosterOf(4);
  roster.nodes[0].leaving = true;
  roster.nodes[1].capacity = 4;
  EXPECT_THAT(Shares(roster, 64), ElementsAre(0, 4, 30, 30));
  roster.nodes[2].capacity = roster.nodes[3].capacity = 5;
  EXPECT_EQ(TotalCapacity(roster, 64), 14);
}

TEST(Balance, ANodeIsUnreachableOnlyWhenAllOthersSaySo) {
  Roster roster = RosterOf(3);
  roster.nodes[1].cannot_reach = {1};
  MarkUnreachable(roster);
  EXPECT_FALSE(roster.nodes[0].unreachable);
  roster.nodes[2].cannot_reach = {1};
  MarkUnreachable(roster);
  EXPECT_THAT(Shares(roster, 64), ElementsAre(0, 32, 32));
}

TEST(Balance, OfTwoNodesCutOffFromEachOtherTheOlderServes) {
  Roster roster = RosterOf(2);
  roster.nodes[0].cannot_reach = {2};
  roster.nodes[1].cannot_reach = {1};
  MarkUnreachable(roster);
  EXPECT_THAT(Shares(roster, 64), ElementsAre(64, 0));
}

TEST(Balance, ShardsAreTakenForTheLeastLoadedThreadAndNeverWhenDamaged) {
  Roster roster = RosterOf(2);
  roster.nodes[0].held = {0, 1};
  roster.nodes[1].held = {7};
  roster.damaged[3] = "damaged";
  const Balance balance = OrderShards(roster, {0, 1}, 8, [](int shard) { return shard / 4; });
  EXPECT_THAT(balance.free_shards, ElementsAre(4, 5, 2, 6));
  EXPECT_THAT(balance.spare_shards, ElementsAre(1, 0));
}

}  // namespace
}  // namespace statehive
