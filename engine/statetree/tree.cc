#include "engine/statetree/tree.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "engine/statetree/compiled_tree.h"

namespace statehive {
namespace {

class StateTree final : public Machine {
 public:
  StateTree(MachineParts parts, Tree tree) : Machine(std::move(parts)), tree_{std::move(tree)} {
    tree_.transition_of_timer.resize(layout().timers.size());
    tree_.use_of_task.resize(layout().tasks.size());
    for (const Tree::TaskUse& use : tree_.global_tasks) tree_.use_of_task[use.task->index] = &use;
    for (size_t state = 0; state < tree_.states.size(); ++state) {
      const int parent = layout().states[state].parent;
      uint8_t priorities = parent == kNone ? 0 : tree_.priorities[parent];
      for (const Tree::Transition& transition : tree_.states[state].transitions) {
        priorities |= 1 << transition.priority;
        if (transition.timer != kNone) tree_.transition_of_timer[transition.timer] = &transition;
      }
      tree_.priorities.push_back(priorities);
      LinkTickTransitions(tree_.states[state], parent);
      for (const Tree::TaskUse& use : tree_.states[state].tasks) {
        tree_.use_of_task[use.task->index] = &use;
      }
    }
  }

  Outcome Step(const Input& input, StepContext& context) const override {
    return RunTreeStep(tree_, input, context);
  }

  bool ReactsToVariables() const override { return !tree_.evaluators.empty(); }

  std::vector<std::string> AllowedEvents(RowView row) const override {
    std::vector<std::string> events;
    events.reserve(tree_.reactions.size());
    for (const Reaction& reaction : tree_.reactions) events.push_back(reaction.pattern);
    row.ForEachActive([&](int state) {
      for (const Tree::Transition& transition : tree_.states[state].transitions) {
        if (transition.triggers == Tree::Transition::kEvent) events.push_back(transition.event);
      }
    });
    std::erase_if(events, [](const std::string& event) {
      return absl::StartsWith(event, kCalendarEventPrefix);
    });
    std::ranges::sort(events);
    events.erase(std::unique(events.begin(), events.end()), events.end());
    return events;
  }

  Outline Describe() const override { return DescribeTree(tree_, parts()); }

 private:
  void LinkTickTransitions(const Tree::State& state, int parent) {
    const CompiledTree::TickLink* first = parent == kNone ? nullptr : tree_.first_tick_link[parent];
    for (auto next = state.transitions.rbegin(); next != state.transitions.rend(); ++next) {
      if ((next->triggers & Tree::Transition::kTick) == 0) continue;
      const unsigned priorities = 1U << next->priority | (first != nullptr ? first->priorities : 0);
      tree_.tick_links.push_back({&*next, first, priorities});
      first = &tree_.tick_links.back();
    }
    tree_.first_tick_link.push_back(first);
  }

  CompiledTree tree_;
};

}  // namespace

std::unique_ptr<Machine> MakeStateTree(MachineParts parts, Tree tree) {
  parts.ticks = true;
  return std::make_unique<StateTree>(std::move(parts), std::move(tree));
}

}  // namespace statehive
