// What an instance keeps when it moves to another version.
#include <gmock/gmock.h>

#include "tests/support/test_world.h"

namespace statehive {
namespace {

using testing::HasSubstr;

class Migration : public testing::Test {
 protected:
  Report Start(absl::string_view yaml) {
    world_.Put(Yaml(yaml));
    return world_.Create("test", "x");
  }
  Report MoveTo(absl::string_view yaml, StateMap state_map = {}, absl::string_view json = "{}") {
    world_.Put(Yaml(yaml));
    return world_.Migrate("x", std::move(state_map), json);
  }

  TestWorld world_;
};

TEST_F(Migration, AStateThatIsGoneNeedsAPlaceInTheMapAndNoActionRuns) {
  Start("{initial: a, states: {a: {exit: out}}}");
  constexpr absl::string_view kRenamed = "{initial: y, states: {y: {}, z: {entry: in}}}";
  const Report refused = MoveTo(kRenamed);
  EXPECT_THAT(refused.message(), HasSubstr("give it a place in the state map"));
  EXPECT_EQ(refused.instance().version(), 1);
  EXPECT_THAT(MoveTo(kRenamed, {{"a", "q"}}).message(), HasSubstr(R"(no state "q")"));
  const Report moved = MoveTo(kRenamed, {{"a", "z"}});
  EXPECT_EQ(moved.moves(), "-a +z");
  EXPECT_EQ(moved.actions(), "");
}

TEST_F(Migration, AnEntryOfTheMapMovesTheStatesBelowItToo) {
  Start("{initial: p, states: {p: {initial: b, states: {b: {}}}}}");
  EXPECT_EQ(MoveTo("{initial: q, states: {q: {initial: a, states: {a: {}, b: {}}}}}", {{"p", "q"}})
                .states(),
            "q.b");
}

TEST_F(Migration, NewRegionsAndChildrenStartAtTheirInitialStatesHoweverDeep) {
  Start("{type: parallel, states: {a: {}, gone: {}}}");
  const Report moved = MoveTo(R"(
    type: parallel
    states:
      a: {initial: x.deep, states: {x: {initial: usual, states: {usual: {}, deep: {}}}}}
      added: {})",
                              {{"gone", ""}});
  EXPECT_EQ(moved.states(), "a.x.deep added");
}

TEST_F(Migration, StatesThatCannotBeActiveTogetherAreRefused) {
  Start("{type: parallel, states: {a: {}, b: {}}}");
  EXPECT_THAT(MoveTo("{initial: a, states: {a: {}, b: {}}}").message(),
              HasSubstr("cannot be active together"));
}

TEST_F(Migration, ATimerKeepsItsDeadlineANewOneStartsNowAndOneThatFiredStaysFired) {
  Start("after: {1s: {actions: early}, 10s: {actions: kept}, 11s: {actions: dropped}}");
  world_.Advance("4s");
  MoveTo("after: {7s: {actions: added}, 1s: {actions: early}, 10s: {actions: kept}}");
  EXPECT_EQ(world_.Advance("6s").actions(), "kept");
  EXPECT_EQ(world_.Advance("1s").actions(), "added");
}

TEST_F(Migration, ATaskKeepsItsIdAndItsClaimWhileOthersAreCancelledOrStarted) {
  const v1::Instance old = Start("invoke: [{src: Kept}, {src: Dropped}]").instance();
  world_.Claim("x", old.tasks(0).id(), "ann", kSecond);
  const Report moved =
      MoveTo("invoke: [{src: Added}, {src: Kept, timeout: 1m, onDone: {actions: done}}]");
  EXPECT_EQ(moved.tasks(), "Kept Added");
  EXPECT_EQ(moved.instance().tasks(0).claimed_by(), "ann");
  EXPECT_EQ(moved.timers(), "task/Kept/lease task/Kept/timeout");
  EXPECT_THAT(moved.changes()[0].cancelled_task_ids(), testing::ElementsAre(old.tasks(1).id()));
  EXPECT_EQ(world_.Succeed("x", old.tasks(0).id()).actions(), "done");
}

TEST_F(Migration, HistoryFollowsTheMap) {
  Start(R"(
    initial: p
    states:
      p: {initial: b, on: {leave: out}, states: {h: {type: history}, b: {}}}
      out: {})");
  world_.Send("x", "leave");
  MoveTo(R"(
    initial: out
    states:
      out: {on: {back: p.h}}
      p: {initial: a, states: {a: {}, c: {}, h: {type: history}}})",
         {{"p.b", "p.c"}});
  EXPECT_EQ(world_.Send("x", "back").states(), "p.c");
}

