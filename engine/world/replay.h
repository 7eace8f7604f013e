// Runs recorded steps again. Steps are pure, so the row before and the cause are all that it takes.
// Where a record would not tell the cause in full, Cause::input has the rest:
//
//   event      Its Outcome, if it was declined and an eventless transition followed.
//   variables  Those that were given, unless they are just those that changed. An undefined one
//              still had its value afterwards.
//   tags       [added, removed, and the duration if there is one]
//   task       A claim: [id, worker, lease]. A failure: whether it is for good.
//   tick       Its length, unless that is the usual one. Null if the record merges several.
//   timer      True if it was held after an outage, and false if it followed the wall clock.
//   migrate    [variables, state map], if there are any.
//
// These functions keep no state.
#ifndef STATEHIVE_ENGINE_WORLD_REPLAY_H_
#define STATEHIVE_ENGINE_WORLD_REPLAY_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "engine/migration/correspondence.h"
#include "engine/records/records.h"
#include "engine/time/clock.h"

namespace statehive {

Value MigrationInput(const Value& variables, const StateMap& state_map);
// For a change whose cause is kVariables.
Value VariablesGiven(const StoredChange& change);
// Whether time alone brought the change about.
inline bool IsOfTime(const Cause& cause) {
  return cause.kind == Cause::Kind::kTimer || cause.kind == Cause::Kind::kTick;
}
// Gives the step an event from another instance, which may be news of a child. The report of an
// undelivered message comes from the instance itself.
Outcome HearFrom(absl::string_view sender, absl::string_view event, const Value& data,
                 Stepper& stepper);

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

struct Explanation {
  std::vector<std::string> lines;
  bool is_exact = false;  // Whether the step arrived at the recorded result.
  std::string doubt;      // If not, why.
};

// `previous` is the instance's last record before the change, or null if that is not kept.
Explanation Explain(const StoredChange& change, const StoredChange* previous, const Clock& clock);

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

#endif  // STATEHIVE_ENGINE_WORLD_REPLAY_H_
