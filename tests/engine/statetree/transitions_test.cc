// Which transition of a tree wins. The numbers are those of docs/state-trees.md.
#include <gmock/gmock.h>

#include <set>

#include "tests/support/scenario.h"
#include "tests/support/test_world.h"

namespace statehive {
namespace {

using testing::HasSubstr;

TEST(TreeTransitions, Rule12ATickRunsEvaluatorsGlobalTasksStateTasksThenTransitions) {
  Scenario tree(R"(
    stateTree:
      evaluators: [{tick: emit('evaluator')}]
      globalTasks: [{tick: emit('global')}]
      tasks: [{tick: emit('root')}]
      children:
        - name: a
          tasks: [{tick: emit('leaf')}]
          transitions: [{on: tick, actions: transition}])");
  EXPECT_EQ(tree.Do("tick").actions(), "evaluator global root leaf transition");
}

TEST(TreeTransitions, Rule12TickTransitionsWaitForATick) {
  Scenario tree(R"(
    context: {go: false}
    on: {poke: {}}
    stateTree: {transitions: [{on: tick, if: go, target: succeeded}]})");
  EXPECT_EQ(tree.Do("tick 9").Do(R"(set {"go": true})").Do("send poke").status(), "running");
  EXPECT_EQ(tree.Do("tick").status(), "succeeded");
}

constexpr absl::string_view kTargets = R"(
    stateTree:
      transitions: [{on: event, event: '*', target: failed}]
      children:
        - name: a
          transitions:
            - {on: event, event: next, target: next}
            - {on: event, event: skip, target: nextSelectable}
            - {on: event, event: stay, target: none}
            - {on: event, event: win, target: succeeded}
        - {name: b, if: 'false'}
        - {name: c})";

TEST(TreeTransitions, Rule13NextSelectableSkipsSiblingsAndNextDoesNot) {
  EXPECT_EQ(Scenario(kTargets).Do("send skip").states(), "c");
  EXPECT_EQ(Scenario(kTargets).Do("send next").reason(), "by the transition root --*--> failed");
}

TEST(TreeTransitions, Rule15ATickTransitionToNoneHoldsACompletionBack) {
  Scenario tree(R"(
      context: {busy: true, done: false}
      stateTree:
        children:
          - name: a
            tasks: [{succeedIf: done}]
            transitions: [{on: tick, if: busy, target: none}, {on: succeeded, target: b}]
          - {name: b})");
  EXPECT_EQ(tree.Do(R"(set {"done": true})").Do("tick 5").states(), "a");
  EXPECT_EQ(tree.Do(R"(set {"busy": false})").Do("tick").states(), "b");
}

TEST(TreeTransitions, Rule13NoneStopsTheSearchAndSucceededEndsTheTree) {
  Scenario tree(kTargets);
  EXPECT_EQ(tree.Do("send stay").outcome(), v1::OUTCOME_APPLIED);
  EXPECT_TRUE(tree.changes().empty());
  EXPECT_EQ(tree.Do("send win").status(), "succeeded");
  EXPECT_EQ(tree.states(), "a");
}

TEST(TreeTransitions, Rule13AStateCannotBeNamedAfterATarget) {
  EXPECT_THAT(LoadErrors(Yaml("stateTree: {children: [{name: failed}]}")),
              HasSubstr(R"(cannot be called "failed")"));
}

TEST(TreeTransitions, Rule14TheHighestPriorityWinsAndThenTheOneNearestTheLeaf) {
  Scenario tree(R"(
    stateTree:
      transitions:
        - {on: event, event: tie, actions: root}
        - {on: event, event: rank, actions: root, priority: high}
        - {on: event, event: '*', target: shut, priority: critical}
      children:
        - name: a
          transitions:
            - {on: event, event: tie, actions: low, priority: low}
            - {on: event, event: '*', actions: leaf}
        - {name: shut, if: 'false'}
        - {name: other})");
  EXPECT_EQ(tree.Do("send tie").actions(), "leaf");
  EXPECT_EQ(tree.Do("send rank").actions(), "root");
}

TEST(TreeTransitions, Rule15ATickTransitionComesBeforeACompletionOfTheSameTick) {
  Scenario tree(R"(
    context: {n: 0}
    stateTree:
      children:
        - name: a
          tasks: [{tick: n++, succeedIf: n > 0, completed: emit('completed')}]
          transitions:
            - {on: succeeded, target: done, priority: critical}
            - {on: tick, target: ticked, priority: low}
        - {name: done}
        - {name: ticked})");
  EXPECT_EQ(tree.Do("tick").states(), "ticked");
  EXPECT_EQ(tree.actions(), "");
}

TEST(TreeTransitions, Rule15TheSearchStartsAtTheCompletedStateAndFallsBackOnTheRoot) {
  Scenario tree(R"(
    stateTree:
      transitions: [{on: failed, actions: root}]
      children:
        - name: p
          tasks: [{task: Work}]
          children: [{name: a, transitions: [{on: completed, actions: below}]}])");
  EXPECT_EQ(tree.Do("complete Work success").moves(), "-p.a -p +p +p.a");
  EXPECT_THAT(tree.detail(), HasSubstr("reselected from the root"));
  EXPECT_EQ(tree.Do("complete Work failure").actions(), "root");
}

constexpr absl::string_view kDelays = R"(
    context: {armed: true}
    stateTree:
      children:
        - name: a
          transitions:
            - on: event
              event: fuse
              if: armed
              delay: 2s
              target: b
              do: emit(`${event.data.n} from ${event.sender}`)
            - {on: event, event: reset, target: a}
        - {name: b})";

