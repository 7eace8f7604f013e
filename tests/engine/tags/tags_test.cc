#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/support/scenario.h"
#include "tests/support/test_world.h"

namespace statehive {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr absl::string_view kRules = R"(
    id: hero
    context: {log: ''}
    initial: land
    on:
      afflict: {do: addTag(event.data.tag)}
    states:
      land: {on: {dive: water}}
      water: {tags: [Wet], on: {surface: land}}
    tagRules:
      Poison: {duration: 10s, maxStacks: 2, blockedBy: [Immune], onAdd: log += 'P', onRemove: log += 'p'}
      Immune: {removes: [Poison]}
      Wet: {removes: [Burning], onAdd: log += 'W', onRemove: log += 'w'}
      Burning:
)";

Command TagCommand(absl::string_view id, absl::string_view add) {
  return {.kind = Command::Kind::kTags,
          .id = id,
          .data = Value::Array({Value::Array({Value::String(add)}), Value()})};
}

int StacksOf(const Report& report, const std::string& tag) {
  return report.instance().tag_details().at(tag).stacks();
}

TEST(Tags, AnInstanceWithOnlyVariablesHasThem) {
  Scenario rock("tagRules: {Mossy: {}}");
  EXPECT_EQ(rock.Do("tag +Mossy").tags(), "Mossy");
  EXPECT_THAT(rock.changes()[0].added_tags(), ElementsAre("Mossy"));
  EXPECT_EQ(rock.changes()[0].cause().kind(), v1::Cause::KIND_TAGS);
  EXPECT_EQ(rock.Do("tag -Mossy").tags(), "");
  EXPECT_THAT(rock.changes()[0].removed_tags(), ElementsAre("Mossy"));
  EXPECT_TRUE(rock.Do("tag -Mossy").changes().empty());
}

TEST(Tags, RemovingAffectsOnlyTheAddedPart) {
  Scenario hero(kRules);
  EXPECT_EQ(hero.Do("send dive").Do("tag -Wet").tags(), "Wet");
  EXPECT_EQ(hero.Do("tag +Wet").Do("send surface").tags(), "Wet");
  EXPECT_EQ(hero.Do("tag -Wet").tags(), "");
  EXPECT_EQ(hero.variable("log"), R"("Ww")");
}

TEST(Tags, OneThatIsNeverNamedIsAnErrorWithASuggestion) {
  Scenario hero(kRules);
  EXPECT_EQ(hero.Do("tag +Wet +Poisen").outcome(), v1::OUTCOME_ERROR);
  EXPECT_THAT(hero.message(), HasSubstr(R"(did you mean "Poison"?)"));
  EXPECT_EQ(hero.tags(), "");
  EXPECT_THAT(hero.Do(R"(send afflict {"tag": "Imune"})").message(), HasSubstr(R"("Immune"?)"));
  EXPECT_EQ(hero.Do(R"(send afflict {"tag": "Immune"})").tags(), "Immune");
  EXPECT_THAT(LoadErrors(Yaml("tagRules: {Swim: {onAdd: addTag('Swin')}}")),
              HasSubstr(R"(did you mean "Swim"?)"));
  EXPECT_THAT(LoadWarnings(Yaml("{tagRules: {Swim: {}}, systems: [{with: Swin, do: emit('x')}]}")),
              HasSubstr(R"(did you mean "Swim"?)"));
}

TEST(Tags, AddingAgainAddsAStackUpToTheLimitAndRestartsTheDuration) {
  Scenario hero(kRules);
  EXPECT_EQ(StacksOf(hero.Do("tag +Poison"), "Poison"), 1);
  EXPECT_EQ(StacksOf(hero.Do("advance 6s").Do("tag +Poison +Poison"), "Poison"), 2);
  EXPECT_EQ(hero.instance().tag_details().at("Poison").expire_time().seconds(), 16);
  EXPECT_EQ(hero.Do("advance 9999ms").tags(), "Poison");
  EXPECT_EQ(hero.Do("advance 1ms").tags(), "");
  EXPECT_EQ(hero.variable("log"), R"("Pp")");
}

TEST(Tags, ABlockedAddSaysSo) {
  Scenario hero(kRules);
  EXPECT_EQ(hero.Do("tag +Immune").Do("tag +Poison").outcome(), v1::OUTCOME_GUARD_REFUSED);
  EXPECT_EQ(hero.message(), R"("Poison" is blocked by "Immune")");
  EXPECT_EQ(hero.Do("tag +Poison +Burning").outcome(), v1::OUTCOME_APPLIED);
  EXPECT_EQ(hero.message(), R"("Poison" is blocked by "Immune")");
  EXPECT_EQ(hero.Do("tag +Poison -Immune -Burning").tags(), "Poison");
}

TEST(Tags, OnRemoveRunsOnceHoweverTheTagGoes) {
  for (const absl::string_view way : {"tag -Poison", "tag +Immune", "advance 10s"}) {
    Scenario hero(kRules);
    EXPECT_EQ(hero.Do("tag +Poison").Do(way).Do("advance 1m").variable("log"), R"("Pp")") << way;
  }
  Scenario restarted("tagRules: {Lit: {onRemove: emit('out')}}");
  EXPECT_EQ(restarted.Do("tag +Lit").Do("restart").actions(), "out");
  EXPECT_EQ(restarted.tags(), "");
}

TEST(Tags, OneThatAStateGrantsRunsItsHooksAndRemovesOthers) {
  Scenario hero(kRules);
  EXPECT_EQ(hero.Do("tag +Burning").Do("send dive").tags(), "Wet");
  EXPECT_EQ(hero.Do("send surface").variable("log"), R"("Ww")");
}

