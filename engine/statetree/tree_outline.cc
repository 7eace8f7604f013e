// Builds the Outline of a state tree.

#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/statetree/compiled_tree.h"
#include "engine/step/describe.h"

namespace statehive {
namespace {

Outline::Transition::Trigger OutlineTriggerOf(const Tree::Transition& transition) {
  using Trigger = Outline::Transition::Trigger;
  switch (transition.triggers) {
    case Tree::Transition::kTick:
      return Trigger::kTick;
    case Tree::Transition::kEvent:
      return Trigger::kEvent;
    case Tree::Transition::kSucceeded:
      return Trigger::kSucceeded;
    case Tree::Transition::kFailed:
      return Trigger::kFailed;
    default:
      return Trigger::kCompleted;
  }
}

Outline::Transition DescribeTreeTransition(const Tree::Transition& transition) {
  using enum Tree::Transition::Goal;
  Outline::Transition described = DescribeGuarded(transition.source, transition.conditions,
                                                  transition.actions, transition.location);
  described.trigger = OutlineTriggerOf(transition);
  described.event = transition.event;
  described.priority = transition.priority;
  described.of_subtree = transition.of_subtree;
  described.key = &transition;
  if (transition.timer != kNone) described.delay = TextOf(transition.delay);
  if (transition.jitter.program != nullptr || transition.jitter.fixed > 0) {
    absl::StrAppend(&described.delay, " ± ", TextOf(transition.jitter));
  }
  described.or_later = transition.goal == kNextSelectable;
  if (transition.goal == kState || described.or_later) described.targets = {transition.target};
  if (transition.goal == kSucceed) described.ends = "succeeded";
  if (transition.goal == kFail) described.ends = "failed";
  return described;
}

std::string DescribeEvaluator(const Tree::Evaluator& evaluator, const Layout& layout) {
  std::string text = evaluator.name;
  for (const Program* program :
       {evaluator.value, evaluator.start, evaluator.tick, evaluator.stop}) {
    if (program != nullptr) absl::StrAppend(&text, text.empty() ? "" : "; ", program->source());
  }
  if (evaluator.variable == nullptr) return text;
  return absl::StrCat(layout.variables[evaluator.variable->slot], " = ", text);
}

}  // namespace

Outline DescribeTree(const Tree& tree, const MachineParts& parts) {
  static constexpr const char* kSelectWords[] = {"inOrder", "self", "random", "utility",
                                                 "weighted"};
  const Layout& layout = parts.layout;
  Outline outline = StartOutline(parts, Outline::Kind::kStateTree);
  AddHandlers(tree.reactions, outline);
  for (const Tree::Evaluator& evaluator : tree.evaluators) {
    outline.evaluators.push_back(DescribeEvaluator(evaluator, layout));
  }
  for (const Tree::TaskUse& use : tree.global_tasks) {
    outline.states[kRoot].tasks.push_back(DescribeTask(*use.task, layout));
  }
  for (size_t state = kRoot; state < tree.states.size(); ++state) {
    const Tree::State& spec = tree.states[state];
    Outline::State& described = outline.states[state];
    described.guards = TextsOf(spec.conditions);
    for (std::string& text : TextsOf(spec.subtree_conditions)) {
      described.guards.push_back(std::move(text));
    }
    described.required_event = spec.required_event;
    described.select = kSelectWords[static_cast<int>(spec.select)];
    if (spec.utility != nullptr) described.utility = spec.utility->source();
    for (const Tree::TaskUse& use : spec.tasks) {
      described.tasks.push_back(DescribeTask(*use.task, layout));
      described.tasks.back().sustained = use.sustain;
    }
    for (const Tree::Transition& transition : spec.transitions) {
      outline.transitions.push_back(DescribeTreeTransition(transition));
    }
  }
  return outline;
}

}  // namespace statehive
