// What is recorded of a step must be enough to run it again: as an explanation, and as a scenario.
#include <fstream>
#include <functional>

#include "absl/strings/str_join.h"
#include "client/cli/scenario/runner.h"
#include "engine/row/rare_fields.h"
#include "engine/value/json.h"
#include "tests/engine/behavior/random_tree.h"
#include "tests/engine/statechart/random_chart.h"
#include "tests/engine/statetree/random_tree.h"
#include "tests/server/history/history_rig.h"
#include "tests/server/store/temp_folder.h"

namespace statehive {
namespace {

using testing::HasSubstr;

// Gives one random command to an instance, or moves the clock.
using RandomMove = std::function<void(Rig&, const std::string& id, Dice&)>;

Command Change(Command::Kind kind, absl::string_view id, absl::string_view json) {
  return {.kind = kind, .id = id, .data = ParseJson(json).value()};
}

// The commands that every kind of machine takes.
void AnyMove(Rig& rig, const std::string& id, Dice& dice) {
  const InstanceSnapshot now = rig.Get(id).value();
  const std::vector<PendingTask> tasks = PendingTasks(now.row.view());
  if (!tasks.empty() && !dice.OneIn(4)) {
    constexpr Command::Kind kKinds[] = {Command::Kind::kClaim, Command::Kind::kSucceed,
                                        Command::Kind::kFail};
    rig.Try({kKinds[dice.Below(3)], id, "worker", Value(), tasks[dice.Below(tasks.size())].id});
  } else if (now.row.view().status() == RunStatus::kPaused) {
    rig.Try(Order(id, Control::kResume));
  } else if (dice.OneIn(3)) {
    Command tags =
        Change(Command::Kind::kTags, id, dice.Pick({R"([["hot"], []])", R"([[], ["hot"]])"}));
    tags.number = dice.OneIn(2) ? 300 * kMillisecond : 0;
    rig.Try(tags);
  } else {
    constexpr Control kControls[] = {Control::kPause, Control::kRestart, Control::kRestart,
                                     Control::kStop};
    rig.Try(Order(id, kControls[dice.Below(4)]));
  }
}

class Replaying : public HistoryTest {
 protected:
  void ExpectScenarioPasses(const std::string& id) {
    v1::ReadHistoryRequest request;
    request.set_as_scenario(true);
    const std::string text = Past(id, request).value().scenario();
    const std::string path = folder_ / "replay.test.yaml";
    std::ofstream(path) << text;
    cli::Coverage coverage;
    const cli::FileResult result = cli::RunScenarioFile(path, {}, coverage);
    ASSERT_EQ(result.error, "") << text;
    ASSERT_EQ(result.scenarios.size(), 1);
    EXPECT_EQ(result.scenarios[0].failure, "") << text;
  }

  // Gives how many revisions it could explain.
  int ExpectEachRevisionExplained(const std::string& id) {
    int exact = 0;
    for (const int64_t revision : Revisions(id)) {
      const v1::ExplainChangeResponse told = Explained(id, revision);
      exact += told.exact() ? 1 : 0;
      if (told.exact()) continue;
      EXPECT_THAT(told.doubt(), HasSubstr("merges up to a second of ticks"))
          << told.change().DebugString();
    }
    return exact;
  }

  void PlayRandomRuns(const std::function<DefinitionSource(int seed)>& write,
                      const RandomMove& move, bool talks_to_itself = false) {
    constexpr int kSeeds = 100;
    int exact = 0;
    for (int seed = 0; seed < kSeeds && !HasFailure(); ++seed) {
      SCOPED_TRACE(absl::StrCat("seed ", seed));
      store = std::make_shared<FaultyStore>();
      Start();
      Dice dice(seed);
      Advance(dice.Below(3000) * kMillisecond);
      ASSERT_EQ(hive()->definitions().Put("m", write(seed), false).status(), absl::OkStatus());
      if (Try(Create("x", "m", talks_to_itself ? R"({"peer": "x"})" : "")).revision == 0) continue;
      for (int step = 0; step < 40; ++step) {
        dice.OneIn(4) ? AnyMove(*this, "x", dice) : move(*this, "x", dice);
        Advance(0);  // Messages arrive.
      }
      exact += ExpectEachRevisionExplained("x");
      ExpectScenarioPasses("x");
    }
    EXPECT_GT(exact, 15 * kSeeds);
  }

