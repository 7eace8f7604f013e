// Names the inputs that stand for a condition that nothing defines.
#ifndef STATEHIVE_ENGINE_BUILD_INPUT_NAMES_H_
#define STATEHIVE_ENGINE_BUILD_INPUT_NAMES_H_

#include <string>
#include <vector>

#include "absl/types/span.h"
#include "engine/value/value.h"

namespace statehive {

// One for each use, whose `params` are an object or undefined: `name`, followed by the params on
// which the uses do not all agree, as in `IsOpen(door=front)`.
std::vector<std::string> NamesOfInputs(const std::string& name, absl::Span<const Value> params);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_BUILD_INPUT_NAMES_H_
