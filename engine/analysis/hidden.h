// Finds hidden transitions: those that are never taken, because another transition of the same
// state always wins.
#ifndef STATEHIVE_ENGINE_ANALYSIS_HIDDEN_H_
#define STATEHIVE_ENGINE_ANALYSIS_HIDDEN_H_

#include <vector>

#include "engine/step/outline.h"

namespace statehive::cli {

// By transition: the transition that hides it, or null.
using Hiders = std::vector<const Outline::Transition*>;
Hiders FindHiders(const Outline& outline);

}  // namespace statehive::cli

#endif  // STATEHIVE_ENGINE_ANALYSIS_HIDDEN_H_
