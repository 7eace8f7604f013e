// spawn(), and what passes between a parent and its children.
#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "tests/support/scenario.h"
#include "tests/support/test_world.h"

namespace statehive {
namespace {

using testing::HasSubstr;

constexpr absl::string_view kBoss = R"yaml(
    id: boss
    context: {heard: [], failure: null, running: []}
    initial: busy
    on:
      hire: {do: "spawn(event.data.kind ?? 'hand', event.data.id, event.data.vars, {detached: event.data.detached})"}
      statehive.child.done: {do: heard.push(event.data); running = children()}
      statehive.spawn.failed: {do: failure = event.data}
    states:
      busy: {on: {finish: over}}
      over: {type: final})yaml";
constexpr absl::string_view kHand = R"yaml(
    id: hand
    context: {pay: 1, boss: null}
    entry: {do: boss = parent}
    initial: working
    on: {hire: {do: "spawn('hand', event.data.id)"}}
    states:
      working: {on: {win: won, lose: lost, sulk: sulking}}
      sulking: {exit: {do: pay = pay.a.b}}
      won: {type: final, output: {double: {expr: 2 * pay}}}
      lost: {type: final, status: failed})yaml";

class Family : public testing::Test, public TestWorld {
 protected:
  Family() {
    Put(Yaml(kBoss));
    Put(Yaml(kHand));
    Create("boss", "b");
  }
  Report Hire(absl::string_view id, absl::string_view more = "") {
    return Send("b", "hire", absl::StrCat(R"({"id": ")", id, "\"", more, "}"));
  }
};

TEST_F(Family, AChildKnowsItsParentAndReportsItsEnd) {
  Hire("h1", R"(, "vars": {"pay": 4})");
  EXPECT_THAT(Hire("h2").instance().children(), testing::ElementsAre("h1", "h2"));
  EXPECT_EQ(Get("h1").variable("boss"), R"("b")");
  EXPECT_EQ(Get("h1").instance().parent(), "b");
  Send("h1", "win");
  EXPECT_EQ(Get("b").variable("running"), R"(["h2"])");
  EXPECT_EQ(Send("h2", "lose").status(), "failed");
  EXPECT_EQ(Get("b").variable("heard"),
            R"([{"id":"h1","output":{"double":8},"status":"succeeded"},)"
            R"({"id":"h2","output":{"boss":"b","pay":1},"status":"failed"}])");
}

TEST_F(Family, TheParentHearsWhyASpawnFailed) {
  Create("hand", "stranger");
  EXPECT_THAT(Hire("stranger").variable("failure"), HasSubstr(R"("reason":"exists")"));
  EXPECT_THAT(Hire("x", R"(, "kind": "nobody")").variable("failure"),
              HasSubstr(R"("reason":"not-found")"));
  EXPECT_THAT(Hire("x", R"(, "vars": {"pai": 1})").variable("failure"),
              HasSubstr("has no variable"));
  EXPECT_THAT(Get("b").instance().children(), testing::IsEmpty());
  Hire("h");
  const Report again = Hire("h");
  EXPECT_THAT(again.variable("failure"), HasSubstr("it is a child already"));
  EXPECT_THAT(again.instance().children(), testing::ElementsAre("h"));
}

TEST_F(Family, AStepThatFailsSpawnsNothing) {
  Put(Yaml("{id: clumsy, context: {n: null}, on: {go: {do: \"spawn('hand', 'h'); n.a.b\"}}}"));
  Create("clumsy", "c");
  EXPECT_EQ(Send("c", "go").outcome(), v1::OUTCOME_ERROR);
  EXPECT_FALSE(Get("h").exists());
}

TEST_F(Family, AStrangerWithTheSameIdIsNotTakenForAChild) {
  Put(
      Yaml("{id: brief, initial: over, states: {over: {type: final, entry: {do: \"spawn('hand', "
           "'h')\"}}}}"));
  Create("hand", "h");
  Create("brief", "p");
  EXPECT_EQ(Get("h").status(), "running");
}

TEST_F(Family, StoppingAndDeletingReachEveryDescendantButTheDetached) {
  for (const char* id : {"paused", "done", "sulky"}) Hire(id);
  Hire("free", R"(, "detached": true)");
  Send("paused", "hire", R"({"id": "grandchild"})");
  Operate("paused", Control::kPause);
  Send("done", "win");
  Send("sulky", "sulk");
  EXPECT_THAT(Operate("b", Control::kStop).instance().children(), testing::ElementsAre("free"));
  for (const char* id : {"paused", "sulky", "grandchild"})
    EXPECT_EQ(Get(id).status(), "stopped") << id;
  EXPECT_EQ(Get("done").status(), "succeeded");
  Operate("b", Control::kDelete);
  for (const char* id : {"paused", "done", "sulky", "grandchild"})
    EXPECT_FALSE(Get(id).exists()) << id;
  EXPECT_EQ(Get("free").status(), "running");
}

