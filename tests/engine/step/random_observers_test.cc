// A trail and an explainer only observe. Random machines must make the same changes with neither,
// with a trail, and with both, and the two trails must agree.
#include <gmock/gmock.h>

#include <functional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tests/engine/behavior/random_tree.h"
#include "tests/engine/statechart/random_chart.h"
#include "tests/engine/statetree/random_tree.h"
#include "tests/support/dice.h"
#include "tests/support/test_world.h"

namespace statehive {
namespace {

enum class Observers { kNone, kTrail, kTrailAndExplainer };

// Gives one random command to the instance "x".
using RandomCommand = std::function<Report(TestWorld&, Dice&)>;

struct Playthrough {
  std::vector<std::string> reports;  // By command: its outcome and its changes, as text.
  std::vector<std::string> trails;   // By command: a digit for each state and transition.
  size_t reached = 0;
  int lines_explained = 0;
};

// A trail's keys are addresses, so two trails are compared through their machines' outlines.
std::string ReachedParts(const Outline& outline, const Trail& trail) {
  std::string digits;
  for (const Outline::State& state : outline.states) digits += trail.Has(state.key) ? '1' : '0';
  for (const Outline::Transition& next : outline.transitions)
    digits += trail.Has(next.key) ? '1' : '0';
  return digits;
}

Playthrough PlayObserved(const DefinitionSource& source, absl::string_view variables, int seed,
                         const RandomCommand& command, Observers observers) {
  Playthrough played;
  Trail trail;
  WorldOptions options;
  if (observers != Observers::kNone) options.trail = &trail;
  if (observers == Observers::kTrailAndExplainer) {
    options.explain = [&](absl::string_view) { ++played.lines_explained; };
  }
  TestWorld world(options);
  const DefinitionPtr definition = world.playground().world().Load("m", source).value().definition;
  const Outline outline = definition->machine->Describe();
  Dice dice(seed);
  for (int step = 0; step < 30; ++step) {
    const Report report = step == 0 ? world.Create("m", "x", variables) : command(world, dice);
    std::string& text = played.reports.emplace_back(absl::StrCat(report.outcome(), "\n"));
    for (const v1::Change& change : report.changes()) text += change.DebugString();
    played.trails.push_back(ReachedParts(outline, trail));
  }
  played.reached = trail.size();
  return played;
}

void ExpectObserversChangeNothing(const std::function<DefinitionSource(int seed)>& write,
                                  const RandomCommand& command,
                                  absl::string_view variables = "{}") {
  constexpr int kSeeds = 40;
  size_t reached = 0;
  int lines_explained = 0;
  for (int seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(absl::StrCat("seed ", seed));
    const DefinitionSource source = write(seed);
    const Playthrough plain = PlayObserved(source, variables, seed, command, Observers::kNone);
    const Playthrough traced = PlayObserved(source, variables, seed, command, Observers::kTrail);
    const Playthrough explained =
        PlayObserved(source, variables, seed, command, Observers::kTrailAndExplainer);
    for (size_t step = 0; step < plain.reports.size(); ++step) {
      ASSERT_EQ(plain.reports[step], traced.reports[step]) << "step " << step;
      ASSERT_EQ(plain.reports[step], explained.reports[step]) << "step " << step;
      ASSERT_EQ(traced.trails[step], explained.trails[step]) << "step " << step;
    }
    reached += traced.reached;
    lines_explained += explained.lines_explained;
  }
  EXPECT_GT(reached, 2 * kSeeds);
  EXPECT_GT(lines_explained, 10 * kSeeds);
}

Report RandomChartCommand(TestWorld& world, Dice& dice) {
  return dice.OneIn(4) ? world.Advance("1s") : world.Send("x", dice.Pick({"a", "b", "c"}));
}

// The transitions of a RandomChart all have guards, so none is a hop (CompiledChart::hops). Most of
// these are hops, which an explained step does not use.
DefinitionSource RandomChartWithHops(int seed) {
  Dice dice(seed);
  const auto transition = [&] {
    const int target = dice.Below(4);
    return absl::StrCat("{target: s", target,
                        dice.Pick({"", "", ", do: n += 1", ", reenter: true", ", if: n % 2 == 0"}),
                        "}");
  };
  std::string yaml = "context: {n: 0}\ninitial: s0\non: {c: .s0}\nstates:\n";
  for (int state = 0; state < 4; ++state) {
    absl::StrAppend(&yaml, "  s", state, ": {entry: in", state, ", exit: out", state);
    for (const char* key : {", after: {1s: ", "}, on: {a: [", ", "}) yaml += key + transition();
    yaml += "], " + dice.Pick({"b", "c", "'*'"}) + ": ";
    yaml += transition() + "}";
    yaml += dice.OneIn(4) ? ", initial: inner, states: {inner: {}}}\n" : "}\n";
  }
  return Yaml(yaml);
}

TEST(Observers, ChangeNothingInRandomCharts) {
  const auto write = [](int seed) {
    Dice dice(seed);
    return Yaml(RandomChart(dice).yaml());
  };
  ExpectObserversChangeNothing(write, RandomChartCommand);
}

TEST(Observers, ChangeNothingInRandomChartsWithHops) {
  ExpectObserversChangeNothing(RandomChartWithHops, RandomChartCommand);
}

TEST(Observers, ChangeNothingInRandomStateTrees) {
  const auto command = [](TestWorld& world, Dice& dice) {
    if (dice.OneIn(10)) return world.Operate("x", Control::kRestart);
    if (dice.OneIn(2)) return world.Send("x", dice.Pick({"poke", "bump"}));
    return world.Advance(dice.Pick({"5ms", "60ms", "250ms"}));
  };
  ExpectObserversChangeNothing([](int seed) { return Yaml(RandomTree(seed).Write()); }, command,
                               R"({"peer": "x"})");
}

TEST(Observers, ChangeNothingInRandomBehaviorTrees) {
  const auto write = [](int seed) {
    Dice dice(seed);
    return TreeOver(
        absl::StrCat("{KeepRunningUntilFailure: {ForceSuccess: ", TreeDrawer(dice).root(), "}}"));
  };
  const auto command = [](TestWorld& world, Dice& dice) {
    const Report now = world.Get("x");
    if (now.instance().tasks_size() > 0 && dice.OneIn(3)) {
      const Command::Kind kind = dice.OneIn(2) ? Command::Kind::kSucceed : Command::Kind::kFail;
      return world.Apply({kind, "x", "", Value(), now.instance().tasks(0).id()});
    }
    if (!dice.OneIn(3)) return world.Advance(dice.Pick({"20ms", "70ms", "150ms"}));
    const std::string name = dice.Pick({"a", "b", "n"});
    return world.Set("x", absl::StrCat("{\"", name, "\": ", dice.Below(2), "}"));
  };
  ExpectObserversChangeNothing(write, command);
}

TEST(Observers, ATrailFollowsAChildMachineWithoutAnExplainer) {
  DefinitionSource source = Yaml("{initial: a, states: {a: {invoke: {file: child.yaml}}}}");
  source.files.push_back({"child.yaml", "{initial: p, states: {p: {on: {go: q}}, q: {}}}"});
  Trail trail;
  TestWorld world({.trail = &trail});
  const DefinitionPtr definition = world.playground().world().Load("m", source).value().definition;
  const Outline child = definition->machine->Describe().states[1].tasks[0].embedded[0]->Describe();
  world.Create("m", "x");
  EXPECT_FALSE(trail.Has(child.transitions[0].key));
  world.Send("x", "go");
  EXPECT_TRUE(trail.Has(child.transitions[0].key));
  EXPECT_TRUE(trail.Has(child.states[2].key));
}

}  // namespace
}  // namespace statehive
