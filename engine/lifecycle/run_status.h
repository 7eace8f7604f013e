// Changes an instance's RunStatus: pausing, resuming, stopping, restarting and faults.
#ifndef STATEHIVE_ENGINE_LIFECYCLE_RUN_STATUS_H_
#define STATEHIVE_ENGINE_LIFECYCLE_RUN_STATUS_H_

#include "absl/strings/string_view.h"
#include "engine/lifecycle/tag_driver.h"
#include "engine/step/machine.h"

namespace statehive {

// Fails the step with a message such as `"door" is paused, so it <what>; resume it first`.
// Gives kError.
Outcome RefuseInStatus(StepContext& context, absl::string_view what);

// The data of an event that reports a failure: `{error: …}`.
Value ErrorEventData(absl::string_view error);

// Sets the status to kPaused or kFaulted, and records the time so that timers can be put off.
void FreezeInstance(StepContext& context, RunStatus status, absl::string_view reason);

// Goes to the machine's fault state, or freezes the instance as faulted if it cannot.
void FaultInstance(const Machine& machine, StepContext& context, absl::string_view reason);

// Unfreezes the instance, and puts off its timers by the time that it spent frozen.
void ResumeInstance(const Machine& machine, StepContext& context, absl::string_view reason);

// Runs the exit actions of an unfinished instance, and ends its tasks. The caller sets the status.
void HaltMachine(const Machine& machine, StepContext& context);

// Halts the machine, and starts it again with the variables and the seed that it was created with.
void RestartInstance(const Machine& machine, StepContext& context, TagDriver& tags,
                     absl::string_view reason);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_LIFECYCLE_RUN_STATUS_H_
