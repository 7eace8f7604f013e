// Pause, resume, stop, restart and deletion, which are the same for every kind of machine.
#include <gmock/gmock.h>

#include "tests/support/scenario.h"
#include "tests/support/test_world.h"

namespace statehive {
namespace {

using testing::AllOf;
using testing::HasSubstr;

// Both definitions have a task, leave `a` after 10 s, and publish `in` and `out` on entry and exit.
constexpr absl::string_view kLivingChart = R"(
    context: {n: 0}
    on: {bump: {do: n++}}
    initial: a
    states:
      a: {entry: in, exit: out, invoke: {src: Work}, after: {10s: b}}
      b: {})";
constexpr absl::string_view kLivingTree = R"(
    context: {n: 0}
    on: {bump: {do: n++}}
    stateTree:
      children:
        - name: a
          tasks: [{enter: emit('in'), exit: emit('out')}, {task: Work}, {wait: 10s}]
          transitions: [{on: completed, target: b}]
        - {name: b})";

class LifeCycle : public testing::TestWithParam<absl::string_view> {};
INSTANTIATE_TEST_SUITE_P(, LifeCycle, testing::Values(kLivingChart, kLivingTree),
                         [](const auto& info) { return info.index == 0 ? "Chart" : "Tree"; });

TEST_P(LifeCycle, PauseFreezesTimersAndResumeLetsThemRunOn) {
  Scenario machine(GetParam());
  EXPECT_EQ(machine.Do("advance 4s").Do("pause lunch").reason(), "lunch");
  EXPECT_EQ(machine.detail(), "lunch");
  EXPECT_EQ(machine.Do("advance 1h").states(), "a");
  EXPECT_EQ(machine.Do("resume back").reason(), "back");
  EXPECT_EQ(machine.Do("advance 5999ms").states(), "a");
  EXPECT_EQ(machine.Do("advance 1ms").states(), "b");
}

TEST_P(LifeCycle, APausedInstanceRefusesEventsAndCompletionsButTakesVariables) {
  Scenario machine(GetParam());
  EXPECT_THAT(machine.Do("pause lunch").Do("send bump").message(),
              AllOf(HasSubstr("is paused (lunch)"), HasSubstr("resume it first")));
  EXPECT_EQ(machine.Do("complete Work success").outcome(), v1::OUTCOME_ERROR);
  EXPECT_EQ(machine.Do(R"(set {"n": 7})").variable("n"), "7");
}

TEST_P(LifeCycle, StopRunsExitsAndCancelsTasksAndTimers) {
  Scenario machine(GetParam());
  EXPECT_EQ(machine.Do("stop enough").actions(), "out");
  EXPECT_EQ(machine.status(), "stopped");
  EXPECT_EQ(machine.reason(), "enough");
  EXPECT_EQ(machine.detail(), "enough");
  EXPECT_EQ(machine.changes()[0].cancelled_task_ids_size(), 1);
  EXPECT_EQ(machine.timers(), "");
  EXPECT_EQ(machine.states(), "a");
  EXPECT_THAT(machine.Do("resume").message(), HasSubstr("restart it first"));
}

TEST_P(LifeCycle, AskingForTheStatusThatItHasChangesNothing) {
  Scenario machine(GetParam());
  for (const char* control : {"resume", "pause", "stop"}) {
    EXPECT_EQ(machine.Do(control).Do(control).outcome(), v1::OUTCOME_APPLIED);
    EXPECT_TRUE(machine.changes().empty());
  }
}

TEST_P(LifeCycle, RestartIsAStopAndAStartWithTheVariablesOfItsCreation) {
  Scenario machine(GetParam(), {.variables = R"({"n": 5})"});
  const int64_t old_task = machine.instance().tasks(0).id();
  EXPECT_EQ(machine.Do("send bump").Do("advance 9s").Do("restart anew").actions(), "out in");
  EXPECT_EQ(machine.moves(), "-a +a");
  EXPECT_EQ(machine.reason(), "anew");
  EXPECT_EQ(machine.variable("n"), "5");
  EXPECT_GT(machine.instance().tasks(0).id(), old_task);
  EXPECT_EQ(machine.Do("advance 9s").states(), "a");
}

