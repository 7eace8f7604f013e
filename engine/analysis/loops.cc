#include "engine/analysis/loops.h"

#include <algorithm>
#include <string>

#include "absl/strings/match.h"
#include "engine/analysis/reach.h"

namespace statehive::cli {
namespace {

// From each leaf, follows the first transition that is tried with no event. Each leaf then has at
// most one successor, so one pass finds every cycle.
class LoopFinder {
 public:
  explicit LoopFinder(const Outline& outline)
      : outline_(outline),
        states_(outline.states),
        first_always_(states_.size()),
        first_done_(states_.size()) {
    for (const Transition& transition : outline.transitions) {
      const bool is_always = transition.trigger == Transition::Trigger::kAlways;
      if (!is_always && transition.trigger != Transition::Trigger::kDone) continue;
      const Transition*& first = (is_always ? first_always_ : first_done_)[transition.source];
      if (first == nullptr) first = &transition;
    }
  }

  std::vector<Loop> Find(const std::vector<bool>& reachable) const {
    std::vector<Loop> loops;
    std::vector<int> visited_from(states_.size(), kNone);
    for (int start = kRoot; start < std::ssize(states_); ++start) {
      if (!reachable[start] || !states_[start].children.empty() || states_[start].is_history() ||
          visited_from[start] != kNone) {
        continue;
      }
      int leaf = start;
      for (; leaf != kNone && visited_from[leaf] == kNone; leaf = NextLeaf(leaf)) {
        visited_from[leaf] = start;
      }
      if (leaf == kNone || visited_from[leaf] != start) continue;
      std::vector<int> round = {leaf};
      while (NextLeaf(round.back()) != leaf) round.push_back(NextLeaf(round.back()));
      if (!NeverEnds(round)) continue;
      Loop& loop = loops.emplace_back();
      for (const int member : round) loop.push_back(FirstTried(member));
    }
    return loops;
  }

 private:
  using Transition = Outline::Transition;
  using Type = Outline::State::Type;

  const Transition* FirstTried(int leaf) const {
    const bool is_final = states_[leaf].type == Type::kFinal;
    if (is_final && states_[leaf].parent <= kRoot) return nullptr;
    for (int state = leaf; state != kNone; state = states_[state].parent) {
      if (first_always_[state] != nullptr) return first_always_[state];
    }
    const int parent = states_[leaf].parent;
    return is_final && states_[parent].type == Type::kCompound ? first_done_[parent] : nullptr;
  }

  // The leaf that follows `leaf`, or kNone if there is not exactly one.
  int NextLeaf(int leaf) const {
    const Transition* transition = FirstTried(leaf);
    if (transition == nullptr || transition->targets.size() > 1) return kNone;
    if (transition->targets.empty()) {
      return transition->trigger == Transition::Trigger::kAlways ? leaf : kNone;
    }
    int state = transition->targets.front();
    while (states_[state].type == Type::kCompound && states_[state].initial.size() == 1) {
      state = states_[state].initial.front();
    }
    return states_[state].children.empty() && !states_[state].is_history() ? state : kNone;
  }

  // True if the cycle has no guards, or has the same guard throughout and nothing that could change
  // it.
  bool NeverEnds(const std::vector<int>& round) const {
    // A native chart stops at an eventless transition that has changed nothing.
    if (!outline_.is_scxml && round.size() == 1 &&
        FirstTried(round.front())->trigger == Transition::Trigger::kAlways) {
      return false;
    }
    const Outline::Texts* guards = nullptr;
    for (const int leaf : round) {
      const Transition& transition = *FirstTried(leaf);
      if (AlwaysHold(transition.guards)) continue;
      if (guards != nullptr && *guards != transition.guards) return false;
      guards = &transition.guards;
    }
    if (guards == nullptr) return true;
    // A function call in a guard may read the active states, or draw a random number.
    const auto calls = [](const std::string& guard) { return absl::StrContains(guard, '('); };
    return std::ranges::none_of(*guards, calls) &&
           std::ranges::none_of(round, [&](int leaf) { return MayChangeGuards(leaf); });
  }

  bool MayChangeGuards(int leaf) const {
    const Transition& transition = *FirstTried(leaf);
    if (transition.guards_vary || !transition.actions.empty()) return true;
    for (int state = leaf; state > kRoot; state = states_[state].parent) {
      const Outline::State& above = states_[state];
      if (!above.entry.empty() || !above.exit.empty() || !above.tasks.empty() ||
          states_[above.parent].type == Type::kParallel) {
        return true;
      }
    }
    return false;
  }

  const Outline& outline_;
  const std::vector<Outline::State>& states_;
  std::vector<const Transition*> first_always_;  // By source.
  std::vector<const Transition*> first_done_;
};

}  // namespace

std::vector<Loop> FindEventlessLoops(const Outline& outline, const std::vector<bool>& reachable) {
  if (outline.kind != Outline::Kind::kStatechart) return {};
  return LoopFinder(outline).Find(reachable);
}

}  // namespace statehive::cli
