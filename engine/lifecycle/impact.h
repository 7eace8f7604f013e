// How much a step changed, which decides whether it is stored and whether it is published.
#ifndef STATEHIVE_ENGINE_LIFECYCLE_IMPACT_H_
#define STATEHIVE_ENGINE_LIFECYCLE_IMPACT_H_

#include <cstdint>

#include "engine/row/row.h"

namespace statehive {

// Each level includes the ones before it.
enum class Impact : uint8_t {
  kNothing,
  kTransient,  // Only transient variables changed, so there is nothing to store.
  kHidden,     // Something to store, but nothing that a client can see.
  kVariables,
  kVisible,
};

// How much two rows of one layout differ. Inline, since most ticks end here.
inline Impact CompareRows(RowView before, RowView after) {
  const Layout& layout = after.layout();
  const auto words_differ = [&](int begin, int end) {
    uint64_t difference = 0;
    for (int word = begin; word < end; ++word) {
      difference |= before.words()[word] ^ after.words()[word];
    }
    return difference != 0;
  };
  const auto values_differ = [&](int begin, int end) {
    for (int slot = begin; slot < end; ++slot) {
      const Value& old_value = before.variable(slot);
      const Value& value = after.variable(slot);
      if (old_value.bits() != value.bits() && old_value != value) return true;
    }
    return false;
  };
  if (words_differ(0, layout.engine_word) || values_differ(0, 1)) return Impact::kVisible;
  if (values_differ(1, layout.hidden_slot)) return Impact::kVariables;
  if (words_differ(layout.engine_word, layout.values_word) ||
      values_differ(layout.hidden_slot, layout.transient_slot)) {
    return Impact::kHidden;
  }
  return values_differ(layout.transient_slot, layout.variables.size()) ? Impact::kTransient
                                                                       : Impact::kNothing;
}

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_LIFECYCLE_IMPACT_H_
