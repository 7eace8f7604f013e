// Tag rules and systems: the parts of a definition that act on tags, whatever the machine is doing.
// A system runs for the instances that have some tags and lack others.
#ifndef STATEHIVE_ENGINE_STEP_SYSTEMS_H_
#define STATEHIVE_ENGINE_STEP_SYSTEMS_H_

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/step/constructs.h"
#include "engine/step/nodes.h"
#include "engine/step/tag_rule.h"

namespace statehive {

struct System {
  // Whether the row's tags and states match. It leaves out `conditions`, which need a step to run
  // in.
  bool Selects(RowView row) const {
    for (const int tag : with) {
      if (!row.HasTag(tag)) return false;
    }
    for (const int tag : without) {
      if (row.HasTag(tag)) return false;
    }
    return row.IsActive(state) && (with_any.empty() || std::ranges::any_of(with_any, [&](int tag) {
                                     return row.HasTag(tag);
                                   }));
  }
  bool Names(int tag) const;  // In one of its three lists.

  std::string name;
  std::vector<int> with;
  std::vector<int> without;
  std::vector<int> with_any;
  int state = kRoot;
  Conditions conditions;
  const Program* body = nullptr;
  std::unique_ptr<SystemNode> node;  // Set when `body` is null.
  int timer = kNone;  // Set if the system has a period. Armed while the instance matches.
  Micros period = 0;
};

struct Systems {
  // Whether a tick could run a system for the instance, or start a period.
  bool WantTicks(RowView row) const {
    for (const System& system : systems) {
      if ((system.timer == kNone || !system.conditions.empty()) && system.Selects(row)) return true;
    }
    return false;
  }
  // The timer of a system whose period ends at `time`, or kNone.
  int TimerDueAt(RowView row, Micros time) const;
  // Runs the systems whose period has ended and, if `tick_seconds` is given, those with no period,
  // in written order. All see the same tags, since their changes to tags are applied at the end.
  // Gives whether any system ran.
  bool Run(std::optional<double> tick_seconds, StepContext& context) const;
  // Arms the timer of each periodic system that now matches, and cancels those of the others.
  void UpdatePeriods(StepContext& context) const;

  std::vector<TagRule> rules;     // By tag.
  std::vector<int> watched_tags;  // The tags whose adding or removal has an effect.
  std::vector<System> systems;
  // The slot for the time of the last tick whose systems ran early. See ClaimTickForSystems.
  int early_tick_slot = kNone;
};

// Runs the onAdd and onRemove hooks for the tags that one step adds and removes.
class TagHooks {
 public:
  // Treats the tags of `row` as those whose onAdd has already run. `row` may be of another version.
  void StartFrom(RowView row, const Layout& layout, const Systems& systems);
  // Runs the hooks of the tags that have changed. Gives whether there were any, in which case more
  // tags may have changed.
  bool Run(const Systems& systems, StepContext& context);

 private:
  std::vector<uint8_t>
      on_add_ran_;  // For each of Systems::watched_tags: whether its onAdd has run.
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_STEP_SYSTEMS_H_
