// Sets an instance's variables from outside its machine: to defaults, or to a client's values.
#ifndef STATEHIVE_ENGINE_LIFECYCLE_VARIABLES_H_
#define STATEHIVE_ENGINE_LIFECYCLE_VARIABLES_H_

#include <cstdint>
#include <optional>

#include "absl/strings/string_view.h"
#include "engine/step/machine.h"

namespace statehive {

// The random seed that the instance was created with, if it was given one.
std::optional<int64_t> SeedOf(RowView row);

// Gives each variable its default, and seeds random() from `seed` or else from the instance's id.
void LoadDefaults(const Machine& machine, StepContext& context, std::optional<int64_t> seed);

// Gives the value's missing members their defaults, if the variable at `slot` has a type.
Value WithDefaultsOfType(const Machine& machine, int slot, const Value& value);

// Stores the members of a client's object. Fails the step on a name that clients may not set.
void AssignVariables(const Machine& machine, StepContext& context, const Value& variables);

// Stores a variable that an open definition does not name, in RareField::kOtherVariables.
void AssignUndeclaredVariable(StepContext& context, absl::string_view name, const Value& value);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_LIFECYCLE_VARIABLES_H_
