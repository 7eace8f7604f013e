// A failed step changes nothing. These test who gets the error, and what happens to the instance.
#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "tests/support/scenario.h"
#include "tests/support/test_world.h"

namespace statehive {
namespace {

using testing::HasSubstr;

TEST(Rollback, AFailedStepLeavesStatesVariablesTimersAndTasksAsTheyWere) {
  Scenario chart(R"(
    context: {list: [1]}
    initial: a
    states:
      a:
        invoke: {src: Old}
        after: {1s: {}}
        on: {go: {target: b, do: "list.push(2); send(self, 'go');", actions: moved}}
      b: {invoke: {src: New}, after: {2s: {}}, always: {if: list.x.y}})");
  const v1::Instance before = chart.instance();
  EXPECT_EQ(chart.Do("send go").outcome(), v1::OUTCOME_ERROR);
  EXPECT_TRUE(chart.changes().empty());
  EXPECT_EQ(chart.instance().DebugString(), before.DebugString());
}

TEST(Invariants, TheyHoldAfterEveryStepButNotInTheMiddleOfOne) {
  constexpr absl::string_view kAccount = R"(
    context: {balance: 0}
    invariants: [balance >= 0]
    on:
      spend: {do: balance -= 1}
      borrow: {do: balance -= 1; raise('repay')}
      repay: {do: balance += 1})";
  Scenario account(kAccount);
  EXPECT_THAT(account.Do("send spend").message(), HasSubstr(R"(invariant "balance >= 0")"));
  EXPECT_EQ(account.Do(R"(set {"balance": -1})").variable("balance"), "0");
  EXPECT_EQ(account.Do("send borrow").outcome(), v1::OUTCOME_APPLIED);
  EXPECT_FALSE(Scenario(kAccount, {.variables = R"({"balance": -1})"}).exists());
}

constexpr absl::string_view kBrokenTimer = R"(
    context: {box: null, why: ''}
    initial: a
    states:
      a:
        after: {1s: {target: b, do: box.x = 1}}
        on: {go: {target: b, do: box.x = 1}}
        invoke: {src: Work}
      b: {}
      safe: {entry: {do: why = event.data.error}}
)";

TEST(Faults, WithNoCallerTheInstanceIsFaultedAndTriesItsTimerAgainOnResume) {
  Scenario chart(kBrokenTimer);
  EXPECT_EQ(chart.Do("advance 5s").status(), "faulted");
  EXPECT_THAT(chart.reason(), HasSubstr("box"));
  EXPECT_EQ(chart.states(), "a");
  EXPECT_EQ(chart.Do(R"(set {"box": {}})").Do("resume").Do("tick").states(), "b");
}

TEST(Faults, OnFaultTakesTheFailuresThatNoCallerHears) {
  Scenario chart(absl::StrCat(kBrokenTimer, "    onFault: safe"));
  EXPECT_EQ(chart.Do("send go").states(), "a");
  EXPECT_EQ(chart.Do("advance 1s").states(), "safe");
  EXPECT_EQ(chart.status(), "running");
  EXPECT_THAT(chart.variable("why"), HasSubstr("box"));
  EXPECT_EQ(chart.Do("restart").Do("complete Work failure").states(), "safe");
}

TEST(Faults, AFaultOnTheWayToTheFaultStateFaultsTheInstanceAndItCanStillBeStopped) {
  Scenario chart(R"(
    context: {box: null}
    onFault: safe
    initial: a
    states:
      a: {after: {1s: safe}, exit: {do: box.x = 1}}
      safe: {})");
  EXPECT_EQ(chart.Do("advance 1s").status(), "faulted");
  EXPECT_EQ(chart.Do("stop").status(), "stopped");
}

TEST(Faults, ATreeThatFailsOnATickIsFaultedUntilItIsRestarted) {
  Scenario tree("{context: {n: 0}, invariants: [n < 3], stateTree: {tasks: [{tick: n++}]}}");
  EXPECT_EQ(tree.Do("tick 9").status(), "faulted");
  EXPECT_EQ(tree.variable("n"), "2");
  EXPECT_EQ(tree.Do("restart").Do("tick").variable("n"), "1");
}

TEST(Limits, AnInstanceCannotGrowPastAMegabyte) {
  Scenario chart(R"(
    context: {a: '', b: ''}
    on:
      a: {do: a = 'x'.repeat(600000)}
      b: {do: b = a})");
  EXPECT_EQ(chart.Do("send a").outcome(), v1::OUTCOME_APPLIED);
  EXPECT_THAT(chart.Do("send b").message(), HasSubstr("the instance would be larger"));
}

TEST(Limits, AChangeCannotGrowPastAMegabyte) {
  Scenario chart(R"(
    on:
      go:
        do: |
          const big = {text: 'x'.repeat(600000)}
          emit('one', big); emit('two', big))");
  EXPECT_THAT(chart.Do("send go").message(), HasSubstr("change would be larger"));
}

TEST(Limits, AValueCannotNestWithoutEnd) {
  Scenario chart("{context: {v: 0}, on: {go: {do: 'v = [v]; raise(`go`)'}}}");
  EXPECT_THAT(chart.Do("send go").message(), HasSubstr("limit of 24"));
}

TEST(Sends, OneThatFindsNoTakerComesBackAsAnEvent) {
  TestWorld world;
  world.Put(Yaml(R"(
    context: {lost: null}
    on:
      go: {do: "send('nobody', 'hello');"}
      statehive.undelivered: {do: lost = event.data})"));
  world.Create("test", "x");
  EXPECT_THAT(world.Send("x", "go").detail(), HasSubstr("did not reach"));
  EXPECT_EQ(world.Get("x").variable("lost"),
            R"({"event":"hello","reason":"not-found","to":"nobody"})");
}

}  // namespace
}  // namespace statehive
