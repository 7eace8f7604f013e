// Tries an instance's history on another version of its definition. It keeps no state.
#ifndef STATEHIVE_ENGINE_REPLAY_REHEARSAL_H_
#define STATEHIVE_ENGINE_REPLAY_REHEARSAL_H_

#include <string>

#include "engine/migration/correspondence.h"
#include "engine/records/records.h"
#include "engine/time/clock.h"

namespace statehive {

// A step of an instance's past: a change, or else an event that made none.
struct PastStep {
  Micros time() const { return change != nullptr ? change->time : declined->time; }

  const StoredChange* change = nullptr;
  const Refusal* declined = nullptr;
};
// Whether its step ran to the end, and its data was not too large to keep.
inline bool CanBeReplayed(const Refusal& refusal) {
  return refusal.outcome != Outcome::kError && refusal.outcome != Outcome::kStale &&
         !refusal.data.is_null();
}

// Runs an instance's history on the version that it ran on and on `target`, until the time `end`,
// and tells where they first part. Empty if they never do. The first record gives the row to begin
// with, and the rest are steps on that version.
struct Rehearsal {
  const Definition& target;
  const StateMap& state_map;
  Value variables;
  Micros end = 0;
};
std::string FindDivergence(absl::Span<const PastStep> history, const Rehearsal& rehearsal,
                           const Clock& clock);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_REPLAY_REHEARSAL_H_
