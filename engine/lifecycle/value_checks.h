// The slow checks on the values that a step wrote. Stepper runs them only when they could fail.
#ifndef STATEHIVE_ENGINE_LIFECYCLE_VALUE_CHECKS_H_
#define STATEHIVE_ENGINE_LIFECYCLE_VALUE_CHECKS_H_

#include "engine/step/machine.h"

namespace statehive {

// Fails the step if the instance, or the change that would be published, passes its size limit.
void CheckStepSizes(StepContext& context, const Value& cause_data);

// Fails the step if it would store a new NaN or send one.
void CheckStepForNan(const Machine& machine, StepContext& context);

// Fails the step if a variable that it wrote does not fit its type. In a new row, it checks all.
void CheckVariableTypes(const Types& types, StepContext& context,
                        absl::StatusCode code = absl::StatusCode::kFailedPrecondition);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_LIFECYCLE_VALUE_CHECKS_H_
