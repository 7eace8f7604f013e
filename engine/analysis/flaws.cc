#include "engine/analysis/flaws.h"

#include <algorithm>
#include <string>
#include <tuple>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "engine/analysis/hidden.h"
#include "engine/analysis/loops.h"
#include "engine/analysis/reach.h"
#include "engine/base/text.h"

namespace statehive::cli {
namespace {

constexpr size_t kMaxLoopStepsNamed = 8;

Diagnostic FlawAt(const Location& location, std::string message) {
  return {std::string(location.path), location.line, location.column, std::move(message)};
}

std::string DescribeUnreachable(const Outline& outline, int state) {
  const std::string name = Quote(outline.Label(state));
  const Outline::State& parent = outline.states[outline.states[state].parent];
  if (outline.kind == Outline::Kind::kBehaviorTree) {
    return absl::StrCat("the node ", name, " never runs: a node before it never lets its ",
                        parent.node, " go on");
  }
  absl::string_view why = "it is not an initial state";
  if (outline.kind == Outline::Kind::kStateTree) {
    why = parent.select == "self" ? "its parent selects itself"
                                  : "a state before it is always selected first";
  }
  return absl::StrCat("the state ", name, " is unreachable: ", why,
                      ", and no transition that can be taken leads to it");
}

std::string DescribeHidden(const Outline& outline, const Outline::Transition& hidden,
                           const Outline::Transition& hider) {
  const std::string what = absl::StrCat("the transition ", Quote(outline.Label(hidden)),
                                        " is never taken: the one on line ", hider.location.line);
  if (hider.trigger == Outline::Transition::Trigger::kAlways && hider.trigger != hidden.trigger) {
    return what + " always leaves the state at once";
  }
  return absl::StrCat(what, " is tried first, and ",
                      AlwaysHold(hider.guards) ? "has no guard" : "holds whenever this one does");
}

std::string DescribeLoop(const Outline& outline, const Loop& loop) {
  std::vector<std::string> steps;
  for (const Outline::Transition* transition : loop) {
    if (steps.size() == kMaxLoopStepsNamed) {
      steps.push_back(absl::StrCat("and ", loop.size() - steps.size(), " more"));
      break;
    }
    steps.push_back(Quote(outline.Label(*transition)));
  }
  return absl::StrCat("an eventless loop: nothing in ", absl::StrJoin(steps, ", "),
                      " ends it, so a step that gets there fails");
}

// Whether a tick transition still wins after it has entered its target, and so restarts a task
// there at every tick. It gives false if the transition's actions or the target's tasks could
// change the guard.
bool RestartsEveryTick(const Outline& outline, const Outline::Transition& transition) {
  if (transition.trigger != Outline::Transition::Trigger::kTick || transition.targets.empty() ||
      !transition.delay.empty() || !transition.actions.empty() || transition.or_later ||
      transition.guards_vary) {
    return false;
  }
  const int target = transition.targets.front();
  // A transition to the root or to an ancestor is how a state asks for another to be selected.
  if (target == kRoot || !outline.Contains(transition.source, target)) return false;
  const auto sees_states = [](const std::string& guard) {
    return absl::StrContains(guard, "In(") || absl::StrContains(guard, "hasTag(");
  };
  if (std::ranges::any_of(transition.guards, sees_states)) return false;
  bool has_task = false;
  for (int state = target; state < std::ssize(outline.states) && outline.Contains(target, state);
       ++state) {
    for (const Outline::Task& task : outline.states[state].tasks) {
      if (absl::StrContains(task.text, "enter: ") || absl::StrContains(task.text, "tick: ")) {
        return false;
      }
      has_task |= !task.sustained;
    }
  }
  const auto shields = [&](const Outline::Transition& other) {
    return other.trigger == transition.trigger && other.source != transition.source &&
           outline.Contains(target, other.source) && other.priority >= transition.priority &&
           other.targets.empty() && other.ends.empty();
  };
  return has_task && std::ranges::none_of(outline.transitions, shields);
}

void AddFlaws(const Outline& outline, std::vector<Diagnostic>& flaws) {
  const Hiders hiders = FindHiders(outline);
  const std::vector<bool> reachable = outline.kind == Outline::Kind::kBehaviorTree
                                          ? FindReachableNodes(outline)
                                          : FindReachableStates(outline, hiders);
  // Report only the outermost unreachable state, and not the states inside it.
  for (int state = kRoot + 1; state < std::ssize(outline.states); ++state) {
    if (reachable[state] || !reachable[outline.states[state].parent]) continue;
    flaws.push_back(FlawAt(outline.states[state].location, DescribeUnreachable(outline, state)));
  }
  for (size_t next = 0; next < hiders.size(); ++next) {
    const Outline::Transition& hidden = outline.transitions[next];
    if (hiders[next] == nullptr || !reachable[hidden.source]) continue;
    flaws.push_back(FlawAt(hidden.location, DescribeHidden(outline, hidden, *hiders[next])));
  }
  for (const Outline::Transition& transition : outline.transitions) {
    if (!reachable[transition.source] || !RestartsEveryTick(outline, transition)) continue;
    const std::string target = outline.Label(transition.targets.front());
    flaws.push_back(
        FlawAt(transition.location,
               absl::StrCat("the transition ", Quote(outline.Label(transition)), " also holds in ",
                            Quote(target),
                            ", so it restarts that state's tasks at every tick; move it to "
                            "the states that it leaves, or add !In(…) to its condition")));
  }
  for (const Loop& loop : FindEventlessLoops(outline, reachable)) {
    flaws.push_back(FlawAt(loop.front()->location, DescribeLoop(outline, loop)));
  }
}

}  // namespace

void ForEachOutline(const Describable& definition, absl::FunctionRef<void(const Outline&)> visit) {
  std::vector<const Describable*> queue = {&definition};
  absl::flat_hash_set<const Describable*> seen;
  for (size_t next = 0; next < queue.size(); ++next) {
    const Outline outline = queue[next]->Describe();
    visit(outline);
    for (const Outline::State& state : outline.states) {
      for (const Outline::Task& task : state.tasks) {
        for (const Describable* embedded : task.embedded) {
          if (seen.insert(embedded).second) queue.push_back(embedded);
        }
      }
    }
  }
}

std::vector<Diagnostic> FindFlaws(const Describable& definition) {
  std::vector<Diagnostic> flaws;
  ForEachOutline(definition, [&](const Outline& outline) { AddFlaws(outline, flaws); });
  // A file that is used twice has its flaws twice.
  const auto fields = [](const Diagnostic& flaw) {
    return std::tie(flaw.path, flaw.line, flaw.column, flaw.message);
  };
  std::ranges::sort(flaws, {}, fields);
  flaws.erase(std::ranges::unique(flaws, {}, fields).begin(), flaws.end());
  return flaws;
}

}  // namespace statehive::cli