TEST_F(Family, AParentThatEndsByItselfStopsItsChildren) {
  Hire("h");
  Send("b", "finish");
  EXPECT_EQ(Get("h").status(), "stopped");
}

TEST_F(Family, ARestartGivesAParentNewChildren) {
  Put(Yaml("{id: crew, entry: {do: \"spawn('hand', 'h')\"}}"));
  Create("crew", "c");
  Send("h", "win");
  EXPECT_THAT(Operate("c", Control::kRestart).instance().children(), testing::ElementsAre("h"));
  EXPECT_EQ(Get("h").states(), "working");
}

TEST_F(Family, WhatAClientDoesToAChildReachesItsParent) {
  Hire("h");
  Operate("h", Control::kStop);
  EXPECT_THAT(Get("b").variable("heard"), HasSubstr("stopped"));
  Operate("h", Control::kRestart);
  EXPECT_THAT(Get("b").instance().children(), testing::ElementsAre("h"));
  Operate("h", Control::kDelete);
  EXPECT_THAT(Get("b").variable("heard"), HasSubstr("deleted"));
  EXPECT_EQ(Hire("h").variable("failure"), "null");
}

TEST_F(Family, APausedParentHearsOfItsChildrenWhenItIsResumed) {
  Hire("h");
  Operate("b", Control::kPause);
  Send("h", "win");
  EXPECT_EQ(Get("b").variable("heard"), "[]");
  EXPECT_THAT(Operate("b", Control::kResume).variable("heard"), HasSubstr("succeeded"));
}

TEST_F(Family, AParentThatFaultsOnTheNewsStillKnowsThatTheChildHasEnded) {
  Hire("h");
  Set("b", R"({"heard": 7})");
  Send("h", "win");
  EXPECT_EQ(Get("b").status(), "faulted");
  EXPECT_THAT(Get("b").instance().children(), testing::IsEmpty());
}

TEST_F(Family, BothSidesKeepTheLinkThroughAMigration) {
  Hire("h");
  Put(Yaml(absl::StrCat(kBoss, "\n    tags: [new]")));
  Put(Yaml(absl::StrCat(kHand, "\n    tags: [new]")));
  ASSERT_EQ(Migrate("b").tags(), "new");
  ASSERT_EQ(Migrate("h").tags(), "new");
  Send("h", "win");
  EXPECT_THAT(Get("b").variable("heard"), HasSubstr("succeeded"));
}

TEST_F(Family, TreesSpawnAndAreSpawned) {
  Put(Yaml("{id: leaf, behaviorTree: {wait: 1s}}"));
  Put(Yaml(R"yaml(
    id: branch
    stateTree:
      tasks: [{enter: "spawn('leaf', self + '.leaf')"}]
      transitions: [{on: event, event: statehive.child.done, target: succeeded}])yaml"));
  Put(Yaml(R"yaml(
    id: trunk
    context: {done: false}
    on: {statehive.child.done: {do: done = true}}
    behaviorTree: {Sequence: [{do: "spawn('branch', 'br')"}, {wait: 1h}]})yaml"));
  Create("trunk", "t");
  Advance("2s");
  EXPECT_EQ(Get("br.leaf").status(), "succeeded");
  EXPECT_EQ(Get("t").variable("done"), "true");
}

TEST_F(Family, RunawaySpawningMeetsItsLimits) {
  Put(Yaml(R"yaml(
    id: bomb
    context: {width: 1, error: null}
    entry: {do: "for (let n = 0; n < width; n++) spawn(n == 0 ? 'bomb' : 'hand', self + '.' + n, n == 0 ? {width} : {})"}
    on: {statehive.spawn.failed: {do: error = event.data.error}})yaml"));
  Create("bomb", "deep");
  std::string last = "deep";
  for (int generation = 1; generation < kMaxGenerations; ++generation) last += ".0";
  EXPECT_THAT(Get(last).variable("error"), HasSubstr("limit of 16 generations"));
  Create("bomb", "wide", R"({"width": 200})");
  EXPECT_THAT(Get("wide.0").variable("error"), HasSubstr("limit of 25 children"));
  EXPECT_THAT(Create("bomb", "w", R"({"width": 10001})").message(),
              HasSubstr("limit of 10000 children"));
}

TEST(FinalStates, AFailedOneInAnyRegionFailsTheMachine) {
  Scenario job(R"yaml(
    type: parallel
    states:
      a: {initial: on, states: {on: {on: {go: bad}}, bad: {type: final, status: failed}}}
      b: {initial: on, states: {on: {on: {go: good}}, good: {type: final}}})yaml");
  EXPECT_EQ(job.Do("send go").status(), "failed");
  EXPECT_THAT(job.reason(), HasSubstr("a.bad"));
  EXPECT_THAT(
      LoadErrors(Yaml(
          "{initial: a, states: {a: {initial: b, states: {b: {type: final, status: failed}}}}}")),
      HasSubstr("only a final state that ends the machine"));
}

}  // namespace
}  // namespace statehive
