// The part of a definition that acts on tags, whatever the machine is doing: tag rules, and
// systems that run for the instances which have some tags and lack others.
#ifndef STATEHIVE_ENGINE_STEP_SYSTEMS_H_
#define STATEHIVE_ENGINE_STEP_SYSTEMS_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/step/constructs.h"
#include "engine/step/nodes.h"
#include "engine/step/tag_rule.h"

namespace statehive {

struct System {
  // All of the choice but the conditions, which need a step to be tested in.
  bool Selects(RowView row) const;

  std::string name;
  std::vector<int> with;
  std::vector<int> without;
  std::vector<int> with_any;
  int state = kRoot;
  Conditions conditions;
  const Program* body = nullptr;
  std::unique_ptr<SystemNode> node;  // When there is no body.
  int timer = kNone;                 // With a period; armed while the instance matches.
  Micros period = 0;
};

struct Systems {
  // Whether a tick could run a system for the instance, or start a period.
  bool WantTicks(RowView row) const;
  // The timer of a system whose period ends at `time`, or kNone.
  int TimerDueAt(RowView row, Micros time) const;
  // Runs, in the order written, the systems whose period has ended and, with `tick_seconds`, those
  // without a period. They all see the same tags; their changes to tags apply at the end.
  // Gives whether any ran.
  bool Run(std::optional<double> tick_seconds, StepContext& context) const;
  // Starts the period of each system that the instance has begun to match, and drops the others'.
  void UpdatePeriods(StepContext& context) const;

  std::vector<TagRule> rules;     // By tag.
  std::vector<int> watched_tags;  // Those whose coming or going has an effect.
  std::vector<System> systems;
  // Holds the time of the last tick whose systems ran early, together with a timer of that instant.
  int early_tick_slot = kNone;
};

// Runs onAdd and onRemove for what one step does to an instance's tags.
class TagHooks {
 public:
  // `row` holds the tags whose onAdd has run. It may be of another version.
  void StartFrom(RowView row, const Layout& layout, const Systems& systems);
  // Gives whether it did anything, which may have moved more tags.
  bool Run(const Systems& systems, StepContext& context);

 private:
  std::vector<uint8_t> announced_;  // As in Systems::watched_tags.
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_STEP_SYSTEMS_H_
