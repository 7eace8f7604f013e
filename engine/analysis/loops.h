// Finds cycles of eventless transitions that never end, so that a step which enters one fails.
#ifndef STATEHIVE_ENGINE_ANALYSIS_LOOPS_H_
#define STATEHIVE_ENGINE_ANALYSIS_LOOPS_H_

#include <vector>

#include "engine/step/outline.h"

namespace statehive::cli {

using Loop = std::vector<const Outline::Transition*>;

// Only a statechart can have such a loop. The trees leave unfinished work for their next tick.
std::vector<Loop> FindEventlessLoops(const Outline& outline, const std::vector<bool>& reachable);

}  // namespace statehive::cli

#endif  // STATEHIVE_ENGINE_ANALYSIS_LOOPS_H_
