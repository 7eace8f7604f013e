// What holds for every statechart, tried on random ones.
#include <gmock/gmock.h>

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tests/engine/statechart/random_chart.h"
#include "tests/support/dice.h"
#include "tests/support/scenario.h"
#include "tests/support/test_world.h"

namespace statehive {
namespace {

// Keeps `active` up to date from the entry and exit actions, which must alternate for each state.
void FollowEntriesAndExits(const v1::Change& change, std::set<int>& active) {
  for (const v1::Action& action : change.actions()) {
    const int state = std::stoi(action.name().substr(1));
    ASSERT_TRUE(action.name()[0] == '+' ? active.insert(state).second : active.erase(state) == 1)
        << action.name();
  }
}

TEST(RandomCharts, TheConfigurationIsAlwaysLegalAndEveryEntryHasOneExit) {
  int moves = 0;
  for (int seed = 0; seed < 100 && !HasFailure(); ++seed) {
    Dice dice(seed);
    const RandomChart random(dice);
    SCOPED_TRACE(random.yaml());
    Scenario chart(random.yaml(), {.seed = seed});
    std::set<int> active;
    for (int step = 40; step >= 0; --step) {
      for (const v1::Change& change : chart.changes()) {
        FollowEntriesAndExits(change, active);
        moves += change.entered_size();
        const bool is_over = IsFinished(static_cast<RunStatus>(change.status()));
        EXPECT_TRUE(is_over ? active.empty() : random.IsLegal(active)) << change.DebugString();
      }
      chart.Do(step <= 1 ? "stop" : dice.Pick({"send a", "send b", "send c", "advance 1s"}));
    }
    EXPECT_THAT(active, testing::IsEmpty());
  }
  EXPECT_GT(moves, 10'000);
}

// The active leaves and all their ancestors.
std::set<int> StatesOnPaths(const v1::Instance& instance) {
  std::set<int> states = {kRoot};
  for (const std::string& path : instance.states()) {
    for (const absl::string_view name : absl::StrSplit(path, '.')) {
      states.insert(std::stoi(std::string(name.substr(1))));
    }
  }
  return states;
}

TEST(RandomCharts, AMigrationToAnyOtherChartIsRefusedOrEndsInALegalConfiguration) {
  int migrated = 0;
  for (int seed = 0; seed < 150 && !HasFailure(); ++seed) {
    Dice dice(seed);
    TestWorld world({.shards = 1});
    world.Put(Yaml(RandomChart(dice).yaml()));
    world.Create("s0", "x");
    const Report before = world.Send("x", "a");
    const RandomChart next(dice);
    SCOPED_TRACE(next.yaml());
    world.Put(Yaml(next.yaml()));
    StateMap state_map;
    for (const std::string& path : before.instance().states()) {
      state_map[path] = dice.OneIn(2) ? "" : next.AnyPath();
    }
    Report after = world.Migrate("x", state_map);
    if (after.outcome() != v1::OUTCOME_APPLIED || after.status() != "running") continue;
    ++migrated;
    for (const char* event : {"a", "b", "c", "a"}) {
      EXPECT_TRUE(after.status() != "running" || next.IsLegal(StatesOnPaths(after.instance())));
      world.Advance("500ms");
      after = world.Send("x", event);
    }
  }
  EXPECT_GT(migrated, 50);
}

}  // namespace
}  // namespace statehive
