// Carries what happens to tasks outside a machine's step (results, leases, events for child
// machines) to the machine or task that it concerns.
#ifndef STATEHIVE_ENGINE_LIFECYCLE_TASK_ROUTING_H_
#define STATEHIVE_ENGINE_LIFECYCLE_TASK_ROUTING_H_

#include <cstdint>

#include "absl/strings/string_view.h"
#include "engine/step/machine.h"

namespace statehive {

// Gives `input` to `owner`, a task that embeds a definition, or to the machine if `owner` is null.
Outcome RouteInput(const Machine& machine, StepContext& context, const Task* owner,
                   const Input& input);

// Gives whether a running child machine took the event. Like a substate, a child is asked before
// its parent.
bool OfferEventToChildren(const Machine& machine, StepContext& context);

// Records the result of `task` and tells the machine. A failure that no transition handles is a
// fault, whose reason uses the words `how`, such as "timed out".
void EndTask(const Machine& machine, StepContext& context, const Task& task, bool failed,
             const Value& output, absl::string_view how, bool no_retry = false);

// Withdraws a pending remote task until its next attempt, or ends it if that was the last.
void FailAttempt(const Machine& machine, StepContext& context, const Task& task,
                 const Value& output, absl::string_view how);
// Publishes a task that has been waiting for its next attempt.
void BeginNextAttempt(StepContext& context, int task);

// Gives a remote task to `worker` for the time `lease`. Fails the step if another worker holds it.
void LeaseTask(const Machine& machine, StepContext& context, const PendingTask& pending,
               absl::string_view worker, Micros lease);

// Publishes a remote task again under a new id, because its lease ran out.
void RepublishTask(StepContext& context, const Task& task);

// Makes later task ids greater than `floor`. It stores nothing for a definition with no tasks, so
// that such instances need no rare fields.
void KeepTaskIdsAbove(const Machine& machine, StepContext& context, int64_t floor);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_LIFECYCLE_TASK_ROUTING_H_
