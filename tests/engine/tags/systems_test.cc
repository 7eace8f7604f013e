#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/support/scenario.h"

namespace statehive {
namespace {

using ::testing::HasSubstr;

TEST(Systems, WithWithoutWithAnyStateAndIfAllChoose) {
  Scenario npc(R"(
      context: {runs: 0, on: true}
      initial: up
      states: {up: {on: {lie: down}}, down: {}}
      systems:
        - {with: [A, B], without: [C], withAny: [D, E], state: up, if: on, do: runs++}
  )");
  const auto runs_after = [&](absl::string_view line) {
    return npc.Do(line).Do(R"(set {"runs": 0})").Do("tick 2").variable("runs");
  };
  EXPECT_EQ(runs_after("tag +A +D"), "0");
  EXPECT_EQ(runs_after("tag +B"), "2");
  EXPECT_EQ(runs_after("tag +C"), "0");
  EXPECT_EQ(runs_after("tag -C -D"), "0");
  EXPECT_EQ(runs_after("tag +E"), "2");
  EXPECT_EQ(runs_after(R"(set {"on": false})"), "0");
  EXPECT_EQ(runs_after(R"(set {"on": true})"), "2");
  EXPECT_EQ(runs_after("send lie"), "0");
}

TEST(Systems, APeriodCountsFromWhenTheInstanceBeganToMatch) {
  Scenario npc(R"(
      context: {seconds: 0}
      systems: [{with: Poison, without: Calm, every: 1s, do: seconds += dt}]
  )");
  EXPECT_EQ(npc.Do("advance 705ms").Do("tag +Poison").Do("advance 999ms").variable("seconds"), "0");
  EXPECT_EQ(npc.Do("advance 1ms").variable("seconds"), "1");
  npc.Do("advance 900ms").Do("tag +Calm").Do("tag -Calm");
  EXPECT_EQ(npc.Do("advance 999ms").variable("seconds"), "1");
  EXPECT_EQ(npc.Do("advance 1ms").variable("seconds"), "2");
}

TEST(Systems, APeriodOrATickThatEndsJustAsTheTagExpiresStillRuns) {
  Scenario npc(R"(
      context: {periods: 0, ticks: 0}
      tagRules: {Poison: {duration: 3s}, Haste: {duration: 1500ms}}
      systems:
        - {with: Poison, every: 1s, do: periods += stacks('Poison')}
        - {with: Haste, do: ticks++}
  )");
  npc.Do("tag +Poison +Haste").Do("advance 1m");
  EXPECT_EQ(npc.variable("periods"), "3");
  EXPECT_EQ(npc.variable("ticks"), "90");
}

TEST(Systems, TheyRunInTheOrderWrittenWhateverTheirPeriods) {
  Scenario npc(R"(
      context: {log: ''}
      systems:
        - {do: log += 'a'}
        - {every: 100ms, do: log += 'B'}
        - {do: log += 'c'}
        - {every: 50ms, do: log += 'D'}
  )");
  EXPECT_EQ(npc.Do("tick 7").variable("log"), R"("acacacDacacaBcDac")");
}

TEST(Systems, AllSeeTheSameTagsInOneTick) {
  Scenario npc(R"(
      context: {log: ''}
      tagRules: {Egg: {}, Hen: {onAdd: log += '!'}}
      systems:
        - {with: Egg, do: "removeTag('Egg'); addTag('Hen'); log += hasTag('Hen') ? '?' : 'e'"}
        - {with: Egg, do: log += 'E'}
        - {with: Hen, do: log += 'h'}
  )");
  EXPECT_EQ(npc.Do("tag +Egg").Do("tick").tags(), "Hen");
  EXPECT_EQ(npc.Do("tick").variable("log"), R"("eE!h")");
}

TEST(Systems, WhatOneDoesToVariablesWakesTheMachine) {
  constexpr absl::string_view kDrain = R"(
      context: {hp: 3}
      systems: [{with: Poison, every: 1s, do: hp--}])";
  Scenario chart(absl::StrCat(kDrain, R"(
      initial: well
      states: {well: {always: {if: hp == 0, target: dead}}, dead: {}}
  )"));
  Scenario tree(absl::StrCat(kDrain, R"(
      stateTree:
        children: [{name: well, transitions: [{on: tick, if: hp == 0, target: dead}]}, {name: dead}]
  )"));
  for (Scenario* npc : {&chart, &tree}) {
    EXPECT_EQ(npc->Do("tag +Poison").Do("advance 2999ms").states(), "well");
    EXPECT_EQ(npc->Do("advance 1ms").states(), "dead");
  }
}

TEST(Systems, AnErrorInOneFaultsTheInstanceAndUndoesTheOthers) {
  Scenario npc(R"(
      context: {runs: 0, nothing: null}
      systems: [{do: runs++; addTag('A')}, {without: A, do: runs = nothing.at.all}]
  )");
  EXPECT_EQ(npc.Do("tick").status(), "faulted");
  EXPECT_EQ(npc.variable("runs"), "0");
  EXPECT_EQ(npc.tags(), "");
}

// A century has 190 billion ticks, so this ends only if none of them is run.
TEST(Systems, AnInstanceThatMatchesNoneIsNotTicked) {
  Scenario npc("{context: {seconds: 0}, systems: [{with: Burning, do: seconds += dt}]}");
  EXPECT_EQ(npc.Do("advance 36000d").variable("seconds"), "0");
  EXPECT_NE(npc.Do("tag +Burning").Do("tick").variable("seconds"), "0");
  EXPECT_TRUE(npc.Do("tag -Burning").Do("advance 36000d").changes().empty());
}

class Regeneration : public SystemNode {
 public:
  explicit Regeneration(NodeSetup& setup)
      : rate_(setup.Required<double>("rate")),
        hp_(setup.UseVariable("hp")),
        tag_(setup.UseTag("Regen")) {}

  void Run(NodeContext& context) const override {
    const double hp = context.Get(hp_).number() + context.Get(rate_) * context.Stacks(tag_);
    context.Set(hp_, Value::Number(hp));
    if (hp >= 10) context.RemoveTag(tag_);
  }

 private:
  Parameter<double> rate_;
  VariableHandle hp_;
  TagHandle tag_;
};

TEST(Systems, OneMayBeWrittenInCpp) {
  ScenarioOptions options;
  options.world.nodes.Add<Regeneration>("Regeneration");
  Scenario npc(
      "{context: {hp: 0}, systems: [{with: Regen, system: Regeneration, params: {rate: 4}}]}",
      options);
  EXPECT_EQ(npc.Do("tag +Regen").Do("advance 1s").variable("hp"), "12");
  EXPECT_EQ(npc.tags(), "");
  const std::string errors =
      LoadErrors(Yaml("systems: [{system: Regeneration, params: {rate: 1}}]"), options.world.nodes);
  EXPECT_THAT(errors, HasSubstr(R"(no variable "hp")"));
  EXPECT_THAT(errors, HasSubstr(R"(no tag "Regen")"));
}

TEST(Systems, WrongOnesAreRefusedWithTheirLine) {
  EXPECT_THAT(LoadErrors(Yaml("systems: [{with: A}]")),
              HasSubstr("test.yaml:1:11: a system has either"));
  EXPECT_THAT(LoadErrors(Yaml("systems: [{every: 0s, do: emit('x')}]")), HasSubstr("at least 1ms"));
  EXPECT_THAT(LoadErrors(Yaml("systems: [{state: gone, do: emit('x')}]")), HasSubstr("no state"));
  EXPECT_THAT(LoadErrors(Yaml("systems: [{system: Missing}]")), HasSubstr("no C++ system"));
  EXPECT_THAT(LoadErrors(Yaml("tagRules: {A: {maxStacks: 256}}")), HasSubstr("from 1 to 255"));
  EXPECT_THAT(LoadErrors(Yaml("{tagRules: {A: {}}, invariants: [addTag('A')]}")),
              HasSubstr("is an action"));
}

}  // namespace
}  // namespace statehive
