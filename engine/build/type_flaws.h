// Finds the places where code cannot agree with `contextTypes` and `events`. It reports only what
// is sure from the text, and leaves the rest to the checks at the end of each step.
#ifndef STATEHIVE_ENGINE_BUILD_TYPE_FLAWS_H_
#define STATEHIVE_ENGINE_BUILD_TYPE_FLAWS_H_

#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "engine/expr/compile/program.h"
#include "engine/step/machine.h"

namespace statehive {

// `program` has compiled in `scope`. `event` is the event that it handles, or empty if not known.
std::vector<std::string> FindTypeFlaws(const Program& program, Program::Kind kind,
                                       const Scope& scope, const Types& types,
                                       absl::string_view event);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_BUILD_TYPE_FLAWS_H_
