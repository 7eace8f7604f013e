// Chooses the part of a large machine that a diagram shows.

#ifndef STATEHIVE_CLIENT_CLI_DIAGRAM_EXCERPT_H_
#define STATEHIVE_CLIENT_CLI_DIAGRAM_EXCERPT_H_

#include <vector>

#include "engine/step/outline.h"

namespace statehive::cli {

// Returns, for each state, whether it is among the `count` nearest to `around`. Nearest are the
// states inside it and those that transitions join it to, then the same for each of its ancestors.
// The ancestors of a chosen state are always chosen, even if that exceeds `count`.
std::vector<bool> ChooseExcerpt(const Outline& outline, int around, int count);

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_DIAGRAM_EXCERPT_H_
