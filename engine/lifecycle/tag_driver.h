// Follows up on changes to an instance's tags within one step: runs the systems and the onAdd and
// onRemove hooks, and lets the machine react.
#ifndef STATEHIVE_ENGINE_LIFECYCLE_TAG_DRIVER_H_
#define STATEHIVE_ENGINE_LIFECYCLE_TAG_DRIVER_H_

#include <optional>
#include <string>

#include "absl/types/span.h"
#include "engine/step/machine.h"

namespace statehive {

class TagDriver {
 public:
  // Forgets which hooks have run. Call it when a step begins, and when one is rolled back.
  void Reset() { hooks_started_ = false; }

  // Removes, then adds, the tags with these names. Each blocked one is described in `blocked`.
  // A `duration` of 0 leaves each added tag to its rule.
  Outcome Change(const Machine& machine, StepContext& context, absl::Span<const Value> add,
                 absl::Span<const Value> remove, Micros duration, std::string& blocked);
  // Runs the hooks of the tags that were added or removed, and steps the machine after each round,
  // until the tags stop changing. With `tell_machine`, it steps the machine even if no hook ran.
  void Settle(const Machine& machine, StepContext& context, bool tell_machine);
  // Runs the systems that are due, as Systems::Run does, then settles.
  void RunSystems(const Machine& machine, StepContext& context, std::optional<double> tick_seconds);
  // Ends the tag whose `timer` has fired, after the systems of this instant have seen it.
  void Expire(const Machine& machine, StepContext& context, int timer,
              std::optional<double> tick_seconds);
  // After a migration from `old`, applies the new version's stack limits and durations.
  void Adopt(const Machine& machine, StepContext& context, RowView old, const Additions& additions);

 private:
  TagHooks hooks_;
  bool hooks_started_ = false;
};

// Makes sure that a tick's systems run once. Gives `tick_seconds`, or nothing if they already ran.
//
// Timers fire before the tick of the same instant. But that tick's systems must run in their
// written order among the periodic ones, and before a tag expires. So such a timer claims the tick
// `early`, and the tick itself then skips the systems.
std::optional<double> ClaimTickForSystems(const Machine& machine, StepContext& context,
                                          std::optional<double> tick_seconds, bool early);

// Whether adding or removing the tag, with no duration, does nothing but change its stacks.
bool IsPlainTag(const Machine& machine, int tag);

// Removes the tag that `timer` belongs to, without running its hook.
void RemoveExpiredTag(const Machine& machine, StepContext& context, int timer);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_LIFECYCLE_TAG_DRIVER_H_
