// Finds the parts of a definition that are legal but almost surely mistakes. It assumes that a
// guard can be true or false, so each finding holds whatever the variables are.
#ifndef STATEHIVE_ENGINE_ANALYSIS_FLAWS_H_
#define STATEHIVE_ENGINE_ANALYSIS_FLAWS_H_

#include <vector>

#include "absl/functional/function_ref.h"
#include "engine/step/outline.h"

namespace statehive::cli {

// Visits the outline of `definition`, then that of each definition that its tasks run, once each.
void ForEachOutline(const Describable& definition, absl::FunctionRef<void(const Outline&)> visit);

// Unreachable states, hidden transitions and eventless loops, in the order of the files.
std::vector<Diagnostic> FindFlaws(const Describable& definition);

}  // namespace statehive::cli

#endif  // STATEHIVE_ENGINE_ANALYSIS_FLAWS_H_
