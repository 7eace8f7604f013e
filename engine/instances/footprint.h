// The size of an instance, counted as the limits on values count it, not as the allocator does.
//
// A plain value type.
#ifndef STATEHIVE_ENGINE_INSTANCES_FOOTPRINT_H_
#define STATEHIVE_ENGINE_INSTANCES_FOOTPRINT_H_

#include <cstdint>

#include "engine/step/machine.h"

namespace statehive {

struct Footprint {
  static Footprint Of(RowView row, const MachineParts& parts);

  Footprint operator-(const Footprint& other) const {
    return {bytes - other.bytes, grown - other.grown, stored - other.stored};
  }
  Footprint& operator+=(const Footprint& other) { return *this = *this - (Footprint() - other); }

  int64_t bytes = 0;   // Without the defaults that it shares with other instances.
  int64_t grown = 0;   // The part of `bytes` that was added after creation.
  int64_t stored = 0;  // Including the shared defaults, as in a checkpoint.
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_INSTANCES_FOOTPRINT_H_
