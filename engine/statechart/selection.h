// Chooses the transitions that one microstep takes.
#ifndef STATEHIVE_ENGINE_STATECHART_SELECTION_H_
#define STATEHIVE_ENGINE_STATECHART_SELECTION_H_

#include <string>

#include "absl/container/inlined_vector.h"
#include "engine/statechart/compiled_chart.h"

namespace statehive {

using Transitions = absl::InlinedVector<const Chart::Transition*, 4>;

// These select for the current event, and for no event. Both leave `chosen` free of conflicts.
Outcome SelectForEvent(const CompiledChart& chart, StepContext& context, Transitions& chosen);
void SelectEventless(const CompiledChart& chart, StepContext& context, Transitions& chosen);

// Such as `closing --obstacle--> opening`.
std::string DescribeTransition(const Layout& layout, const Chart::Transition& transition);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_STATECHART_SELECTION_H_
