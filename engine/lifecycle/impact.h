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

// How much two rows of one layout differ.
Impact CompareRows(RowView before, RowView after);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_LIFECYCLE_IMPACT_H_
