// Random definitions full of zero delays, faults, expiry and messages: every step must end.
#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/query/census.h"
#include "server/query/queries.h"
#include "tests/server/hive/rig.h"
#include "tests/support/dice.h"

namespace statehive {
namespace {

std::string RandomDelay(Dice& dice) { return dice.Pick({"0", "0", "1ms", "30ms"}); }

std::string RandomCode(Dice& dice) {
  return dice.Pick({"n = 1 - n", "n = 1 - n", "n.no.such = 1", "n = 0 / 0", "send(self, 'go')",
                    "send('x1', 'go')", "addTag('T')", "removeTag('T')", "raise('go')"});
}

std::string RandomChart(Dice& dice) {
  const std::vector<std::string> names = {"a", "b", "c", "end"};
  const auto transition = [&] {
    return absl::StrCat("{target: ", dice.Pick(names), ", reenter: true, do: \"", RandomCode(dice),
                        "\"}");
  };
  std::string yaml = "initial: a\nstates:\n  end: {type: final}\n";
  for (const absl::string_view name : {"a", "b", "c"}) {
    absl::StrAppend(&yaml, "  ", name, ": {on: {go: ", transition(), "}, after: {",
                    RandomDelay(dice), ": ", transition(), "}",
                    dice.OneIn(4) ? ", invoke: {src: Job, timeout: 0}" : "", "}\n");
  }
  return dice.OneIn(3) ? yaml : absl::StrCat(yaml, "onFault: ", dice.Pick(names), "\n");
}

std::string RandomStateTree(Dice& dice) {
  std::string yaml = "stateTree:\n  children:\n";
  for (const absl::string_view name : {"a", "b"}) {
    absl::StrAppend(&yaml, "    - {name: ", name, ", tasks: [{wait: ", RandomDelay(dice),
                    "}, {enter: \"", RandomCode(dice),
                    "\"}], transitions: [{on: ", dice.Pick({"tick", "completed"}),
                    ", delay: ", RandomDelay(dice),
                    ", target: ", dice.Pick({"a", "b", "root", "none", "failed"}), "}]}\n");
  }
  return yaml;
}

std::string RandomBehaviorTree(Dice& dice) {
  return absl::StrCat("behaviorTree: {Repeat: {Sequence: [{wait: ", RandomDelay(dice), "}, {do: \"",
                      RandomCode(dice), "\"}]}, num_cycles: ", dice.Pick({"-1", "3"}), "}\n");
}

std::string RandomDefinition(Dice& dice) {
  std::string yaml =
      absl::StrCat("id: random\ncontext: {n: 0}\ntagRules: {T: {duration: 1ms, onRemove: \"",
                   RandomCode(dice), "\"}}\n");
  for (const absl::string_view key : {"deleteAfterDone", "deleteAfterIdle"}) {
    if (dice.OneIn(key == "deleteAfterDone" ? 2 : 6))
      absl::StrAppend(&yaml, key, ": ", RandomDelay(dice), "\n");
  }
  const int kind = dice.Below(4);
  return yaml + (kind == 0   ? RandomStateTree(dice)
                 : kind == 1 ? RandomBehaviorTree(dice)
                             : RandomChart(dice));
}

// The parameter is whether the clock is manual.
class RandomSchedules : public testing::TestWithParam<bool>, public Rig {
 protected:
  RandomSchedules() {
    options.manual_clock = GetParam();
    options.tick_rate = 1000;
    Start();
  }
  // On the real clock, a timer of another definition shows that the scheduler has come round.
  void LetTimePass() {
    if (GetParam()) return Advance(5 * kMillisecond);
    Do(Create("egg", "egg"));
    WaitUntil([&] { return CountInstances(*hive(), {.definition = "egg"})->total == 0; });
  }
};

TEST_P(RandomSchedules, EveryStepEnds) {
  Put("{id: egg, deleteAfterIdle: 3ms}");
  const std::vector<std::string> ids = Ids("x", 3);
  for (int seed = 0; seed < 150; ++seed) {
    Dice dice(seed);
    const std::string yaml = RandomDefinition(dice);
    SCOPED_TRACE(yaml);
    Put(yaml);
    for (const std::string& id : ids) Try(Create(id, "random"));
    for (int round = 0; round < 2; ++round) {
      Try(Event(ids[dice.Below(ids.size())], "go"));
      LetTimePass();
      Try(Order(ids[dice.Below(ids.size())], static_cast<Control>(1 + dice.Below(4))));
    }
    if (dice.OneIn(20)) CrashAndRestart();
    for (const std::string& id : ids) Try(Order(id, Control::kDelete));
    ASSERT_EQ(CountInstances(*hive(), {.definition = "random"})->total, 0);
    ASSERT_EQ(TakeCensus(*hive(), {})->definitions["random"].instance_bytes, 0);
  }
}

TEST_P(RandomSchedules, ALoopOfTimersWhoseFaultStateExpiresAtOnceIsDeleted) {
  Put(R"({id: spin, initial: p, onFault: over, deleteAfterDone: 0,
          states: {p: {after: {0: q}}, q: {after: {0: p}}, over: {type: final}}})");
  Do(Create("x", "spin"));
  EXPECT_THAT(Get("x").status(), IsError(absl::StatusCode::kNotFound));
}

INSTANTIATE_TEST_SUITE_P(On, RandomSchedules, testing::Bool(),
                         [](const auto& test) { return test.param ? "ManualClock" : "RealClock"; });

}  // namespace
}  // namespace statehive
