// What often goes wrong in statechart engines.
#include <gmock/gmock.h>

#include "tests/support/scenario.h"
#include "tests/support/test_world.h"

namespace statehive {
namespace {

using testing::AllOf;
using testing::HasSubstr;

TEST(ChartPitfalls, AnEventlessLoopFailsItsStepAndIsNamed) {
  Scenario chart(R"(
    initial: idle
    states:
      idle: {on: {go: a}}
      a: {always: b}
      b: {always: a})");
  EXPECT_THAT(chart.Do("send go").message(),
              AllOf(HasSubstr("a --(always)--> b"), HasSubstr("b --(always)--> a")));
  EXPECT_EQ(chart.states(), "idle");
  EXPECT_EQ(chart.status(), "running");
}

TEST(ChartPitfalls, ALoopOfRaisedEventsFailsItsStepAndIsNamed) {
  Scenario chart("on: {echo: {do: raise('echo')}}");
  EXPECT_THAT(chart.Do("send echo").message(), HasSubstr("--echo-->"));
}

TEST(ChartPitfalls, ALoopOfTimersFaultsTheInstanceAndIsNamed) {
  Scenario chart("{initial: a, states: {a: {after: {0: b}}, b: {after: {0: a}}}}");
  EXPECT_EQ(chart.Do("advance 1s").status(), "faulted");
  EXPECT_THAT(chart.reason(), HasSubstr("/after/0"));
}

TEST(ChartPitfalls, AFaultStateCannotKeepALoopOfTimersGoing) {
  Scenario chart(R"(
    initial: a
    onFault: retry
    states:
      a: {after: {0: {target: a, reenter: true}}}
      retry: {always: a})");
  EXPECT_EQ(chart.Do("advance 1s").status(), "faulted");
}

TEST(ChartPitfalls, RaisedEventsAreHandledInOrderWithinTheStep) {
  Scenario chart(R"(
    on:
      go: {do: raise('one'); raise('two')}
      one: {do: emit('one'); raise('three')}
      two: {actions: two}
      three: {actions: three})");
  EXPECT_EQ(chart.Do("send go").actions(), "one two three");
  EXPECT_EQ(chart.changes().size(), 1);
}

TEST(ChartPitfalls, ARefusingGuardIsNotSuccessAndABrokenGuardIsNotFalse) {
  Scenario chart(R"(
    on:
      refused: {if: 1 > 2}
      broken: [{if: event.data.a.b}, {actions: fallback}]
      unset: {guard: is ready})");
  EXPECT_EQ(chart.Do("send refused").outcome(), v1::OUTCOME_GUARD_REFUSED);
  EXPECT_EQ(chart.Do("send broken").outcome(), v1::OUTCOME_ERROR);
  EXPECT_EQ(chart.actions(), "");
  EXPECT_EQ(chart.Do("send unset").outcome(), v1::OUTCOME_ERROR);
  EXPECT_THAT(chart.message(), HasSubstr("is ready"));
  EXPECT_EQ(chart.Do(R"(set {"is ready": true})").Do("send unset").outcome(), v1::OUTCOME_APPLIED);
}

TEST(ChartPitfalls, OfTwoRegionsThatWouldBothLeaveTheFirstWins) {
  Scenario chart(R"(
    id: m
    initial: p
    states:
      p: {type: parallel, states: {a: {on: {e: '#m.x'}}, b: {on: {e: '#m.y'}}}}
      x: {}
      y: {})");
  EXPECT_EQ(chart.Do("send e").moves(), "-p.b -p.a -p +x");
}

TEST(ChartPitfalls, ADeletedInstanceLeavesNoTimerForItsSuccessor) {
  TestWorld world;
  world.Put(Example("traffic-light.yaml"));
  world.Create("traffic-light", "light");
  world.Advance("49s");
  world.Operate("light", Control::kDelete);
  world.Create("traffic-light", "light");
  EXPECT_EQ(world.Advance("49s").moves(), "");
  EXPECT_EQ(world.Advance("1s").moves(), "-green +yellow");
}

TEST(ChartPitfalls, AnInstanceStaysOnItsVersionWhenAStateIsRenamed) {
  TestWorld world;
  world.Put(Yaml("{id: m, initial: a, states: {a: {on: {go: b}}, b: {}}}"));
  world.Create("m", "old");
  world.Put(Yaml("{id: m, initial: x, states: {x: {}}}"));
  EXPECT_EQ(world.Send("old", "go").states(), "b");
  EXPECT_EQ(world.Create("m", "new").states(), "x");
}

}  // namespace
}  // namespace statehive
