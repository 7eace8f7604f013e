// Writes seeded random statecharts, with parallel, history and final states.
#ifndef STATEHIVE_TESTS_ENGINE_STATECHART_RANDOM_CHART_H_
#define STATEHIVE_TESTS_ENGINE_STATECHART_RANDOM_CHART_H_

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "engine/row/layout.h"
#include "tests/support/dice.h"

namespace statehive {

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

}  // namespace statehive

#endif  // STATEHIVE_TESTS_ENGINE_STATECHART_RANDOM_CHART_H_
