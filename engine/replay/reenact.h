// Runs recorded steps again. Steps are pure, so the row before and the cause are all that it takes.
// Where a record would not tell the cause in full, Cause::input has the rest:
//
//   event      Its Outcome, if it was declined and an eventless transition followed.
//   create     True if the instance was imported.
//   variables  Those that were given, unless they are just those that changed. An undefined one
//              still had its value afterwards.
//   tags       [added, removed, and the duration if there is one]
//   task       A claim: [id, worker, lease]. A failure: whether it is for good.
//   tick       Its length, unless that is the usual one. Null if the record merges several.
//   timer      True if it was held after an outage, and false if it followed the wall clock.
//   migrate    [variables, state map], if there are any.
//
// These functions keep no state.
#ifndef STATEHIVE_ENGINE_REPLAY_REENACT_H_
#define STATEHIVE_ENGINE_REPLAY_REENACT_H_

#include <optional>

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

// Gives the step the cause of `change`. The row must be as it was before, or for a creation or a
// migration empty; only a migration needs `previous`, the record before it.
void Reenact(const StoredChange& change, const StoredChange* previous, const Clock& clock,
             Stepper& stepper);
// Copies a stored row, with the transient variables at their defaults.
void BeginWith(RowView stored, const Machine& machine, MutableRow row);
// Such a machine is never run again, since its nodes may act on the world.
bool HasCppNodes(const Machine& machine);
// The length of the tick at exactly that time, if there is one. Only a manual clock is so exact.
std::optional<double> TickAt(Micros time, const Clock& clock);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_REPLAY_REENACT_H_
