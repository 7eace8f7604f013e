// Fits the row of an instance that was exported from one world to the world that imports it.
#ifndef STATEHIVE_ENGINE_LIFECYCLE_ARRIVAL_H_
#define STATEHIVE_ENGINE_LIFECYCLE_ARRIVAL_H_

#include "absl/status/status.h"
#include "engine/step/machine.h"

namespace statehive {

// Rows keep some times in doubles, which are exact up to the year 2255.
inline constexpr Micros kLatestTime = (Micros{1} << 53) - 1;

// DATA_LOSS for a well-formed row whose states, timers or tasks no step could have left so.
absl::Status CheckArrival(const Machine& machine, absl::string_view id, RowView row);

// Makes each timer as far from `to` as it was from `from`, and likewise the times of entry.
// Calendars are left for the next step to set by the new clock.
void MoveInTime(const MachineParts& parts, MutableRow row, Micros from, Micros to);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_LIFECYCLE_ARRIVAL_H_
