#include "engine/analysis/reach.h"

#include <algorithm>
#include <string>

namespace statehive::cli {
namespace {

// Searches outward from the root. A "reached" state can be active. An "opened" state can be entered
// with no target below it, so its default children are reached too.
class StateReach {
 public:
  StateReach(const Outline& outline, const Hiders& hiders)
      : outline_(outline),
        states_(outline.states),
        live_(states_.size()),
        has_shallow_history_(states_.size()),
        reached_(states_.size()),
        opened_(states_.size()),
        tried_as_later_(states_.size()) {
    if (outline.kind == Outline::Kind::kStateTree) sure_ = FindSureStates(outline);
    for (size_t next = 0; next < hiders.size(); ++next) {
      if (hiders[next] != nullptr) continue;
      live_[outline.transitions[next].source].push_back(&outline.transitions[next]);
    }
    for (const Outline::State& state : states_) {
      if (state.type == Type::kShallowHistory) has_shallow_history_[state.parent] = true;
    }
  }

  std::vector<bool> Find() {
    pending_ = {kRoot};
    if (outline_.fault_state != kNone) pending_.push_back(outline_.fault_state);
    while (!pending_.empty()) {
      const int state = pending_.back();
      pending_.pop_back();
      if (opened_[state]) continue;
      opened_[state] = true;
      for (int above = state; above != kNone && !reached_[above]; above = states_[above].parent) {
        Reach(above);
      }
      outline_.kind == Outline::Kind::kStateTree ? Select(states_[state]) : Open(states_[state]);
    }
    return reached_;
  }

 private:
  using Type = Outline::State::Type;

  void Add(const std::vector<int>& states) {
    pending_.insert(pending_.end(), states.begin(), states.end());
  }

  void Reach(int state) {
    reached_[state] = true;
    for (const Outline::Transition* transition : live_[state]) {
      Add(transition->targets);
      if (transition->or_later) AddLaterSiblings(transition->targets.front());
    }
    if (state != kRoot && has_shallow_history_[states_[state].parent]) pending_.push_back(state);
    if (states_[state].type != Type::kParallel) return;
    for (const int child : states_[state].children) {
      if (!states_[child].is_history()) pending_.push_back(child);
    }
  }

  void AddLaterSiblings(int state) {
    const std::vector<int>& siblings = states_[states_[state].parent].children;
    for (auto next = std::ranges::upper_bound(siblings, state);
         next != siblings.end() && !tried_as_later_[*next]; ++next) {
      tried_as_later_[*next] = true;
      pending_.push_back(*next);
    }
  }

  void Open(const Outline::State& state) {
    Add(state.initial);
    if (state.is_history() && state.initial.empty()) pending_.push_back(state.parent);
  }

  void Select(const Outline::State& state) {
    if (state.select == "self") return;
    for (const int child : state.children) {
      pending_.push_back(child);
      if (state.select == "inOrder" && sure_[child]) return;
    }
  }

  const Outline& outline_;
  const std::vector<Outline::State>& states_;
  // By source: the transitions that are not hidden.
  std::vector<std::vector<const Outline::Transition*>> live_;
  std::vector<bool> has_shallow_history_;
  std::vector<bool> sure_;
  std::vector<bool> reached_;
  std::vector<bool> opened_;
  std::vector<bool> tried_as_later_;
  std::vector<int> pending_;
};

}  // namespace

bool AlwaysHold(const Outline::Texts& guards) {
  return std::ranges::all_of(guards, [](const std::string& guard) { return guard == "true"; });
}

std::vector<bool> FindSureStates(const Outline& outline) {
  std::vector<bool> sure(outline.states.size());
  for (int next = static_cast<int>(sure.size()) - 1; next >= kRoot; --next) {
    const Outline::State& state = outline.states[next];
    const auto is_sure_child = [&](int child) {
      return sure[child] && (state.select != "weighted" || outline.states[child].utility.empty());
    };
    sure[next] = AlwaysHold(state.guards) && state.required_event.empty() &&
                 (state.children.empty() || state.select == "self" ||
                  std::ranges::any_of(state.children, is_sure_child));
  }
  return sure;
}

std::vector<bool> FindReachableStates(const Outline& outline, const Hiders& hiders) {
  return StateReach(outline, hiders).Find();
}

}  // namespace statehive::cli
