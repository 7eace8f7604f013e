// What an instance weighs, counted as the limits on values are, and not as the allocator would.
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
  int64_t grown = 0;   // The part of that which came after its creation.
  int64_t stored = 0;  // With those defaults, as a checkpoint has it.
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_INSTANCES_FOOTPRINT_H_
