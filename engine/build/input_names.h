// Names the input variables that clients set for a condition that nothing defines.
#ifndef STATEHIVE_ENGINE_BUILD_INPUT_NAMES_H_
#define STATEHIVE_ENGINE_BUILD_INPUT_NAMES_H_

#include <string>
#include <vector>

#include "absl/types/span.h"
#include "engine/value/value.h"

namespace statehive {

// Gives a variable name for each use of the condition: `name`, followed by the params that differ
// between the uses, as in `IsOpen(door=front)`. Each of `params` is an object or undefined.
std::vector<std::string> NamesOfInputs(const std::string& name, absl::Span<const Value> params);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_BUILD_INPUT_NAMES_H_
