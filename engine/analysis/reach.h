// Finds the states, or the nodes of a behavior tree, that an instance could get to.
#ifndef STATEHIVE_ENGINE_ANALYSIS_REACH_H_
#define STATEHIVE_ENGINE_ANALYSIS_REACH_H_

#include <vector>

#include "engine/analysis/hidden.h"
#include "engine/step/outline.h"

namespace statehive::cli {

// By state: whether it can be active. True when in doubt.
std::vector<bool> FindReachableStates(const Outline& outline, const Hiders& hiders);
std::vector<bool> FindReachableNodes(const Outline& outline);

// By state of a state tree: whether it can always be selected once its parent has been.
std::vector<bool> FindSureStates(const Outline& outline);

// Whether the guards hold whatever the variables are.
bool AlwaysHold(const Outline::Texts& guards);

}  // namespace statehive::cli

#endif  // STATEHIVE_ENGINE_ANALYSIS_REACH_H_
