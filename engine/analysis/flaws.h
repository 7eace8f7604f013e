// Finds what is allowed in a definition but cannot be meant. Guards are taken to go either way, so
// what is reported holds whatever the variables are.
#ifndef STATEHIVE_ENGINE_ANALYSIS_FLAWS_H_
#define STATEHIVE_ENGINE_ANALYSIS_FLAWS_H_

#include <vector>

#include "absl/functional/function_ref.h"
#include "engine/step/outline.h"

namespace statehive::cli {

// Visits the outline of `definition`, and once each those of the definitions that its tasks run.
void ForEachOutline(const Describable& definition, absl::FunctionRef<void(const Outline&)> visit);

// Unreachable states, hidden transitions and eventless loops, in the order of the files.
std::vector<Diagnostic> FindFlaws(const Describable& definition);

}  // namespace statehive::cli

#endif  // STATEHIVE_ENGINE_ANALYSIS_FLAWS_H_