  TempFolder folder_;
};

TEST_F(Replaying, RandomCharts) {
  const auto write = [](int seed) {
    Dice dice(seed);
    return Yaml(RandomChart(dice).yaml());
  };
  PlayRandomRuns(write, [](Rig& rig, const std::string& id, Dice& dice) {
    if (dice.OneIn(4)) return rig.Advance(dice.Below(1500) * kMillisecond);
    rig.Try(Event(id, dice.Pick({"a", "b", "c"})));
  });
}

TEST_F(Replaying, RandomStateTrees) {
  const auto move = [](Rig& rig, const std::string& id, Dice& dice) {
    if (dice.OneIn(2)) return rig.Advance(dice.Below(dice.OneIn(8) ? 2500 : 250) * kMillisecond);
    rig.Try(Event(id, dice.Pick({"poke", "bump"})));
  };
  PlayRandomRuns([](int seed) { return Yaml(RandomTree(seed).Write()); }, move, true);
}

TEST_F(Replaying, RandomBehaviorTrees) {
  const auto write = [](int seed) {
    Dice dice(seed);
    return TreeOver(
        absl::StrCat("{KeepRunningUntilFailure: {ForceSuccess: ", TreeDrawer(dice).root(), "}}"));
  };
  PlayRandomRuns(write, [](Rig& rig, const std::string& id, Dice& dice) {
    if (!dice.OneIn(3)) return rig.Advance(dice.Below(300) * kMillisecond);
    const std::string name = dice.Pick({"a", "b", "n"});
    rig.Try(Change(Command::Kind::kSet, id, absl::StrCat("{\"", name, "\": ", dice.Below(2), "}")));
  });
}

TEST_F(Replaying, ChildrenRetriesCalendarsAndLargeVariables) {
  const auto write = [](int) {
    return Yaml(absl::StrCat("context: {n: 0, log: [], text: ", std::string(5000, 'x'), "}", R"yaml(
initial: idle
at: {'* * * * *': {do: n += 100}}
on:
  note: {do: "log.push(event.data.what); raise('later', {}, {delay: 700, id: 'a'})"}
  later: {do: n += Math.floor(random() * 9)}
  hire: {if: '!parent', do: "spawn('m', 'child' + n++)"}
  tell: {do: "send('child' + (n - 1), 'quit')"}
  quit: {if: parent, target: .gone}
  statehive.child.done: {do: log.push(event.data.id)}
states:
  idle: {on: {work: busy}}
  busy:
    invoke: {src: job, retry: {attempts: 3, delay: 200ms}, onDone: idle, onError: idle}
  gone: {type: final}
)yaml"));
  };
  PlayRandomRuns(write, [](Rig& rig, const std::string& id, Dice& dice) {
    if (dice.OneIn(4)) return rig.Advance(dice.Below(dice.OneIn(4) ? 60'000 : 900) * kMillisecond);
    rig.Try(Event(id, dice.Pick({"note", "hire", "tell", "work"}), R"({"what": "a: 'b' #"})"));
  });
}

TEST_F(Replaying, TellsTheValuesThatGuardsRead) {
  Start();
  Put(R"({id: door, context: {load: 7}, initial: shut, states: {wide: {}, ajar: {},
          shut: {on: {open: [{if: load > event.data.most, target: wide}, {target: ajar}]}}}})");
  Do(Create("a", "door"));
  const v1::ExplainChangeResponse told = Explained("a", Do(Event("a", "open", R"({"most": 9})")));
  EXPECT_TRUE(told.exact());
  EXPECT_THAT(
      absl::StrJoin(told.reasons(), "\n"),
      testing::AllOf(HasSubstr("load > event.data.most"), HasSubstr("7"), HasSubstr("ajar")));
}

TEST_F(Replaying, ARehearsalTellsWhereTheNewVersionWouldHaveGoneOtherwise) {
  Start();
  const auto put_door = [&](int most) {
    Put(absl::StrCat(
        "{id: door, initial: shut, states: {wide: {after: {5s: shut}}, shut: {on: {open: ",
        "{target: wide, if: event.data.load <= ", most, "}}}}}"));
  };
  put_door(5);
  Do(Create("a", "door"));
  for (const char* load : {R"({"load": 3})", R"({"load": 7})"}) {
    Advance(10 * kSecond);
    Try(Event("a", "open", load));
  }
  const auto rehearse = [&](int most, Micros duration = kDay) {
    put_door(most);
    return RehearseMigration(*hive(), "a", {Command::Kind::kMigrate}, duration).value();
  };
  EXPECT_EQ(rehearse(6), "");
  EXPECT_EQ(rehearse(2),
            "at 1970-01-01T00:00:10.000Z it was running in wide; it would have been unchanged");
  EXPECT_EQ(rehearse(2, 3 * kSecond), "");
  EXPECT_EQ(rehearse(8),
            "at 1970-01-01T00:00:20.000Z it was unchanged; it would have been running in wide");
}

TEST_F(Replaying, SaysWhenATransientVariableIsInTheWay) {
  Start();
  Put(R"({id: door, context: {heat: 0}, transient: [heat], initial: shut, on: {warm: {do: heat = 5}},
          states: {shut: {on: {open: [{if: heat > 1, target: wide}, ajar]}}, wide: {}, ajar: {}}})");
  Do(Create("a", "door"));
  Do(Event("a", "warm"));
  const v1::ExplainChangeResponse told = Explained("a", Do(Event("a", "open")));
  EXPECT_FALSE(told.exact());
  EXPECT_THAT(told.doubt(), HasSubstr("transient"));
}

}  // namespace
}  // namespace statehive
