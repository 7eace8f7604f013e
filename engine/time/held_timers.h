// While a server holds its timers, its time stands before the gap that is in doubt. When the hold
// ends, that time skips the gap. The timers that were armed meanwhile must skip it too, or they
// would fire early, so each row notes which of its deadlines those are.
#ifndef STATEHIVE_ENGINE_TIME_HELD_TIMERS_H_
#define STATEHIVE_ENGINE_TIME_HELD_TIMERS_H_

#include "engine/row/row.h"
#include "engine/time/wall_history.h"

namespace statehive {

// For a step during the hold that began at `hold_start`.
void NoteTimersArmedOnHold(Micros hold_start, RowView before, MutableRow after);

// Whether the row has such a note, from a hold that has ended.
bool HasTimersToLengthen(RowView row, const WallHistory& history);
void LengthenTimers(MutableRow row, const WallHistory& history);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_TIME_HELD_TIMERS_H_
