// Chooses the part of a large machine that a diagram shows.

#ifndef STATEHIVE_CLIENT_CLI_DIAGRAM_EXCERPT_H_
#define STATEHIVE_CLIENT_CLI_DIAGRAM_EXCERPT_H_

#include <vector>

#include "engine/step/outline.h"

namespace statehive::cli {

// By state, whether it is among the `count` that are nearest to `around`: those inside it and
// those that transitions join it to, then the same for each of its ancestors. The ancestors of a
// chosen state are chosen too, and only they can take the number past `count`.
std::vector<bool> ChooseExcerpt(const Outline& outline, int around, int count);

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_DIAGRAM_EXCERPT_H_
