// The life of a tree's tasks and evaluators. The numbers are those of docs/state-trees.md.
#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "tests/support/scenario.h"

namespace statehive {
namespace {

using testing::HasSubstr;

constexpr absl::string_view kCallbacks = R"(
    stateTree:
      children:
        - name: p
          tasks:
            - {enter: emit('+p'), completed: emit('=p'), exit: emit('-p')}
            - {enter: emit('+kept'), exit: emit('-kept'), sustain: true}
          transitions:
            - {on: event, event: self, target: p}
            - {on: event, event: away, target: q}
          children:
            - name: a
              tasks:
                - {enter: emit('+a1'), completed: emit('=a1'), exit: emit('-a1')}
                - {enter: emit('+a2'), completed: emit('=a2'), exit: emit('-a2')}
                - {wait: 1s}
              transitions:
                - {on: event, event: sibling, target: p.b, actions: between}
                - {on: succeeded, target: next}
            - {name: b, tasks: [{enter: emit('+b')}]}
        - {name: q})";

TEST(TreeTasks, Rule07ExitsRunLeafToRootAndEntersRootToLeaf) {
  Scenario tree(kCallbacks);
  EXPECT_EQ(tree.actions(), "+p +kept +a1 +a2");
  EXPECT_EQ(tree.Do("send away").actions(), "-a2 -a1 -kept -p");
}

TEST(TreeTasks, Rule07ActiveAncestorsOfTheTargetGetNoCallback) {
  EXPECT_EQ(Scenario(kCallbacks).Do("send sibling").actions(), "-a2 -a1 between +b");
}

TEST(TreeTasks, Rule07AnActiveTargetIsEnteredAgainExceptForItsSustainedTasks) {
  EXPECT_EQ(Scenario(kCallbacks).Do("send self").actions(), "-a2 -a1 -p +p +a1 +a2");
}

TEST(TreeTasks, Rule07ASustainedRemoteTaskKeepsItsIdAndItsTimeout) {
  Scenario tree(R"(
    stateTree:
      tasks: [{task: Hum, sustain: true, timeout: 2s}]
      transitions: [{on: event, event: again, target: root}, {on: failed, target: failed}])");
  const int64_t id = tree.instance().tasks(0).id();
  EXPECT_EQ(tree.Do("advance 1s").Do("send again").instance().tasks(0).id(), id);
  EXPECT_EQ(tree.Do("advance 1s").status(), "failed");
}

std::string TwoTasksThatComplete(absl::string_view rule) {
  return absl::StrCat(R"(
    stateTree:
      tasks: [{task: A}, {task: B}, {task: Music, background: true}]
      transitions: [{on: succeeded, target: succeeded}, {on: failed, target: failed}]
      complete: )",
                      rule);
}

TEST(TreeTasks, Rule08AStateCompletesWithAnyTaskThatIsNotInTheBackground) {
  Scenario tree(TwoTasksThatComplete("any"));
  EXPECT_EQ(tree.Do("complete Music failure").status(), "running");
  EXPECT_EQ(tree.Do("complete B success").status(), "succeeded");
  EXPECT_EQ(tree.changes()[0].cancelled_task_ids_size(), 1);
}

TEST(TreeTasks, Rule08WithAllItCompletesWhenAllSucceedOrOneFails) {
  Scenario tree(TwoTasksThatComplete("all"));
  EXPECT_EQ(tree.Do("complete A success").Do("tick").status(), "running");
  EXPECT_EQ(tree.Do("complete B success").status(), "succeeded");
  EXPECT_EQ(tree.Do("restart").Do("complete A failure").status(), "failed");
}

TEST(TreeTasks, Rule08AStateWithNoTasksRunsOn) {
  EXPECT_TRUE(Scenario("stateTree: {children: [{name: a}]}").Do("advance 1h").changes().empty());
}

TEST(TreeTasks, Rule08FailIfIsAskedBeforeSucceedIf) {
  Scenario tree(R"(
    context: {n: 0}
    stateTree:
      tasks: [{tick: n++, succeedIf: n == 3, failIf: n == 3}]
      transitions: [{on: failed, target: failed}])");
  EXPECT_EQ(tree.Do("tick 2").status(), "running");
  EXPECT_EQ(tree.Do("tick").status(), "failed");
}

TEST(TreeTasks, Rule09CompletedRunsLeafToRootOnlyWhenAStateCompletes) {
  Scenario tree(kCallbacks);
  EXPECT_THAT(tree.Do("send self").actions(), testing::Not(HasSubstr("=")));
  EXPECT_EQ(tree.Do("advance 1s").actions(), "=a2 =a1 =p -a2 -a1 +b");
}

TEST(TreeTasks, Rule10GlobalTasksOutlastTheStatesAndOneThatCompletesEndsTheTree) {
  Scenario tree(R"(
    stateTree:
      evaluators: [{start: emit('+eval'), stop: emit('-eval')}]
      globalTasks: [{enter: emit('+global'), exit: emit('-global')}, {task: Live}]
      tasks: [{enter: emit('+root'), exit: emit('-root')}]
      transitions: [{on: event, event: again, target: root}])");
  EXPECT_EQ(tree.actions(), "+eval +global +root");
  EXPECT_EQ(tree.Do("send again").actions(), "-root +root");
  EXPECT_EQ(tree.Do("complete Live failure").actions(), "-root -global -eval");
  EXPECT_EQ(tree.status(), "failed");
}

TEST(TreeTasks, Rule11ADerivedVariableIsCurrentAtEverySelectionAndCannotBeSet) {
  Scenario tree(R"(
    context: {hp: 9}
    on: {hit: {do: hp = 1}}
    stateTree:
      evaluators: [{name: weak, value: hp < 5}]
      transitions: [{on: event, event: hit, target: root}]
      children: [{name: flee, if: weak}, {name: fight}])");
  EXPECT_EQ(tree.Do("send hit").states(), "flee");
  EXPECT_EQ(tree.Do(R"(set {"hp": 9})").variable("weak"), "false");
  EXPECT_THAT(tree.Do(R"(set {"weak": true})").message(), HasSubstr("computed by an evaluator"));
}

TEST(TreeTasks, Rule11ATaskThatBeginsSeesWhatTheTransitionDidToADerivedVariable) {
  Scenario tree(R"(
    context: {n: 1}
    stateTree:
      evaluators: [{name: twice, value: n * 2}]
      tasks: [{task: Use, input: {twice: {expr: twice}}}]
      transitions: [{on: event, event: more, target: root, do: n = 5}])");
  EXPECT_EQ(StructAsJson(tree.Do("send more").instance().tasks(0).input()), R"({"twice":10})");
}

TEST(TreeTasks, ATreeThatReadsTheClockDoesNotSleepThroughItsMoment) {
  Scenario tree(R"(
    stateTree:
      transitions: [{on: tick, if: now() >= 2000, target: succeeded}])");
  EXPECT_EQ(tree.Do("advance 1990ms").status(), "running");
  EXPECT_EQ(tree.Do("advance 10ms").status(), "succeeded");
}

}  // namespace
}  // namespace statehive
