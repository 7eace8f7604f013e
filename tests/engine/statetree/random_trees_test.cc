// What holds for every state tree, tried on random ones.
#include <gmock/gmock.h>

#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "google/protobuf/util/message_differencer.h"
#include "server/store/memory_store.h"
#include "tests/engine/statetree/random_tree.h"
#include "tests/support/dice.h"
#include "tests/support/served_world.h"

namespace statehive {
namespace {

using google::protobuf::util::MessageDifferencer;

constexpr int kTreeInstances = 6;

using ChangesById = std::map<std::string, std::vector<v1::Change>>;

// Plays seeded commands on a ring of instances of one random tree, and stops them all.
ChangesById PlayRandomTree(int seed, TestWorld&& world) {
  world.Put(Yaml(RandomTree(seed).Write()));
  ChangesById changes;
  const auto note = [&](const Report& report) {
    for (const v1::Change& change : report.changes())
      changes[change.instance_id()].push_back(change);
  };
  const auto id_of = [](int number) { return absl::StrCat("npc-", number % kTreeInstances); };
  for (int number = 0; number < kTreeInstances; ++number) {
    note(world.Create("test", id_of(number),
                      absl::StrCat(R"({"peer": ")", id_of(number + 1), "\"}")));
  }
  Dice dice(seed);
  for (int round = 0; round < 12; ++round) {
    note(world.Send(id_of(dice.Below(kTreeInstances)), "poke"));
    note(world.Send(id_of(dice.Below(kTreeInstances)), "bump"));
    const std::string id = id_of(dice.Below(kTreeInstances));
    const Control control = dice.OneIn(2) ? Control::kPause : Control::kRestart;
    note(world.Operate(id, control));
    note(world.Advance(dice.Pick({"5ms", "60ms", "250ms"})));
    note(world.Operate(id, Control::kResume));
  }
  for (int number = 0; number < kTreeInstances; ++number) {
    note(world.Operate(id_of(number), Control::kStop));
  }
  return changes;
}

void ExpectSameChanges(const ChangesById& expected, const ChangesById& actual) {
  for (const auto& [id, changes] : expected) {
    ASSERT_EQ(changes.size(), actual.at(id).size()) << id;
    for (size_t next = 0; next < changes.size(); ++next) {
      ASSERT_TRUE(MessageDifferencer::Equals(changes[next], actual.at(id)[next]))
          << changes[next].DebugString() << actual.at(id)[next].DebugString();
    }
  }
}

void ExpectOneExitForEachEnter(const std::vector<v1::Change>& changes) {
  std::set<std::string> running;
  for (const v1::Change& change : changes) {
    ASSERT_NE(change.status(), v1::RUN_STATUS_FAULTED) << change.cause().detail();
    for (const v1::Action& action : change.actions()) {
      const std::string task = action.name().substr(1);
      ASSERT_TRUE(action.name()[0] == '+' ? running.insert(task).second : running.erase(task) == 1)
          << change.DebugString();
    }
  }
  EXPECT_THAT(running, testing::IsEmpty());
}

TEST(RandomTrees, EveryEnterHasExactlyOneExit) {
  size_t count = 0;
  for (int seed = 0; seed < 60 && !HasFailure(); ++seed) {
    SCOPED_TRACE(RandomTree(seed).Write());
    for (const auto& [id, changes] : PlayRandomTree(seed, TestWorld({.shards = 2}))) {
      ExpectOneExitForEachEnter(changes);
      count += changes.size();
    }
  }
  EXPECT_GT(count, 5'000);
}

TEST(RandomTrees, SleepChangesNoResult) {
  for (int seed = 100; seed < 140 && !HasFailure(); ++seed) {
    SCOPED_TRACE(RandomTree(seed).Write());
    ExpectSameChanges(PlayRandomTree(seed, TestWorld({.shards = 2, .sleep = false})),
                      PlayRandomTree(seed, TestWorld({.shards = 2, .sleep = true})));
  }
}

TEST(RandomTrees, AWorldAndAServerWithFourThreadsGiveTheSameChangesSendsIncluded) {
  int received = 0;
  for (int seed = 200; seed < 220 && !HasFailure(); ++seed) {
    SCOPED_TRACE(RandomTree(seed).Write());
    const ChangesById alone = PlayRandomTree(seed, TestWorld({.threads = 1, .shards = 8}));
    ExpectSameChanges(alone, PlayRandomTree(seed, ServedWorld(std::make_unique<MemoryStore>(),
                                                              {.threads = 4, .shards = 8})));
    for (const auto& [id, changes] : alone) {
      for (const v1::Change& change : changes) received += change.cause().sender().empty() ? 0 : 1;
    }
  }
  EXPECT_GT(received, 100);
}

}  // namespace
}  // namespace statehive
