#include "engine/statechart/chart.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/statechart/compiled_chart.h"
#include "engine/step/postbox.h"

namespace statehive {

namespace {

class SelfSendingChart final : public Statechart {
 public:
  using Statechart::Statechart;

  Outcome Step(const Input& input, StepContext& context) const override {
    const Outcome outcome = Statechart::Step(input, context);
    while (!context.failed() && input.kind != Input::Kind::kStop) {
      const std::optional<Posted> posted = TakePosted(context, context.now());
      if (!posted.has_value()) break;
      const Input next = BeginPosted(*posted, context);
      if (!context.failed()) Statechart::Step(next, context);
    }
    return outcome;
  }
};

}  // namespace

Statechart::Statechart(MachineParts parts, Chart chart)
    : Machine(std::move(parts)), chart_{std::move(chart)} {
  chart_.event_of_timer.resize(layout().timers.size(), kNone);
  chart_.invoke_of_task.resize(layout().tasks.size());
  for (Chart::State& state : chart_.states) {
    if (!chart_.scxml_order) SortCandidates(state);
    for (const Chart::After& after : state.afters) chart_.event_of_timer[after.timer] = after.event;
    for (const Chart::Invoke& invoke : state.invokes) {
      chart_.invoke_of_task[invoke.task->index] = &invoke;
      chart_.tasks_of_error_event[invoke.error_event].push_back(invoke.task->index);
    }
    chart_.has_eventless = chart_.has_eventless || !state.always.empty();
    for (const std::vector<Chart::Transition>* list : {&state.on, &state.always}) {
      chart_.any_leaves_least |= std::ranges::any_of(*list, &Chart::Transition::leaves_least);
    }
    chart_.has_history = chart_.has_history || !state.histories.empty();
  }
  FindHops();
  if (!chart_.scxml_order) FindHandlers();
}

void Statechart::FindHandlers() {
  constexpr size_t kMaxHandlerWords = 1 << 14;
  const size_t words = layout().state_words;
  const size_t rows = 1 + layout().events.size();
  if (words * rows > kMaxHandlerWords) return;
  chart_.handlers.resize(words * rows);
  std::vector<uint64_t> for_any(words);
  for (size_t state = kRoot; state < chart_.states.size(); ++state) {
    for (const Chart::Transition& transition : chart_.states[state].on) {
      uint64_t* bits = transition.symbol == kNone
                           ? for_any.data()
                           : &chart_.handlers[(transition.symbol + 1) * words];
      bits[state / 64] |= uint64_t{1} << (state % 64);
    }
  }
  for (size_t word = 0; word < chart_.handlers.size(); ++word)
    chart_.handlers[word] |= for_any[word % words];
}

void Statechart::FindHops() {
  constexpr size_t kMaxHopTable = 1 << 16;
  const std::vector<Layout::State>& states = layout().states;
  const size_t event_count = layout().events.size();
  if (chart_.has_history || std::ranges::any_of(states, &Layout::State::parallel) ||
      states.size() * event_count > kMaxHopTable) {
    return;
  }
  chart_.hops.resize(states.size() * event_count);
  for (int leaf = kRoot + 1; leaf < std::ssize(states); ++leaf) {
    if (states[leaf].end != leaf + 1) continue;
    const int parent = states[leaf].parent;
    std::vector<bool> taken(event_count);  // By event: whether an earlier transition has it.
    for (const Chart::Transition& next : chart_.states[leaf].on) {
      // Stop at a wildcard, which would win over every later transition.
      if (next.symbol == kNone) break;
      if (taken[next.symbol]) continue;
      taken[next.symbol] = true;
      const bool may_match_a_prefix = chart_.scxml_order && absl::StrContains(next.event, '.');
      if (!may_match_a_prefix && next.conditions.empty() && next.domain == parent &&
          next.targets.size() == 1 && states[next.targets.front()].parent == parent) {
        chart_.hops[leaf * event_count + next.symbol] = &next;
      }
    }
  }
}

Outcome Statechart::Step(const Input& input, StepContext& context) const {
  return RunMacrostep(chart_, input, context);
}

std::vector<std::string> Statechart::AllowedEvents(RowView row) const {
  std::vector<std::string> events;
  row.ForEachActive([&](int state) {
    for (const Chart::Transition& transition : chart_.states[state].on) {
      if (transition.listed) events.push_back(transition.event);
    }
  });
  std::ranges::sort(events);
  events.erase(std::unique(events.begin(), events.end()), events.end());
  return events;
}

absl::Status Statechart::Validate(RowView row) const {
  absl::Status status = Machine::Validate(row);
  row.ForEachActive([&](int state) {
    if (chart_.states[state].kind != Chart::State::Kind::kHistory) return;
    status.Update(absl::FailedPreconditionError(absl::StrCat(
        Quote(layout().paths[state]), " is a history state, so nothing can be in it")));
  });
  return status;
}

void Statechart::SortCandidates(Chart::State& state) {
  std::ranges::stable_sort(state.on, {}, [](const Chart::Transition& transition) {
    const bool wildcard = transition.symbol == kNone;
    return std::pair(wildcard,
                     wildcard ? -static_cast<int>(transition.event.size()) : transition.symbol);
  });
  std::vector<int>& symbols = chart_.exact_symbols.emplace_back();
  for (const Chart::Transition& transition : state.on) {
    if (transition.symbol != kNone) symbols.push_back(transition.symbol);
  }
}

absl::Status CheckActiveTogether(const Layout& layout, const std::vector<int>& targets) {
  for (size_t next = 1; next < targets.size(); ++next) {
    int common = targets[next - 1];
    while (!layout.Contains(common, targets[next])) common = layout.states[common].parent;
    if (common == targets[next - 1] || layout.states[common].parallel) continue;
    return absl::InvalidArgumentError(absl::StrCat(Quote(layout.paths[targets[next - 1]]), " and ",
                                                   Quote(layout.paths[targets[next]]),
                                                   " cannot be active together"));
  }
  return absl::OkStatus();
}

int NativeDomain(const Layout& layout, int source, const std::vector<int>& targets, bool reenter) {
  const auto all_targets = [&](auto holds) { return std::ranges::all_of(targets, holds); };
  if (!reenter && all_targets([&](int target) { return layout.Contains(source, target); })) {
    return source;
  }
  for (int above = layout.states[source].parent; above != kNone;
       above = layout.states[above].parent) {
    if (all_targets(
            [&](int target) { return target != above && layout.Contains(above, target); })) {
      return above;
    }
  }
  return reenter ? kNone : kRoot;
}

int ScxmlDomain(const Layout& layout, int source, const std::vector<int>& targets, bool internal) {
  for (int above = internal && !layout.states[source].parallel ? source
                                                               : layout.states[source].parent;
       above > kRoot; above = layout.states[above].parent) {
    const auto is_below = [&](int target) {
      return target != above && layout.Contains(above, target);
    };
    if (!layout.states[above].parallel && std::ranges::all_of(targets, is_below)) return above;
  }
  return kRoot;
}

void SetXstate4Domain(const Layout& layout, bool internal, Chart::Transition& transition) {
  const int source = transition.source;
  const std::vector<int>& targets = transition.targets;
  const auto all_inside = [&](int state) {
    return layout.Contains(state, targets.front()) && layout.Contains(state, targets.back());
  };
  const bool reenters = !internal && all_inside(source);
  int& domain = transition.domain = NativeDomain(layout, source, targets, reenters);
  // A source that is re-entered is exited completely. If it is a region, its sibling regions stay.
  transition.leaves_least = targets.front() != kRoot && (reenters || targets.front() != source);
  transition.reenters_source = reenters;
  // A narrower domain keeps the transitions of other regions from conflicting with this one.
  for (int inner = domain + 1; transition.leaves_least && domain != kNone &&
                               layout.states[domain].parallel &&
                               inner < layout.states[domain].end;) {
    if (!all_inside(inner)) {
      inner = layout.states[inner].end;
    } else if (layout.states[inner].end == inner + 1 ||
               (reenters && inner == source && layout.states[inner].parallel)) {
      break;
    } else {
      domain = inner++;
    }
  }
}

std::unique_ptr<Machine> MakeStatechart(MachineParts parts, Chart chart) {
  if (chart.sends_to_itself)
    return std::make_unique<SelfSendingChart>(std::move(parts), std::move(chart));
  return std::make_unique<Statechart>(std::move(parts), std::move(chart));
}

}  // namespace statehive
