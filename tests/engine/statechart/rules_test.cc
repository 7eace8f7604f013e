// How a statechart picks and takes transitions. The numbers are those of docs/statecharts.md.
#include <gmock/gmock.h>

#include "tests/support/scenario.h"

namespace statehive {
namespace {

using testing::HasSubstr;

TEST(ChartRules, Rule01AnAtomicSelfTargetRunsOnlyItsActionsUnlessItReenters) {
  Scenario chart(R"(
    initial: a
    states:
      a:
        entry: in
        exit: out
        on:
          stay: {target: a, actions: act}
          again: {target: a, actions: act, reenter: true})");
  EXPECT_EQ(chart.Do("send stay").actions(), "act");
  EXPECT_EQ(chart.Do("send again").actions(), "out act in");
}

TEST(ChartRules, Rule01ACompoundSelfTargetResetsItsChildren) {
  Scenario chart(R"(
    initial: p
    states:
      p:
        initial: a
        on: {reset: p}
        states:
          a: {on: {go: b}}
          b: {on: {up: '#(machine).p'}})");
  EXPECT_EQ(chart.Do("send go").Do("send reset").moves(), "-p.b +p.a");
  EXPECT_EQ(chart.Do("send go").Do("send up").moves(), "-p.b -p +p +p.a");
}

TEST(ChartRules, Rule02TheRootIsAnOrdinaryState) {
  Scenario chart(R"(
    entry: in
    exit: out
    invoke: {src: Watch}
    after: {1s: .b}
    on:
      inside: .a
      around: {target: .a, reenter: true}
    initial: a
    states: {a: {}, b: {}})");
  EXPECT_EQ(chart.actions(), "in");
  EXPECT_EQ(chart.tasks(), "Watch");
  EXPECT_EQ(chart.Do("advance 1s").states(), "b");
  EXPECT_EQ(chart.Do("send inside").actions(), "");
  EXPECT_EQ(chart.Do("send around").actions(), "out in");
  EXPECT_EQ(chart.timers(), "after/1s");
}

TEST(ChartRules, Rule03CandidatesAreTheNameThenLongerWildcardsThenTheParent) {
  Scenario chart(R"(
    context: {n: 0}
    on: {a.b.c: {actions: parent}}
    initial: s
    states:
      s:
        on:
          '*': {if: n < 5, actions: any}
          a.*: {if: n < 4, actions: short}
          a.b.*: {if: n < 3, actions: long}
          a.b.c: [{if: n < 1, actions: first}, {if: n < 2, actions: second}]
    exit: unused)");
  int n = 0;
  for (const char* winner : {"first", "second", "long", "short", "any", "parent"}) {
    chart.Do("set {\"n\": " + std::to_string(n++) + "}");
    EXPECT_EQ(chart.Do("send a.b.c").actions(), winner);
  }
}

TEST(ChartRules, Rule04OnlyAWildcardMatchesLongerNames) {
  Scenario chart("on: {foo: {}, bar.*: {}}");
  EXPECT_EQ(chart.Do("send foo.x").outcome(), v1::OUTCOME_UNHANDLED);
  EXPECT_EQ(chart.Do("send bar").outcome(), v1::OUTCOME_APPLIED);
  EXPECT_EQ(chart.Do("send bar.x").outcome(), v1::OUTCOME_APPLIED);
  EXPECT_EQ(chart.Do("send barn").outcome(), v1::OUTCOME_UNHANDLED);
}

TEST(ChartRules, Rule05AWildcardCatchesTimersCompletionsAndDoneEvents) {
  Scenario chart(R"(
    id: m
    on: {'*': {do: emit(event.name)}}
    initial: p
    states:
      p:
        after: {1s: {if: 'false'}}
        invoke: [{src: A, id: a}, {src: B, id: b}]
        initial: end
        states: {end: {type: final}})");
  EXPECT_EQ(chart.actions(), "xstate.done.state.m.p");
  EXPECT_EQ(chart.Do("advance 1s").actions(), "xstate.after.1s.m.p");
  EXPECT_EQ(chart.Do("complete A success").actions(), "xstate.done.actor.a");
  EXPECT_EQ(chart.Do("complete B failure").actions(), "xstate.error.actor.b");
}

TEST(ChartRules, Rule06AnEmptyTransitionHidesTheParentsAndAFinalStateMayHaveTransitions) {
  Scenario chart(R"(
    initial: p
    states:
      p:
        on: {quit: q}
        initial: end
        states:
          end: {type: final, on: {quit: {}, back: a}}
          a: {}
      q: {})");
  EXPECT_EQ(chart.Do("send quit").outcome(), v1::OUTCOME_APPLIED);
  EXPECT_EQ(chart.states(), "p.end");
  EXPECT_EQ(chart.Do("send back").states(), "p.a");
}

constexpr absl::string_view kHistories = R"(
    id: m
    initial: out
    states:
      out: {on: {shallow: p.shallow, deep: p.deep, aimed: p.aimed}}
      p:
        on: {leave: out}
        initial: a
        states:
          shallow: {type: history}
          deep: {type: history, history: deep}
          aimed: {type: history, target: b.y}
          a: {on: {go: b.y, recall: deep}}
          b: {initial: x, states: {x: {}, y: {on: {back: '#m.p.a'}}}})";

TEST(ChartRules, Rule07HistoryIsShallowUnlessItSaysDeep) {
  Scenario chart(kHistories);
  EXPECT_EQ(chart.Do("send aimed").states(), "p.b.y");
  EXPECT_EQ(chart.Do("send leave").Do("send deep").states(), "p.b.y");
  EXPECT_EQ(chart.Do("send leave").Do("send shallow").states(), "p.b.x");
}

TEST(ChartRules, Rule07HistoryWithNoMemoryOrTargetTakesTheParentsInitialState) {
  EXPECT_EQ(Scenario(kHistories).Do("send deep").states(), "p.a");
}

TEST(ChartRules, Rule07HistoryTargetedFromInsideItsParentLeavesTheParentAlone) {
  Scenario chart(kHistories);
  chart.Do("send aimed").Do("send leave").Do("send deep").Do("send back");
  EXPECT_EQ(chart.Do("send recall").moves(), "-p.a +p.b +p.b.y");
}

TEST(ChartRules, Rule08TargetsResolveFromTheParentTheSourceOrAnId) {
  Scenario chart(R"(
    id: m
    initial: a
    states:
      a: {on: {sibling: b.y}}
      b:
        id: bee
        initial: x
        on: {child: .x, byPath: '#m.a'}
        states: {x: {on: {byId: '#bee.y'}}, y: {}})");
  EXPECT_EQ(chart.Do("send sibling").states(), "b.y");
  EXPECT_EQ(chart.Do("send child").states(), "b.x");
  EXPECT_EQ(chart.Do("send byId").states(), "b.y");
  EXPECT_EQ(chart.Do("send byPath").states(), "a");
}

TEST(ChartRules, Rule09AnAncestorDoesNotTakeAnEventThatOneRegionTook) {
  Scenario chart(R"(
    type: parallel
    on: {e: {actions: outer}}
    states:
      left: {}
      right: {on: {e: {actions: inner}}})");
  EXPECT_EQ(chart.Do("send e").actions(), "inner");
}

constexpr absl::string_view kThreeRegions = R"(
    id: m
    initial: p
    states:
      p:
        type: parallel
        states:
          a: {on: {cross: b.y}}
          b: {initial: x, states: {x: {}, y: {}}}
          c: {initial: x, states: {x: {on: {go: y}}, y: {}}})";

