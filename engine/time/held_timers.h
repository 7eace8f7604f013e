// Corrects the timers that are armed during a hold (see WallHistory).
//
// During a hold, the store's time leaves out a gap that may or may not have been real downtime.
// When the hold ends, the time skips that gap. Timers armed during the hold must skip it too, or
// they would fire early, so each row notes their deadlines.
//
// These functions keep no state.
#ifndef STATEHIVE_ENGINE_TIME_HELD_TIMERS_H_
#define STATEHIVE_ENGINE_TIME_HELD_TIMERS_H_

#include "engine/row/row.h"
#include "engine/time/wall_history.h"

namespace statehive {

// Notes the timers that a step armed during the hold that began at `hold_start`.
void NoteTimersArmedOnHold(Micros hold_start, RowView before, MutableRow after);

// Whether the row has such a note, from a hold that has ended.
bool HasTimersToLengthen(RowView row, const WallHistory& history);
void LengthenTimers(MutableRow row, const WallHistory& history);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_TIME_HELD_TIMERS_H_
