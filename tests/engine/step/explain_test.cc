// What --explain prints.
#include <gmock/gmock.h>

#include "tests/support/scenario.h"

namespace statehive {
namespace {

TEST(Explain, AChartShowsGuardsWithTheirValuesTheLosersAndTheWinner) {
  Scenario chart(R"(
    context: {n: 3}
    on: {go: .a}
    initial: a
    states:
      a: {on: {go: [{if: n < 3, target: a}, b]}}
      b: {})",
                 {.explain = true});
  EXPECT_EQ(chart.Do("send go").explanation(), R"(try: a --go--> a
  "n < 3" is false, with n = 3
lost: a --go--> a, since its guard said no
lost: (root) --go--> a, since one before it or below it won
won: a --go--> b
)");
}

TEST(Explain, ATreeShowsItsSelectionToo) {
  Scenario tree(R"(
    context: {hp: 50}
    stateTree:
      transitions:
        - {on: event, event: think, target: root}
        - {on: event, event: think, target: none, priority: low}
      children: [{name: flee, if: hp < 30}, {name: fight}])",
                {.explain = true});
  EXPECT_EQ(tree.Do("send think").explanation(), R"(try: root --think--> root
select root?
select flee?
  "hp < 30" is false, with hp = 50
select fight?
won: root --think--> root
selected: fight
lost: root --think--> none, since one before it or of a higher priority won
)");
}

TEST(Explain, ItEvaluatesNothingThatWouldNotBeEvaluatedAnyway) {
  constexpr absl::string_view kDice = R"(
    context: {roll: 0}
    on: {go: [{if: random() < 2, do: roll = random()}, {if: random() < 2}]})";
  EXPECT_EQ(Scenario(kDice, {.explain = true}).Do("send go").variable("roll"),
            Scenario(kDice).Do("send go").variable("roll"));
}

}  // namespace
}  // namespace statehive
