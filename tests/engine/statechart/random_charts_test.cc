// What holds for every statechart, tried on random ones.
#include <gmock/gmock.h>

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tests/support/dice.h"
#include "tests/support/scenario.h"
#include "tests/support/test_world.h"

namespace statehive {
namespace {

// State number N is called sN, has that id, and publishes +N on entry and -N on exit.
class RandomChart {
 public:
  explicit RandomChart(Dice& dice) : dice_(dice) {
    Grow(dice.Pick({"compound", "parallel"}), /*parent=*/kNone, /*depth=*/0);
    yaml_ = Write(kRoot);
  }

  const std::string& yaml() const { return yaml_; }

  std::string AnyPath() const {
    std::string path;
    for (int state = 1 + dice_.Below(states_.size() - 1); state != kRoot;
         state = states_[state].parent) {
      path = absl::StrCat("s", state, path.empty() ? "" : ".", path);
    }
    return path;
  }

  bool IsLegal(const std::set<int>& active) const {
    return active.contains(kRoot) && std::ranges::all_of(active, [&](int number) {
             const State& state = states_[number];
             const size_t count = std::ranges::count_if(
                 state.children, [&](int child) { return active.contains(child); });
             return state.type != "history" && (number == kRoot || active.contains(state.parent)) &&
                    count == (state.type == "compound" ? 1 : state.children.size());
           });
  }

 private:
  struct State {
    std::string type;
    int parent = kNone;
    std::vector<int> children;  // All but the history.
    int history = kNone;
  };

  int Grow(const std::string& type, int parent, int depth) {
    const int number = static_cast<int>(states_.size());
    states_.push_back({type, parent});
    if (type != "compound" && type != "parallel") return number;
    for (int left = 2 + dice_.Below(2); left > 0; --left) {
      std::string child_type = dice_.Pick({"atomic", "compound", "compound", "parallel"});
      if (depth == 2) child_type = dice_.Pick({"atomic", "atomic", "final"});
      const int child = Grow(child_type, number, depth + 1);
      states_[number].children.push_back(child);
    }
    if (dice_.OneIn(2)) {
      const int history = Grow("history", number, depth + 1);
      states_[number].history = history;
    }
    return number;
  }

  std::string WriteTransition() {
    const int target = dice_.Below(states_.size());
    return absl::StrCat("{target: '#s", target, "', reenter: ", dice_.Pick({"true", "false"}),
                        ", if: random() < 0.6}");
  }

  std::string Write(int number) {
    const State& state = states_[number];
    std::string text = absl::StrCat("{id: s", number, ", type: ", state.type);
    if (state.type == "history")
      return text + ", history: " + dice_.Pick({"deep", "shallow"}) + "}";
    absl::StrAppend(&text, ", entry: '+", number, "', exit: '-", number, "'");
    const std::string event = dice_.Pick({"a", "b", "c"});
    absl::StrAppend(&text, ", on: {", event, ": ", WriteTransition(), "}");
    if (dice_.OneIn(4)) absl::StrAppend(&text, ", after: {1s: ", WriteTransition(), "}");
    if (dice_.OneIn(20)) absl::StrAppend(&text, ", always: ", WriteTransition());
    if (state.children.empty()) return text + "}";

    if (dice_.OneIn(2)) absl::StrAppend(&text, ", onDone: ", WriteTransition());
    absl::StrAppend(&text, ", initial: s", state.children[dice_.Below(2)], ", states: {");
    for (const int child : state.children)
      absl::StrAppend(&text, "s", child, ": ", Write(child), ",\n");
    if (state.history != kNone)
      absl::StrAppend(&text, "s", state.history, ": ", Write(state.history));
    return text + "}}";
  }

  Dice& dice_;
  std::vector<State> states_;
  std::string yaml_;
};

// Keeps `active` up to date from the entry and exit actions, which must alternate for each state.
void FollowEntriesAndExits(const v1::Change& change, std::set<int>& active) {
  for (const v1::Action& action : change.actions()) {
    const int state = std::stoi(action.name().substr(1));
    ASSERT_TRUE(action.name()[0] == '+' ? active.insert(state).second : active.erase(state) == 1)
        << action.name();
  }
}

TEST(RandomCharts, TheConfigurationIsAlwaysLegalAndEveryEntryHasOneExit) {
  int moves = 0;
  for (int seed = 0; seed < 100 && !HasFailure(); ++seed) {
    Dice dice(seed);
    const RandomChart random(dice);
    SCOPED_TRACE(random.yaml());
    Scenario chart(random.yaml(), {.seed = seed});
    std::set<int> active;
    for (int step = 40; step >= 0; --step) {
      for (const v1::Change& change : chart.changes()) {
        FollowEntriesAndExits(change, active);
        moves += change.entered_size();
        const bool is_over = IsFinished(static_cast<RunStatus>(change.status()));
        EXPECT_TRUE(is_over ? active.empty() : random.IsLegal(active)) << change.DebugString();
      }
      chart.Do(step <= 1 ? "stop" : dice.Pick({"send a", "send b", "send c", "advance 1s"}));
    }
    EXPECT_THAT(active, testing::IsEmpty());
  }
  EXPECT_GT(moves, 10'000);
}

// The active leaves and all their ancestors.
std::set<int> StatesOnPaths(const v1::Instance& instance) {
  std::set<int> states = {kRoot};
  for (const std::string& path : instance.states()) {
    for (const absl::string_view name : absl::StrSplit(path, '.')) {
      states.insert(std::stoi(std::string(name.substr(1))));
    }
  }
  return states;
}

TEST(RandomCharts, AMigrationToAnyOtherChartIsRefusedOrEndsInALegalConfiguration) {
  int migrated = 0;
  for (int seed = 0; seed < 150 && !HasFailure(); ++seed) {
    Dice dice(seed);
    TestWorld world({.shards = 1});
    world.Put(Yaml(RandomChart(dice).yaml()));
    world.Create("s0", "x");
    const Report before = world.Send("x", "a");
    const RandomChart next(dice);
    SCOPED_TRACE(next.yaml());
    world.Put(Yaml(next.yaml()));
    StateMap state_map;
    for (const std::string& path : before.instance().states()) {
      state_map[path] = dice.OneIn(2) ? "" : next.AnyPath();
    }
    Report after = world.Migrate("x", state_map);
    if (after.outcome() != v1::OUTCOME_APPLIED || after.status() != "running") continue;
    ++migrated;
    for (const char* event : {"a", "b", "c", "a"}) {
      EXPECT_TRUE(after.status() != "running" || next.IsLegal(StatesOnPaths(after.instance())));
      world.Advance("500ms");
      after = world.Send("x", event);
    }
  }
  EXPECT_GT(migrated, 50);
}

}  // namespace
}  // namespace statehive