TEST_P(LifeCycle, AStoppedInstanceRestartsWithoutExitingTwice) {
  EXPECT_EQ(Scenario(GetParam()).Do("stop").Do("restart").actions(), "in");
}

TEST_P(LifeCycle, DeleteRunsNoActionAndCancelsTheTasks) {
  TestWorld world;
  world.Put(Yaml(GetParam()));
  world.Create("test", "x");
  const Report deleted = world.Operate("x", Control::kDelete, "tidying");
  EXPECT_TRUE(deleted.changes()[0].deleted());
  EXPECT_EQ(deleted.changes()[0].cancelled_task_ids_size(), 1);
  EXPECT_EQ(deleted.detail(), "tidying");
  EXPECT_EQ(deleted.actions(), "");
  EXPECT_TRUE(world.Advance("1h").changes().empty());
}

TEST(Restart, ForgetsHistoryAndRepeatsTheRandomNumbers) {
  Scenario chart(R"(
    context: {roll: 0}
    entry: {do: roll = random()}
    initial: out
    states:
      out: {on: {in: p.h}}
      p: {initial: a, on: {leave: out}, states: {h: {type: history}, a: {on: {go: b}}, b: {}}})");
  const std::string roll = chart.variable("roll");
  chart.Do("send in").Do("send go").Do("send leave").Do("restart");
  EXPECT_EQ(chart.variable("roll"), roll);
  EXPECT_EQ(chart.Do("send in").states(), "p.a");
}

TEST(Expiry, DeleteAfterDoneCountsFromTheEndAndARestartCallsItOff) {
  Scenario chart("deleteAfterDone: 1m");
  EXPECT_TRUE(chart.Do("advance 1h").Do("stop").Do("advance 59s").exists());
  EXPECT_TRUE(chart.Do("restart").Do("advance 1h").exists());
  EXPECT_FALSE(chart.Do("stop").Do("advance 1m").exists());
  EXPECT_TRUE(chart.changes()[0].deleted());
}

TEST(Expiry, DeleteAfterIdleCountsFromTheLastChange) {
  Scenario chart("{deleteAfterIdle: 1m, on: {ping: {actions: pong}}}");
  EXPECT_TRUE(chart.Do("advance 59s").Do("send ping").Do("advance 59s").exists());
  EXPECT_FALSE(chart.Do("send unknown").Do("advance 1s").exists());
}

TEST(Expiry, ATreeWhoseTicksChangeVariablesIsNotIdle) {
  Scenario tree(R"(
    deleteAfterIdle: 1s
    context: {n: 0}
    stateTree: {tasks: [{tick: if (n < 120) n++}]})");
  EXPECT_TRUE(tree.Do("advance 2900ms").exists());
  EXPECT_FALSE(tree.Do("advance 200ms").exists());
}

TEST(Transient, ItsChangesAreSeenByGuardsButNotPublished) {
  Scenario chart(R"(
    context: {x: 0}
    transient: [x]
    initial: near
    states: {near: {always: {if: x > 9, target: far}}, far: {}})");
  EXPECT_TRUE(chart.Do(R"(set {"x": 5})").changes().empty());
  EXPECT_EQ(chart.instance().revision(), 1);
  EXPECT_EQ(chart.variable("x"), "5");
  EXPECT_EQ(chart.Do(R"(set {"x": 10})").states(), "far");
  EXPECT_EQ(StructAsJson(chart.changes()[0].variables()), "{}");
}

TEST(Transient, ItWakesASleepingTree) {
  Scenario tree(R"(
    context: {x: 0}
    transient: [x]
    stateTree: {transitions: [{on: tick, if: x > 9, target: succeeded}]})");
  EXPECT_EQ(tree.Do("tick 5").Do(R"(set {"x": 10})").Do("tick").status(), "succeeded");
}

}  // namespace
}  // namespace statehive