TEST(ChartRules, Rule10ATransitionBetweenRegionsResetsThemAllAndLoadsWithAWarning) {
  Scenario chart(kThreeRegions);
  EXPECT_EQ(chart.Do("send go").Do("send cross").moves(),
            "-p.c.y -p.c -p.b.x -p.b -p.a +p.a +p.b +p.b.y +p.c +p.c.x");
  EXPECT_THAT(LoadWarnings(Yaml(kThreeRegions)), HasSubstr(R"(also resets the region "p.c")"));
}

TEST(ChartRules, Rule11AnEventlessTransitionThatChangesNothingWaitsForTheNextEvent) {
  Scenario chart("always: {actions: ping}");
  EXPECT_EQ(chart.actions(), "ping");
  EXPECT_EQ(chart.Do("send unknown").actions(), "ping");
}

TEST(ChartRules, Rule11AnEventlessTransitionGoesOnWhileItChangesVariables) {
  Scenario chart("{context: {n: 0}, always: {if: n < 3, do: n++}}");
  EXPECT_EQ(chart.variable("n"), "3");
  EXPECT_EQ(chart.Do(R"(set {"n": -5})").variable("n"), "3");
}

TEST(ChartRules, Rule12DoneEventsCascadeThroughCompleteParallelStates) {
  Scenario chart(R"(
    initial: p
    states:
      p:
        type: parallel
        onDone: {actions: all-done}
        states:
          ready: {type: final}
          work:
            onDone: {do: emit(event.data.result)}
            initial: a
            states: {a: {on: {go: end}}, end: {type: final, output: {result: fine}}})");
  EXPECT_EQ(chart.actions(), "");
  EXPECT_EQ(chart.Do("send go").actions(), "fine all-done");
}

TEST(ChartRules, Rule12ACompleteParallelRootEndsTheMachineAtOnce) {
  Scenario chart(R"(
    type: parallel
    states:
      work:
        onDone: {actions: too-late}
        initial: a
        states: {a: {on: {go: end}}, end: {type: final}})");
  EXPECT_EQ(chart.Do("send go").status(), "succeeded");
  EXPECT_EQ(chart.actions(), "");
}

TEST(ChartRules, Rule13TimersAreArmedOnEntryInKeyOrderAndNamedDelaysAreReadThen) {
  Scenario chart(R"(
    context: {base: 500}
    delays: {twice: base * 2}
    after:
      twice: {actions: named}
      1s: {actions: fixed})");
  chart.Do(R"(set {"base": 1})");
  EXPECT_EQ(chart.Do("advance 999ms").actions(), "");
  EXPECT_EQ(chart.Do("advance 1ms").actions(), "named fixed");
}

TEST(ChartRules, Rule14AtTheEndAllExitActionsRunAndTheLastStatesStayVisible) {
  Scenario chart(R"(
    exit: root-out
    type: parallel
    states:
      a: {type: final, exit: a-out, tags: [over]}
      b: {type: final, exit: b-out})");
  EXPECT_EQ(chart.actions(), "b-out a-out root-out");
  EXPECT_EQ(chart.states(), "a b");
  EXPECT_EQ(chart.tags(), "over");
}

TEST(ChartRules, Rule15AFailedTaskThatNothingHandlesIsAcceptedAndIsAFault) {
  Scenario chart("invoke: {src: Charge}");
  EXPECT_EQ(chart.Do("complete Charge failure").outcome(), v1::OUTCOME_APPLIED);
  EXPECT_EQ(chart.status(), "faulted");
  EXPECT_THAT(chart.reason(), HasSubstr(R"("Charge" failed, and no transition handles that)"));
}

}  // namespace
}  // namespace statehive
