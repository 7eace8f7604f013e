#include "server/metrics/expected_series.h"

#include "absl/container/btree_set.h"
#include "engine/step/outline.h"

namespace statehive {
namespace {

constexpr size_t kMaxExpectedMoves = 1000;
constexpr size_t kMaxStatesWithExpectedSeries = 200;

class MoveFinder {
 public:
  MoveFinder(const Layout& layout, const Outline& outline) : layout_(layout), outline_(outline) {}

  bool IsHistory(int state) const { return IsChart() && outline_.states[state].is_history(); }

  std::vector<std::pair<int, int>> Find() {
    // A tree selects anew from its root, so any leaf may follow any other.
    if (!IsChart()) AddMoves(LeavesBelow(kRoot), LeavesBelow(kRoot));
    for (const Outline::Transition& transition : outline_.transitions) {
      if (!IsChart() || moves_.size() >= kMaxExpectedMoves) break;
      for (const int target : transition.targets)
        AddMoves(LeavesBelow(transition.source), LeavesEntered(target));
    }
    if (IsChart() && outline_.fault_state != kNone)
      AddMoves(LeavesBelow(kRoot), LeavesEntered(outline_.fault_state));
    return {moves_.begin(), moves_.end()};
  }

 private:
  bool IsChart() const { return outline_.kind == Outline::Kind::kStatechart; }

  std::vector<int> LeavesBelow(int top) const {
    std::vector<int> leaves;
    for (int state = top; state < layout_.states[top].end; ++state) {
      if (state != kRoot && layout_.states[state].end == state + 1 && !IsHistory(state))
        leaves.push_back(state);
    }
    return leaves;
  }

  std::vector<int> LeavesEntered(int target) const {
    const Outline::State& state = outline_.states[target];
    if (state.is_history()) return LeavesBelow(state.parent);
    return state.initial.size() == 1 ? LeavesEntered(state.initial.front()) : LeavesBelow(target);
  }

  void AddMoves(const std::vector<int>& sources, const std::vector<int>& targets) {
    for (const int from : sources) {
      for (const int to : targets) {
        if (moves_.size() < kMaxExpectedMoves) moves_.emplace(from, to);
      }
    }
  }

  const Layout& layout_;
  const Outline& outline_;
  absl::btree_set<std::pair<int, int>> moves_;
};

}  // namespace

ExpectedSeries ExpectSeries(const Definition& definition) {
  const Layout& layout = definition.layout();
  if (layout.states.size() > kMaxStatesWithExpectedSeries) return {};
  const Outline outline = definition.machine->Describe();
  MoveFinder finder(layout, outline);
  ExpectedSeries expected{finder.Find()};
  for (int state = 1; state < layout.paths.size(); ++state) {
    if (!finder.IsHistory(state)) expected.states.push_back(state);
  }
  return expected;
}

}  // namespace statehive
