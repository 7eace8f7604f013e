// Checks the analysis against the engines: no run of a random machine reaches what it rules out.
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/cli/local/playground.h"
#include "engine/analysis/hidden.h"
#include "engine/analysis/reach.h"
#include "tests/support/dice.h"
#include "tests/support/sources.h"

namespace statehive {
namespace {

class RandomMachine {
 public:
  explicit RandomMachine(int seed) : dice_(seed) {}

  int Roll(int sides) { return dice_.Below(sides); }

  std::string Chart() {
    const auto transition = [&] {
      return absl::StrCat("{", Guard(), "target: '#m.", Path(), "'}");
    };
    const auto state = [&](absl::string_view more) {
      return absl::StrCat("{", more, Roll(6) == 0 ? "always: " + transition() + ", " : "", "on: {",
                          Event(), ": [", transition(), ", ", transition(), "]}}");
    };
    const auto parent = [&](absl::string_view child_a, absl::string_view child_b) {
      return absl::StrCat(Roll(4) == 0 ? "type: parallel" : "initial: a", ", states: {a: ", child_a,
                          ", b: ", child_b, "}, ");
    };
    const auto middle = [&] {
      const std::string first = state("");
      return state(parent(first, Roll(5) == 0 ? "{type: history}" : state("")));
    };
    const std::string first = middle();
    return absl::StrCat("{id: m, ", parent(first, middle()), kContext, "}");
  }

  std::string Tree() {
    const auto transition = [&] {
      return absl::StrCat(
          "{", Guard(), Pick({"", "", "priority: high, ", "delay: 10ms, "}),
          Pick({"on: tick", "on: completed", "on: succeeded", "on: event, event: " + Event()}),
          ", target: ", Pick({Path(), Path(), "none"}), "}");
    };
    const auto state = [&](absl::string_view name, absl::string_view more) {
      return absl::StrCat("{name: ", name, ", ", Guard(), more, "tasks: [{wait: 40ms}], ",
                          "transitions: [", transition(), ", ", transition(), "]}");
    };
    const auto middle = [&](absl::string_view name) {
      return state(name,
                   absl::StrCat("select: ", Pick({"inOrder", "inOrder", "self", "random"}),
                                ", children: [", state("a", ""), ", ", state("b", ""), "], "));
    };
    return absl::StrCat("{stateTree: {children: [", middle("a"), ", ", middle("b"),
                        ", {name: c}]}, ", kContext, "}");
  }

  std::string Behavior() {
    return absl::StrCat("{repeat: true, behaviorTree: ", Node(3), ", ", kContext, "}");
  }

 private:
  static constexpr char kContext[] = "context: {x: false, y: false}";

  std::string Pick(const std::vector<std::string>& texts) { return dice_.Pick(texts); }
  std::string Guard() { return Pick({"", "if: x, ", "if: y, ", "if: [x, y], "}); }
  std::string Event() { return Pick({"e", "e.f", "e.*", "'*'"}); }
  std::string Path() { return Pick({"a", "b", "a.a", "a.b", "b.a", "b.b"}); }

  std::string Node(int depth) {
    const std::string hook = Pick({"", "", "", "", "_skipIf: y, ", "_failureIf: x, "});
    if (depth == 0) {
      return absl::StrCat("{", hook, Pick({"if: x", "wait: 20ms", "AlwaysFailure: {}"}), "}");
    }
    if (Roll(3) == 0) {
      return absl::StrCat("{", hook,
                          Pick({"Inverter", "ForceSuccess", "ForceFailure", "RunOnce",
                                "KeepRunningUntilFailure", "num_cycles: -1, Repeat"}),
                          ": ", Node(depth - 1), "}");
    }
    return absl::StrCat("{", hook,
                        Pick({"Sequence", "Fallback", "ReactiveSequence", "ReactiveFallback"}),
                        ": [", Node(depth - 1), ", ", Node(depth - 1), "]}");
  }

  Dice dice_;
};

// Gives how many parts the analysis ruled out.
int CheckAgainstARun(const std::string& yaml, RandomMachine& random) {
  Trail trail;
  const auto playground = std::make_unique<cli::Playground>(WorldOptions{.trail = &trail});
  const DefinitionPtr definition = playground->world().Load("m", Yaml(yaml)).value().definition;
  playground->Create("m", "m", {}, 1);
  for (int step = 0; step < 25; ++step) {
    Value variables = Value::Object();
    variables.Set(random.Roll(2) == 0 ? "x" : "y", Value::Bool(random.Roll(2) == 0));
    playground->Apply({Command::Kind::kSet, "m", "", variables});
    playground->Apply({Command::Kind::kEvent, "m", random.Roll(2) == 0 ? "e" : "e.f"});
    playground->Tick(random.Roll(4));
  }
  const v1::SendEventResponse report = playground->Report({}, "m");
  for (const v1::Change& change : report.changes()) {
    const Layout& layout = definition->layout();
    for (const auto& path : change.entered()) trail.Add(&layout.states[layout.paths.Find(path)]);
  }

  const Outline outline = definition->machine->Describe();
  const cli::Hiders hiders = cli::FindHiders(outline);
  const std::vector<bool> reachable = outline.kind == Outline::Kind::kBehaviorTree
                                          ? cli::FindReachableNodes(outline)
                                          : cli::FindReachableStates(outline, hiders);
  int ruled_out = 0;
  for (int state = kRoot; state < std::ssize(reachable); ++state) {
    if (reachable[state]) continue;
    ++ruled_out;
    EXPECT_FALSE(trail.Has(outline.states[state].key)) << outline.Label(state) << " of " << yaml;
  }
  for (size_t next = 0; next < hiders.size(); ++next) {
    if (hiders[next] == nullptr) continue;
    ++ruled_out;
    const Outline::Transition& hidden = outline.transitions[next];
    EXPECT_FALSE(trail.Has(hidden.key)) << outline.Label(hidden) << " of " << yaml;
  }
  return ruled_out;
}

TEST(RandomMachines, NeverReachWhatTheAnalysisRulesOut) {
  for (const auto make : {&RandomMachine::Chart, &RandomMachine::Tree, &RandomMachine::Behavior}) {
    int ruled_out = 0;
    for (int seed = 0; seed < 150; ++seed) {
      RandomMachine random(seed);
      ruled_out += CheckAgainstARun((random.*make)(), random);
    }
    EXPECT_GT(ruled_out, 100);
  }
}

}  // namespace
}  // namespace statehive
