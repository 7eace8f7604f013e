// What `statehive validate` finds, and what it must leave alone.
#include "engine/analysis/flaws.h"

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tests/support/sources.h"

namespace statehive {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

std::vector<std::string> FlawsOf(const DefinitionSource& source) {
  std::vector<std::string> lines;
  for (const Diagnostic& flaw : cli::FindFlaws(*LoadDefinition(source, {}).value().machine)) {
    lines.push_back(flaw.ToString());
  }
  return lines;
}
std::vector<std::string> Flaws(absl::string_view yaml) { return FlawsOf(Yaml(yaml)); }
std::vector<std::string> ScxmlFlaws(absl::string_view states) {
  return FlawsOf({{{"test.scxml", absl::StrCat("<scxml xmlns='http://www.w3.org/2005/07/scxml'>\n",
                                               states, "</scxml>")}}});
}

auto Unreachable(absl::string_view name) {
  return HasSubstr(absl::StrCat("the state \"", name, "\" is unreachable"));
}
auto Hidden(absl::string_view label) {
  return HasSubstr(absl::StrCat("the transition \"", label, "\" is never taken"));
}

TEST(Unreachable, OnlyTheOutermostIsNamedAndItsTransitionsLeadNowhere) {
  EXPECT_THAT(Flaws(R"(
    initial: a
    states:
      a: {}
      b: {initial: x, states: {x: {}}, on: {go: c}}
      c: {})"),
              ElementsAre(AllOf(StartsWith("test.yaml:5:7:"), Unreachable("b")), Unreachable("c")));
}

TEST(Unreachable, ADeepTargetPassesOverTheInitialState) {
  EXPECT_THAT(Flaws(R"(
    initial: a
    states:
      a: {on: {go: b.y}}
      b: {initial: x, states: {x: {}, y: {}}})"),
              ElementsAre(Unreachable("b.x")));
}

TEST(Unreachable, RegionsHistoryAndTheFaultStateAreReached) {
  EXPECT_THAT(Flaws(R"(
    initial: a
    onFault: broken
    states:
      a: {on: {go: p.left, back: c.h}}
      p: {type: parallel, states: {left: {}, right: {initial: x, states: {x: {}}}}}
      c: {initial: x, states: {x: {}, h: {type: history}}}
      broken: {})"),
              IsEmpty());
}

TEST(Unreachable, AStateTreePassesOverWhatFollowsAStateThatIsAlwaysSelected) {
  EXPECT_THAT(Flaws(R"(
    context: {n: 0}
    stateTree:
      children:
        - {name: maybe, children: [{name: inner, if: n > 0}]}
        - {name: sure, transitions: [{on: tick, target: aimed}]}
        - {name: never}
        - {name: aimed, select: random, children: [{name: x}, {name: y}]})"),
              ElementsAre(Unreachable("never")));
}

TEST(Unreachable, NextSelectableMayLeadToAnyLaterSibling) {
  EXPECT_THAT(Flaws(R"(
    context: {n: 0}
    stateTree:
      children:
        - {name: a, transitions: [{on: tick, target: nextSelectable}]}
        - {name: b, if: n > 0}
        - {name: c})"),
              IsEmpty());
}

TEST(Unreachable, ANodeAfterOneThatNeverLetsItsParentGoOn) {
  EXPECT_THAT(Flaws(R"(
    behaviorTree:
      Sequence:
        - Fallback: [{ForceSuccess: {task: Try}}, {task: Spare}]
        - {Repeat: {wait: 1s}, num_cycles: -1}
        - {task: Later})"),
              ElementsAre(HasSubstr("\"Spare\" never runs"), HasSubstr("\"Later\" never runs")));
}

TEST(Unreachable, ANodeThatMayBeSkippedLetsItsParentGoOn) {
  EXPECT_THAT(Flaws(R"(
    context: {n: 0}
    behaviorTree:
      Fallback: [{ForceSuccess: {task: Try, _skipIf: n > 0}}, {task: Spare}])"),
              IsEmpty());
}

TEST(Unreachable, FilesThatTasksRunAreCheckedToo) {
  EXPECT_THAT(FlawsOf({{{"main.yaml", "invoke: [{file: part.yaml}, {file: part.yaml}]"},
                        {"part.yaml", "initial: a\nstates: {a: {}, b: {}}"}}}),
              ElementsAre(AllOf(StartsWith("part.yaml:2:"), Unreachable("b"))));
}

TEST(Hidden, ByOneWithNoGuardOrWithAGuardOfItsOwn) {
  EXPECT_THAT(Flaws(R"(
    context: {n: 0}
    initial: a
    states:
      a:
        on:
          one: [a, b]
          two: [{if: n > 0, target: a}, {if: [n < 9, n > 0], target: a}])"
                    "\n      b: {}"),
              ElementsAre(AllOf(Hidden("a --one--> b"), HasSubstr("line 7")),
                          Hidden("a --two [n < 9 && n > 0]--> a"), Unreachable("b")));
}

