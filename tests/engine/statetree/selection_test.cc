// Which path a tree selects. The numbers are those of docs/state-trees.md.
#include <gmock/gmock.h>

#include <map>
#include <string>

#include "absl/strings/str_cat.h"
#include "tests/support/scenario.h"

namespace statehive {
namespace {

using testing::AllOf;
using testing::HasSubstr;

// How often each leaf comes up when the root selects among `children` 1,000 times.
std::map<std::string, int> CountSelections(absl::string_view rule, absl::string_view children) {
  Scenario tree(absl::StrCat("stateTree: {transitions: [{on: tick, target: root}], select: ", rule,
                             ", children: ", children, "}"),
                {.seed = 1});
  std::map<std::string, int> counts;
  for (const v1::Change& change : tree.Do("tick 1000").changes()) ++counts[change.states(0)];
  return counts;
}

TEST(TreeSelection, Rule01ConditionsAreCheckedOnlyAtSelection) {
  Scenario tree(R"(
    context: {ok: true}
    stateTree:
      transitions: [{on: event, event: think, target: root}]
      children: [{name: a, if: ok}, {name: b}])");
  EXPECT_EQ(tree.Do(R"(set {"ok": false})").Do("tick 5").states(), "a");
  EXPECT_EQ(tree.Do("send think").states(), "b");
}

TEST(TreeSelection, Rule01AStateWithAnEventIsSelectedOnlyWhileThatEventIsHandled) {
  Scenario tree(R"(
    stateTree:
      transitions: [{on: event, event: '*', target: root}]
      children: [{name: hurt, event: hit.*, if: event.data.damage > 5}, {name: idle}])");
  EXPECT_EQ(tree.states(), "idle");
  EXPECT_EQ(tree.Do(R"(send hit.fire {"damage": 9})").states(), "hurt");
  EXPECT_EQ(tree.Do(R"(send noise {"damage": 9})").states(), "idle");
}

TEST(TreeSelection, Rule02AStateWhoseChildrenAllFailGivesWayToItsSibling) {
  Scenario tree(R"(
    stateTree:
      children:
        - {name: a, tasks: [{enter: emit('a')}], children: [{name: x, if: 'false'}]}
        - {name: b})");
  EXPECT_EQ(tree.moves(), "+b");
  EXPECT_EQ(tree.actions(), "");
}

TEST(TreeSelection, Rule03SelfEntersAStateWithoutItsChildren) {
  Scenario tree(R"(
    stateTree:
      children:
        - name: a
          select: self
          transitions: [{on: event, event: in, target: a.x}]
          children: [{name: x}])");
  EXPECT_EQ(tree.states(), "a");
  EXPECT_EQ(tree.Do("send in").moves(), "+a.x");
}

TEST(TreeSelection, Rule03UtilityTakesTheHighestThatCanBeSelectedAndTiesGoInOrder) {
  const auto counts = CountSelections("utility", R"([
      {name: negative, utility: -1}, {name: unrated},
      {name: hollow, utility: 9, children: [{name: x, if: 'false'}]},
      {name: first, utility: 2}, {name: second, utility: 2}])");
  EXPECT_THAT(counts, testing::ElementsAre(testing::Key("first")));
}

TEST(TreeSelection, Rule03TheDefaultUtilityIsZero) {
  const auto counts = CountSelections("utility", "[{name: low, utility: -1}, {name: unrated}]");
  EXPECT_THAT(counts, testing::ElementsAre(testing::Key("unrated")));
}

TEST(TreeSelection, Rule03RandomIsEvenAmongTheSelectable) {
  auto counts = CountSelections("random", "[{name: a}, {name: b}, {name: c, if: 'false'}]");
  EXPECT_NEAR(counts["a"], 500, 60);
  EXPECT_EQ(counts["a"] + counts["b"], 1000);
}

TEST(TreeSelection, Rule03WeightedFollowsTheUtilitiesAndTheDefaultWeightIsOne) {
  auto counts =
      CountSelections("weighted", "[{name: a}, {name: b, utility: 3}, {name: c, utility: 0}]");
  EXPECT_NEAR(counts["a"], 250, 50);
  EXPECT_EQ(counts["a"] + counts["b"], 1000);
}

TEST(TreeSelection, Rule03AUtilityThatIsNoNumberFailsTheStep) {
  Scenario tree("stateTree: {select: utility, children: [{name: a, utility: 0 / 0}]}");
  EXPECT_THAT(tree.message(), HasSubstr("is not a number"));
  EXPECT_FALSE(tree.exists());
}

TEST(TreeSelection, Rule04AJumpChecksTheAncestorsThatAreNotActiveYet) {
  Scenario tree(R"(
    context: {open: false}
    stateTree:
      transitions: [{on: event, event: jump, target: house.attic}]
      children:
        - {name: street}
        - {name: house, if: open, children: [{name: hall}, {name: attic}]})");
  EXPECT_EQ(tree.Do("send jump").outcome(), v1::OUTCOME_GUARD_REFUSED);
  EXPECT_EQ(tree.Do(R"(set {"open": true})").Do("send jump").states(), "house.attic");
  EXPECT_EQ(tree.Do(R"(set {"open": false})").Do("send jump").moves(), "-house.attic +house.attic");
}

TEST(TreeSelection, Rule05WithNothingToSelectTheTreeFailsAndListsTheRefusals) {
  constexpr absl::string_view kTree = R"(
    context: {hp: 0}
    stateTree:
      children: [{name: a, if: hp > 1}, {name: b, event: hit}, {name: c, if: hp > 2}])";
  const Scenario tree(kTree);
  EXPECT_EQ(tree.status(), "failed");
  EXPECT_THAT(tree.reason(), AllOf(HasSubstr("hp > 1"), HasSubstr("hit"), HasSubstr("hp > 2")));
  EXPECT_THAT(LoadWarnings(Yaml(kTree)), HasSubstr("the root's last child has a condition"));
}

