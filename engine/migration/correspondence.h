// Matches the states, timers, tasks, slots and variables of one version to those of another. The
// result does not depend on any instance, so one serves a whole migration.
#ifndef STATEHIVE_ENGINE_MIGRATION_CORRESPONDENCE_H_
#define STATEHIVE_ENGINE_MIGRATION_CORRESPONDENCE_H_

#include <string>
#include <vector>

#include "absl/container/btree_map.h"
#include "engine/step/machine.h"

namespace statehive {

// Maps an old state's path to a new one, and moves the states below it too. An empty new path drops
// the state, as when a region has been removed.
using StateMap = absl::btree_map<std::string, std::string>;

// Each list is indexed by the old number, and holds the new number, kNone or kAmbiguous.
struct Correspondence {
  // Matches two versions of a definition, by names and by Identity.
  static Correspondence Of(const MachineParts& from, const MachineParts& to, StateMap state_map);
  // Matches by names alone, for a version that an older release laid out differently.
  static Correspondence ByName(const Layout& from, const MachineParts& to);

  StateMap state_map;
  std::vector<int> states;
  std::vector<int> timers;
  std::vector<int> tasks;
  std::vector<int> slots;
  std::vector<int> variables;
  std::vector<uint8_t> significant_bits;  // By old slot: Identity::significant_bits.
  std::vector<int> variable_states;  // By old variable: the state that owns it, if it is hidden.
  std::vector<Value> old_defaults;
  // The old variables that hold a child machine whose own states, timers, tasks or slots moved.
  std::vector<int> rearranged_children;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_MIGRATION_CORRESPONDENCE_H_
