#include "engine/analysis/hidden.h"

#include <algorithm>
#include <numeric>
#include <string>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "engine/analysis/reach.h"

namespace statehive::cli {
namespace {

class HiderFinder {
 public:
  using Transition = Outline::Transition;
  using Trigger = Transition::Trigger;

  explicit HiderFinder(const Outline& outline)
      : outline_(outline),
        is_tree_(outline.kind == Outline::Kind::kStateTree),
        sure_(is_tree_ ? FindSureStates(outline) : std::vector<bool>()) {}

  Hiders Find() {
    const std::vector<Transition>& transitions = outline_.transitions;
    std::vector<size_t> order(transitions.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](size_t next) { return -transitions[next].priority; });

    const std::vector<const Transition*> exits = FindImmediateExits();
    Hiders hiders(transitions.size());
    for (const size_t next : order) {
      const Transition& transition = transitions[next];
      hiders[next] = FindEarlierWinner(transition);
      if (hiders[next] == nullptr && transition.trigger != Trigger::kAlways) {
        hiders[next] = exits[transition.source];
      }
      if (WinsIfGuardsHold(transition)) {
        winners_.try_emplace(
            KeyOf(transition, {transition.trigger, transition.event}, SortedGuards(transition)),
            &transition);
      }
    }
    return hiders;
  }

 private:
  using Cause = std::pair<Trigger, std::string>;
  using Key = std::tuple<int, bool, Cause, Outline::Texts>;

  static Key KeyOf(const Transition& transition, Cause cause, Outline::Texts guards) {
    return {transition.source, transition.is_handler, std::move(cause), std::move(guards)};
  }

  static Outline::Texts SortedGuards(const Transition& transition) {
    if (AlwaysHold(transition.guards)) return {};
    Outline::Texts guards = transition.guards;
    std::ranges::sort(guards);
    return guards;
  }

  static bool IsCompletion(const Transition& transition) {
    return transition.trigger == Trigger::kSucceeded || transition.trigger == Trigger::kFailed ||
           transition.trigger == Trigger::kCompleted;
  }

  // In a state tree, later transitions are still tried if this one only starts a delay, or if its
  // target cannot be selected.
  bool WinsIfGuardsHold(const Transition& transition) const {
    if (transition.guards_vary) return false;
    if (!is_tree_) return true;
    if (!transition.delay.empty()) return IsCompletion(transition);
    return transition.targets.empty() || std::ranges::any_of(transition.targets, [&](int target) {
             return IsSureFrom(transition.source, target);
           });
  }

  bool IsSureFrom(int source, int target) const {
    for (int above = outline_.states[target].parent;
         above != kNone && !outline_.Contains(above, source);
         above = outline_.states[above].parent) {
      const Outline::State& state = outline_.states[above];
      if (!AlwaysHold(state.guards) || !state.required_event.empty()) return false;
    }
    return sure_[target];
  }

  // The triggers that fire whenever that of `transition` does.
  std::vector<Cause> CausesCovering(const Transition& transition) const {
    std::vector<Cause> causes = {{transition.trigger, transition.event}};
    if (IsCompletion(transition)) causes.emplace_back(Trigger::kCompleted, "");
    const std::string& event = transition.event;
    if (event.empty()) return causes;
    std::vector<std::string> patterns = {"*"};
    for (size_t dot = event.find('.'); dot != std::string::npos; dot = event.find('.', dot + 1)) {
      patterns.push_back(absl::StrCat(event.substr(0, dot), outline_.is_scxml ? "" : ".*"));
    }
    for (const std::string& pattern : patterns) causes.emplace_back(Trigger::kEvent, pattern);
    // In SCXML a state's own done event is an event like any other.
    if (outline_.is_scxml) causes.emplace_back(Trigger::kEvent, event);
    return causes;
  }

  // Finds an earlier transition that wins whenever this one could: one with no guard, with one of
  // this one's guards, or with all of them.
  const Transition* FindEarlierWinner(const Transition& transition) const {
    std::vector<Outline::Texts> weaker = {{}, SortedGuards(transition)};
    for (const std::string& guard : transition.guards) weaker.push_back({guard});
    for (const Cause& cause : CausesCovering(transition)) {
      for (const Outline::Texts& guards : weaker) {
        const auto found = winners_.find(KeyOf(transition, cause, guards));
        if (found != winners_.end() && CanHide(*found->second, transition)) return found->second;
      }
    }
    return nullptr;
  }

  bool CanHide(const Transition& winner, const Transition& later) const {
    // When a subtree ends, only the transitions written on its link are tried.
    if (IsCompletion(later) && winner.of_subtree && !later.of_subtree) return false;
    // An SCXML element with several events becomes several transitions, which do not hide each
    // other.
    return !outline_.is_scxml || winner.location.line != later.location.line ||
           winner.location.column != later.location.column;
  }

  // By state: the eventless transition that always exits it before it can handle an event, or null.
  std::vector<const Transition*> FindImmediateExits() const {
    std::vector<const Transition*> exits(outline_.states.size());
    std::vector<bool> decided(outline_.states.size());
    for (const Transition& transition : outline_.transitions) {
      const int source = transition.source;
      if (transition.trigger != Trigger::kAlways || decided[source]) continue;
      const bool leaves = outline_.states[source].children.empty() && !transition.targets.empty() &&
                          std::ranges::all_of(transition.targets, [&](int target) {
                            return LeadsAway(source, target);
                          });
      decided[source] = !leaves || AlwaysHold(transition.guards);
      if (leaves && decided[source]) exits[source] = &transition;
    }
    return exits;
  }

  // Whether `source` is surely not active once `target` is entered.
  bool LeadsAway(int source, int target) const {
    if (outline_.states[target].is_history() || outline_.Contains(target, source)) return false;
    int common = target;
    while (!outline_.Contains(common, source)) common = outline_.states[common].parent;
    return outline_.states[common].type != Outline::State::Type::kParallel;
  }

  const Outline& outline_;
  const bool is_tree_;
  const std::vector<bool> sure_;
  absl::flat_hash_map<Key, const Transition*> winners_;
};

}  // namespace

Hiders FindHiders(const Outline& outline) { return HiderFinder(outline).Find(); }

}  // namespace statehive::cli
