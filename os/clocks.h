// Reads the system's clocks. Thread-safe.
#ifndef STATEHIVE_OS_CLOCKS_H_
#define STATEHIVE_OS_CLOCKS_H_

#include "engine/base/duration.h"

namespace statehive {

// Time since boot, suspension included. It never goes back, whatever the wall clock does.
Micros SteadyMicros();
// Time since 1970. It jumps when the system's clock is set.
Micros WallMicros();

}  // namespace statehive

#endif  // STATEHIVE_OS_CLOCKS_H_
