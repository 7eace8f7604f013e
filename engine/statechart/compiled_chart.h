// The statechart engine's own view of a Chart, with lookup tables that make steps quick.
#ifndef STATEHIVE_ENGINE_STATECHART_COMPILED_CHART_H_
#define STATEHIVE_ENGINE_STATECHART_COMPILED_CHART_H_

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "engine/statechart/chart.h"

namespace statehive {

struct CompiledChart : Chart {
  // By state: the symbols of its transitions on exact names. A state's `on` is sorted to match:
  // exact names by symbol, then wildcards from longest to shortest.
  std::vector<std::vector<int>> exact_symbols;
  std::vector<int> event_of_timer;
  std::vector<const Invoke*> invoke_of_task;
  absl::flat_hash_map<int, std::vector<int>> tasks_of_error_event;  // Invokes may share an id.
  // A hop is a transition with no guard from a leaf to a sibling, which a step can take without
  // selection. Indexed by state and event; null where there is none. Empty for a chart with
  // parallel or history states, and for a very large chart.
  std::vector<const Transition*> hops;
  // The states with a transition that may match an event, as in a row: first for an event with no
  // symbol, then by symbol. Empty for a very large chart.
  std::vector<uint64_t> handlers;
  bool has_eventless = false;
  bool has_history = false;
  bool any_leaves_least = false;
};

class Statechart : public Machine {
 public:
  Statechart(MachineParts parts, Chart chart);

  Outcome Step(const Input& input, StepContext& context) const override;
  bool ReactsToVariables() const override { return chart_.has_eventless || chart_.scxml_order; }
  std::vector<std::string> AllowedEvents(RowView row) const override;
  absl::Status Validate(RowView row) const override;
  Outline Describe() const override;

 protected:
  const CompiledChart& chart() const { return chart_; }

 private:
  void SortCandidates(Chart::State& state);
  void FindHops();
  void FindHandlers();

  CompiledChart chart_;
};

// Handles one input and runs to completion, by the algorithm in appendix D of the SCXML standard.
Outcome RunMacrostep(const CompiledChart& chart, const Input& input, StepContext& context);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_STATECHART_COMPILED_CHART_H_