TEST(Tags, HooksThatUndoEachOtherFailTheStep) {
  Scenario loop("tagRules: {A: {onAdd: removeTag('A'), onRemove: addTag('A')}}");
  EXPECT_THAT(loop.Do("tag +A").message(), HasSubstr("loops through the onAdd and onRemove"));
  EXPECT_EQ(loop.tags(), "");
}

TEST(Tags, HooksOfAStepThatFailedAreUndoneBeforeTheFaultState) {
  Scenario swimmer(R"yaml(
      context: {speed: 4}
      invariants: ["!In('deep')"]
      onFault: safe
      tagRules: {Swim: {onAdd: speed /= 2, onRemove: speed *= 2}}
      initial: shore
      states: {shore: {after: {1s: deep}}, deep: {tags: [Swim]}, safe: {}}
  )yaml");
  EXPECT_EQ(swimmer.Do("advance 2s").states(), "safe");
  EXPECT_EQ(swimmer.variable("speed"), "4");
}

TEST(Tags, AnExpiryThatFailsIsTriedAgainAndNotLost) {
  Scenario hero(R"(
      context: {hp: 10}
      invariants: [hp > 0]
      onFault: safe
      tagRules: {Buff: {duration: 2s, onAdd: hp += 10, onRemove: hp -= 10}}
      initial: out
      states: {out: {}, safe: {}}
  )");
  EXPECT_EQ(hero.Do("tag +Buff").Do(R"(set {"hp": 3})").Do("advance 3s").status(), "faulted");
  EXPECT_EQ(hero.Do(R"(set {"hp": 50})").Do("resume").Do("tick").tags(), "");
  EXPECT_EQ(hero.variable("hp"), "40");
}

TEST(Tags, APauseFreezesTheirExpiry) {
  Scenario hero(kRules);
  hero.Do("tag +Poison").Do("advance 4s").Do("pause").Do("advance 1h");
  EXPECT_EQ(hero.Do("tag +Wet").outcome(), v1::OUTCOME_ERROR);
  EXPECT_EQ(hero.Do("resume").Do("advance 5999ms").tags(), "Poison");
  EXPECT_EQ(hero.Do("advance 1ms").tags(), "");
}

TEST(Tags, AChartReactsAtOnceAndATreeAtItsNextTick) {
  Scenario chart(R"(
      tagRules: {Stunned: {duration: 2s}}
      initial: free
      states:
        free: {always: {if: hasTag('Stunned'), target: dazed}}
        dazed: {always: {if: stacks('Stunned') == 0, target: free}}
  )");
  EXPECT_EQ(chart.Do("tag +Stunned").states(), "dazed");
  EXPECT_EQ(chart.Do("advance 2s").states(), "free");

  Scenario tree(R"(
      tagRules: {Stunned: {}}
      stateTree:
        children:
          - {name: dazed, if: hasTag('Stunned')}
          - {name: free, transitions: [{on: tick, if: hasTag('Stunned'), target: dazed}]}
  )");
  EXPECT_EQ(tree.Do("advance 1s").Do("tag +Stunned").states(), "free");
  EXPECT_EQ(tree.Do("tick").states(), "dazed");
}

TEST(Tags, TheyCarryOverAMigrationByNameWithTheirExpiry) {
  TestWorld world;
  world.Put(
      Yaml("{id: hero, tagRules: {Old: {}, Poison: {duration: 10s, maxStacks: 3}, Wet: {}}}"));
  world.Create("hero", "h");
  for (const char* tag : {"Old", "Poison", "Poison", "Poison", "Wet"})
    world.Apply(TagCommand("h", tag));
  world.Advance("4s");
  world.Put(Yaml(R"({id: hero, tagRules: {Wet: {duration: 1m, onAdd: emit('again')},
                                           Poison: {duration: 1h, maxStacks: 2}}})"));
  const Report moved = world.Migrate("h");
  EXPECT_EQ(moved.tags(), "Wet Poison");
  EXPECT_EQ(moved.actions(), "");
  EXPECT_THAT(moved.changes()[0].removed_tags(), ElementsAre("Old"));
  EXPECT_EQ(StacksOf(moved, "Poison"), 2);
  EXPECT_EQ(moved.instance().tag_details().at("Poison").expire_time().seconds(), 10);
  EXPECT_EQ(moved.instance().tag_details().at("Wet").expire_time().seconds(), 64);
}

TEST(Tags, ADefinitionWithoutThemPaysNoMemoryForThem) {
  const auto words = [](absl::string_view yaml) {
    return LoadDefinition(Yaml(yaml), {})->machine->layout().row_words;
  };
  EXPECT_EQ(words("id: bare"), 4);  // Revision, transition time, states and rare fields.
  EXPECT_EQ(words("tags: [A, B]"), 5);
  // With rules, all the tags that have no duration share one timer.
  EXPECT_EQ(words("tagRules: {A: {}, B: {}}"), 7);
}

TEST(Tags, AComputedDurationIsRefusedWithWhatToWrite) {
  for (const absl::string_view yaml :
       {"tagRules: {Wet: {duration: {expr: 2 * 3}}}", "systems: [{every: {expr: 5}, do: ';'}]",
        "{delays: {long: 5 * 1000}, tagRules: {Wet: {duration: long}}}"}) {
    EXPECT_THAT(std::string(LoadDefinition(Yaml(yaml), {}).status().message()),
                testing::HasSubstr("write a literal duration"));
  }
}

}  // namespace
}  // namespace statehive