TEST(Hidden, NotByAWildcardAChildOrADrawOfChance) {
  EXPECT_THAT(Flaws(R"(
    initial: a
    on: {go: .a}
    states:
      a:
        on:
          '*': a
          go: a
          roll: [{if: random() < 0.5, target: a}, {if: random() < 0.5, target: a}])"),
              IsEmpty());
}

TEST(Hidden, ByAnEventlessTransitionThatAlwaysLeaves) {
  EXPECT_THAT(Flaws("initial: a\nstates: {a: {always: b, after: {1s: b}}, b: {}}"),
              ElementsAre(AllOf(Hidden("a --after 1s--> b"), HasSubstr("leaves the state"))));
}

TEST(Hidden, InScxmlByAnEarlierPrefix) {
  EXPECT_THAT(ScxmlFlaws(R"(<state id="a"><transition event="door door.x"/>
                            <transition event="door.open"/><transition event="doors"/></state>)"),
              ElementsAre(Hidden("a --door.open--> (stay)")));
}

TEST(Hidden, InAStateTreeByPriorityUnlessTheTargetMayRefuse) {
  EXPECT_THAT(Flaws(R"(
    context: {n: 0}
    stateTree:
      children:
        - {name: picky, if: n > 0}
        - name: a
          transitions:
            - {on: failed, target: picky}
            - {on: completed, target: a, priority: high}
            - {on: tick, target: picky}
            - {on: tick, target: a, delay: 1s}
            - {on: tick, target: a})"),
              ElementsAre(Hidden("a --failed--> picky")));
}

TEST(Hidden, AHandlerDoesNotHideTheTransitionsOfItsEvent) {
  EXPECT_THAT(Flaws(R"(
    on: {hit: [{actions: [first]}, {actions: [second]}]}
    stateTree: {transitions: [{on: event, event: hit, target: root}]})"),
              ElementsAre(AllOf(StartsWith("test.yaml:2:"), Hidden("(root) --hit--> (stay)"))));
}

TEST(Loops, WithNoGuardsOrOneThatNothingChanges) {
  EXPECT_THAT(Flaws("initial: a\nstates: {a: {always: b}, b: {always: a}}"),
              ElementsAre(HasSubstr(R"(nothing in "a --always--> b", "b --always--> a" ends it)")));
  EXPECT_THAT(Flaws(R"(
    initial: a
    states: {a: {always: {guard: ready, target: b}}, b: {always: a}})"),
              ElementsAre(HasSubstr("eventless loop")));
}

TEST(Loops, ThroughAFinalState) {
  EXPECT_THAT(Flaws(R"(
    initial: a
    states:
      a: {initial: x, states: {x: {type: final}}, onDone: {target: a, reenter: true}})"),
              ElementsAre(HasSubstr("eventless loop")));
}

TEST(Loops, CountingAndOppositeGuardsAreFine) {
  EXPECT_THAT(Flaws(R"(
    context: {n: 0}
    type: parallel
    states:
      counter:
        initial: a
        states: {a: {always: {if: n < 3, do: n += 1, target: b}}, b: {always: a}}
      switch:
        initial: a
        states: {a: {always: {if: n > 0, target: b}}, b: {always: {if: n <= 0, target: a}}})"),
              IsEmpty());
}

TEST(Loops, OnlyScxmlRepeatsATransitionThatChangesNothing) {
  EXPECT_THAT(Flaws("initial: a\nstates: {a: {always: a}}"), IsEmpty());
  EXPECT_THAT(ScxmlFlaws(R"(<state id="a"><transition target="a"/></state>)"),
              ElementsAre(HasSubstr("eventless loop")));
}

TEST(Flaws, ATickTransitionThatStillHoldsInItsTargetRestartsIt) {
  const auto flaws = [](absl::string_view condition, absl::string_view task) {
    return Flaws(absl::StrCat("{context: {hot: false}, stateTree: {transitions: [{on: tick, if: \"",
                              condition, "\", target: cool}], children: [{name: cool, if: hot, ",
                              "tasks: [", task, "]}, {name: idle}]}}"));
  };
  EXPECT_THAT(flaws("hot", "{task: Fan}"), ElementsAre(HasSubstr("at every tick")));
  EXPECT_THAT(flaws("hot && !In('cool')", "{task: Fan}"), IsEmpty());
  EXPECT_THAT(flaws("hot", "{task: Fan, sustain: true}"), IsEmpty());
  EXPECT_THAT(flaws("hot", "{task: Fan}, {enter: hot = false}"), IsEmpty());
}

}  // namespace
}  // namespace statehive
