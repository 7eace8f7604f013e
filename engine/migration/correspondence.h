// Which state, timer, task, slot and variable of one layout is which in another. It depends on no
// instance, so one serves a whole migration.
#ifndef STATEHIVE_ENGINE_MIGRATION_CORRESPONDENCE_H_
#define STATEHIVE_ENGINE_MIGRATION_CORRESPONDENCE_H_

#include <string>
#include <vector>

#include "absl/container/btree_map.h"
#include "engine/step/machine.h"

namespace statehive {

// Old path to new path. An entry also moves the states below it. An empty new path drops the
// state, as when a region is gone.
using StateMap = absl::btree_map<std::string, std::string>;

// Each list goes by the old number, and holds the new one, kNone or kAmbiguous.
struct Correspondence {
  // Between two versions.
  static Correspondence Of(const MachineParts& from, const MachineParts& to, StateMap state_map);
  // By names alone, for one version that an older compiler laid out differently.
  static Correspondence ByName(const Layout& from, const MachineParts& to);

  StateMap state_map;
  std::vector<int> states;
  std::vector<int> timers;
  std::vector<int> tasks;
  std::vector<int> slots;
  std::vector<int> variables;
  std::vector<uint8_t> significant_bits;  // By old slot, as in its Identity.
  std::vector<int> variable_states;       // The old state that a hidden variable belongs to.
  std::vector<Value> old_defaults;
  // Hidden variables of child machines whose own parts have changed places.
  std::vector<int> rearranged_children;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_MIGRATION_CORRESPONDENCE_H_