constexpr absl::string_view kErrands = R"(
    context: {home: hut}
    subtrees:
      trip:
        params: {to: nowhere, pace: 1}
        tasks: [{exit: emit('left ' + to)}]
        children:
          - name: walk
            tasks: [{task: Walk, input: {to: {expr: to}, pace: {expr: pace}}}]
            transitions:
              - {on: succeeded, target: succeeded}
              - {on: failed, target: failed}
              - {on: event, event: again, target: root}
    stateTree:
      children:
        - name: out
          link: trip
          params: {to: well}
          transitions: [{on: succeeded, target: next}, {on: failed, target: lost}]
        - {name: back, link: trip, params: {to: {expr: home}, pace: 2}}
        - {name: lost})";

TEST(TreeSelection, Rule06EachLinkGivesItsSubtreeItsOwnParameters) {
  Scenario tree(kErrands);
  EXPECT_EQ(StructAsJson(tree.instance().tasks(0).input()), R"({"pace":1,"to":"well"})");
  EXPECT_EQ(tree.Do("complete Walk success").states(), "back.walk");
  EXPECT_EQ(StructAsJson(tree.instance().tasks(0).input()), R"({"pace":2,"to":"hut"})");
}

TEST(TreeSelection, Rule06ASubtreeThatEndsCompletesItsLink) {
  EXPECT_EQ(Scenario(kErrands).Do("complete Walk failure").states(), "lost");
}

TEST(TreeSelection, Rule06RootInsideASubtreeIsItsLinkWhoseExitSeesTheOldParameters) {
  Scenario tree(kErrands);
  tree.Do("complete Walk success").Do(R"(set {"home": "barn"})").Do("send again");
  EXPECT_EQ(tree.moves(), "-back.walk -back +back +back.walk");
  EXPECT_EQ(tree.actions(), "left hut");
  EXPECT_THAT(StructAsJson(tree.instance().tasks(0).input()), HasSubstr("barn"));
}

TEST(TreeSelection, Rule06RecursionIsALoadError) {
  EXPECT_THAT(LoadErrors(Yaml(R"(
    subtrees:
      a: {children: [{name: x, link: b}]}
      b: {children: [{name: y, link: a}]}
    stateTree: {children: [{name: top, link: a}]})")),
              HasSubstr("a > b > a"));
}

}  // namespace
}  // namespace statehive
