// Builds the Outline of a statechart.

#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/strip.h"
#include "engine/statechart/compiled_chart.h"
#include "engine/step/describe.h"

namespace statehive {
namespace {

using OutlineTrigger = Outline::Transition::Trigger;

// The trigger behind one of a state's internal events.
struct OwnEvent {
  OutlineTrigger trigger = OutlineTrigger::kEvent;
  std::string task;
  std::string delay;
};

absl::flat_hash_map<int, OwnEvent> OwnEventsOf(const Chart::State& state, const Layout& layout) {
  absl::flat_hash_map<int, OwnEvent> events;
  if (state.done_event != kNone) events[state.done_event] = {OutlineTrigger::kDone};
  for (const Chart::After& after : state.afters) {
    const absl::string_view as_written =
        absl::StripPrefix(layout.timers[after.timer].name, "after/");
    events[after.event] = {
        OutlineTrigger::kAfter, "",
        after.delay.program != nullptr ? std::string(as_written) : TextOf(after.delay)};
  }
  for (const Chart::Invoke& invoke : state.invokes) {
    const std::string& name = layout.tasks[invoke.task->index].public_name;
    events[invoke.done_event] = {OutlineTrigger::kTaskDone, name};
    events[invoke.error_event] = {OutlineTrigger::kTaskError, name};
  }
  return events;
}

Outline::State::Type OutlineTypeOf(const Chart::State& state) {
  using enum Outline::State::Type;
  constexpr Outline::State::Type kByKind[] = {kAtomic, kCompound, kParallel, kFinal,
                                              kShallowHistory};
  return state.deep ? kDeepHistory : kByKind[static_cast<int>(state.kind)];
}

void AddChartTransition(const Chart::Transition& transition, const OwnEvent& own,
                        Outline& outline) {
  Outline::Transition& added = outline.transitions.emplace_back(DescribeGuarded(
      transition.source, transition.conditions, transition.actions, transition.location));
  added.targets = transition.targets;
  added.trigger = own.trigger;
  added.event = transition.event;
  added.task = own.task;
  added.delay = own.delay;
  added.reenters = !transition.targets.empty() && transition.domain != transition.source;
  added.key = &transition;
}

}  // namespace

Outline Statechart::Describe() const {
  Outline outline = StartOutline(parts(), Outline::Kind::kStatechart);
  outline.is_scxml = chart_.scxml_order;
  outline.fault_state = chart_.fault_state;
  for (size_t state = kRoot; state < chart_.states.size(); ++state) {
    const Chart::State& spec = chart_.states[state];
    Outline::State& described = outline.states[state];
    if (chart_.scxml_order) described.name = described.path;
    described.type = OutlineTypeOf(spec);
    described.fails = spec.fails;
    described.initial = spec.initial;
    described.entry = TextsOf(spec.entry);
    described.exit = TextsOf(spec.exit);
    for (const Chart::Invoke& invoke : spec.invokes) {
      described.tasks.push_back(DescribeTask(*invoke.task, layout()));
    }
    absl::flat_hash_map<int, OwnEvent> own_events = OwnEventsOf(spec, layout());
    for (const Chart::Transition& transition : spec.on) {
      AddChartTransition(transition, own_events[transition.symbol], outline);
    }
    for (const Chart::Transition& transition : spec.always) {
      AddChartTransition(transition, {OutlineTrigger::kAlways}, outline);
    }
  }
  return outline;
}

}  // namespace statehive