TEST(TreeTransitions, Rule16ADelayIsArmedOnceKeepsItsEventAndIsNotAskedAgain) {
  Scenario tree(kDelays);
  tree.Do(R"(send fuse {"n": 1})").Do("advance 1s").Do(R"(send fuse {"n": 2})");
  EXPECT_EQ(tree.Do(R"(set {"armed": false})").Do("advance 1s").states(), "b");
  EXPECT_EQ(tree.actions(), "1 from undefined");
}

TEST(TreeTransitions, Rule16ADelayedEventKeepsItsSender) {
  TestWorld world;
  world.Put(Yaml(kDelays));
  world.Put(Yaml(R"({id: match, entry: {do: "send('bomb', 'fuse', {n: 1});"}})"));
  world.Create("test", "bomb");
  world.Create("match", "match-1");
  EXPECT_EQ(world.Advance("2s").actions(), "1 from match-1");
}

TEST(TreeTransitions, Rule16ADelayIsCancelledWhenItsStateExits) {
  Scenario tree(kDelays);
  EXPECT_EQ(tree.Do("send fuse").timers(), "a/delay/b");
  EXPECT_EQ(tree.Do("send reset").timers(), "");
  EXPECT_EQ(tree.Do("advance 5s").states(), "a");
}

TEST(TreeTransitions, Rule16ACompletedStateWaitsForItsDelayWhichJitterMovesEitherWay) {
  std::set<int64_t> seconds;
  for (int seed = 0; seed < 30; ++seed) {
    const Scenario tree(R"(
      stateTree:
        tasks: [{wait: 0}]
        transitions: [{on: succeeded, delay: 10s, jitter: 2s, target: succeeded}])",
                        {.seed = seed});
    seconds.insert(tree.instance().timers(0).due_time().seconds());
  }
  EXPECT_THAT(seconds, testing::ElementsAre(8, 9, 10, 11));
}

TEST(TreeTransitions, Rule17InstantCompletionsChainFiveTimesAndThenWaitForATick) {
  Scenario tree(R"(
    context: {entries: 0}
    stateTree: {children: [{name: a, tasks: [{enter: entries++, succeedIf: 'true'}]}]})");
  EXPECT_EQ(tree.variable("entries"), "6");
  EXPECT_EQ(tree.Do("tick").variable("entries"), "11");
}

TEST(TreeTransitions, ALoopOfRaisedEventsFailsItsStepAndIsNamed) {
  Scenario tree("{on: {echo: {do: raise('echo')}}, stateTree: {}}");
  EXPECT_THAT(tree.Do("send echo").message(), HasSubstr(R"(loops through "echo")"));
}

constexpr absl::string_view kDiver = R"(
  context: {air: 9, seen: -1, polls: 0}
  on: {leak: {do: air = 0}}
  stateTree:
    children:
      - name: diving
        transitions:
          - {on: tick, do: polls += 1, priority: low}
          - {on: tick, if: air == 0, target: surface, do: seen = dt}
          - {on: tick, if: air == 1, target: none}
        children:
          - {name: sink, tasks: [{task: Sink}], transitions: [{on: succeeded, target: next}]}
          - name: work
            tasks: [{enter: air -= 5, succeedIf: 'true'}]
            transitions: [{on: succeeded, target: next}]
          - {name: rest, tasks: [{task: Rest}]}
      - {name: surface})";

TEST(TreeTransitions, Rule12ATickTransitionThatHoldsComesBeforeACompletionBetweenTicks) {
  Scenario diver(kDiver);
  diver.Do("send leak");
  EXPECT_EQ(diver.Do("complete Sink success").states(), "surface");
  EXPECT_EQ(diver.variable("seen"), "0");
  EXPECT_EQ(diver.tasks(), "");
}

TEST(TreeTransitions, Rule12SoItDoesInAChainOfCompletionsAndOneWithNoTargetWaitsForItsTick) {
  Scenario diver(kDiver, {.variables = R"({"air": 5})"});
  EXPECT_EQ(diver.Do("complete Sink success").states(), "surface");
  EXPECT_EQ(diver.variable("polls"), "0");
}

TEST(TreeTransitions, Rule15NoneHoldsACompletionBetweenTicksToo) {
  Scenario diver(kDiver, {.variables = R"({"air": 1})"});
  EXPECT_EQ(diver.Do("complete Sink success").states(), "diving.sink");
  diver.Do(R"(set {"air": 9})");
  EXPECT_EQ(diver.Do("tick").states(), "diving.rest");
}

}  // namespace
}  // namespace statehive