TEST_F(Migration, VariablesGoByNameAndTheNewInvariantsMustHold) {
  Start("context: {kept: 1, dropped: 2}");
  constexpr absl::string_view kNext =
      "{context: {added: 3, kept: 0, given: 0}, invariants: [given > 0]}";
  EXPECT_THAT(MoveTo(kNext).message(), HasSubstr("invariant"));
  EXPECT_EQ(StructAsJson(MoveTo(kNext, {}, R"({"given": 4})").instance().variables()),
            R"({"added":3,"given":4,"kept":1})");
}

TEST_F(Migration, APausedInstanceStaysPausedAndItsTimersLoseNoTime) {
  Start("after: {10s: {actions: kept}}");
  world_.Advance("4s");
  world_.Operate("x", Control::kPause, "lunch");
  world_.Advance("1h");
  EXPECT_EQ(MoveTo("after: {10s: {actions: kept}, 7s: {actions: added}}").reason(), "lunch");
  world_.Advance("1h");
  world_.Operate("x", Control::kResume);
  EXPECT_EQ(world_.Advance("5999ms").actions(), "");
  EXPECT_EQ(world_.Advance("1ms").actions(), "kept");
  EXPECT_EQ(world_.Advance("1s").actions(), "added");
}

TEST_F(Migration, AFinishedInstanceStartsNothingButTakesTheNewExpiry) {
  Start("context: {n: 1}");
  world_.Operate("x", Control::kStop);
  const Report moved = MoveTo("{invoke: {src: Work}, after: {1s: {}}, deleteAfterDone: 1m}");
  EXPECT_EQ(moved.status(), "stopped");
  EXPECT_EQ(moved.tasks(), "");
  EXPECT_EQ(moved.timers(), "deleteAfterDone");
}

TEST_F(Migration, LandingInAFinalStateEndsTheInstance) {
  Start("{initial: a, states: {a: {}}}");
  EXPECT_EQ(MoveTo("{initial: a, states: {a: {type: final}}}").status(), "succeeded");
}

TEST_F(Migration, ATreeKeepsItsWaitsAndResultsAndSelectsBelowALeafThatGainedChildren) {
  const Report old =
      Start("stateTree: {children: [{name: a, tasks: [{wait: 10s}, {task: A}], complete: all}]}");
  world_.Succeed("x", old.instance().tasks(0).id());
  world_.Advance("4s");
  const Report moved = MoveTo(R"(
    subtrees:
      chore: {params: {n: 0}, tasks: [{task: B, input: {n: {expr: n}}}]}
    stateTree:
      children:
        - name: b
          complete: all
          tasks: [{task: A}, {wait: 1h}]
          transitions: [{on: succeeded, target: succeeded}]
          children: [{name: never, if: 'false'}, {name: linked, link: chore, params: {n: 2}}])",
                              {{"a", "b"}});
  EXPECT_EQ(moved.states(), "b.linked");
  ASSERT_EQ(moved.tasks(), "B");
  EXPECT_EQ(StructAsJson(moved.instance().tasks(0).input()), R"({"n":2})");
  world_.Advance("6s");
  EXPECT_EQ(world_.Get("x").status(), "succeeded");
}

TEST_F(Migration, AChartCanBecomeATree) {
  Start("{initial: a, states: {a: {invoke: {src: Work}}}}");
  const Report moved = MoveTo(R"(
    stateTree:
      children: [{name: a, tasks: [{task: Work}], transitions: [{on: succeeded, target: succeeded}]}])");
  EXPECT_EQ(world_.Succeed("x", moved.instance().tasks(0).id()).status(), "succeeded");
}

}  // namespace
}  // namespace statehive
