// Makes rows plain, so that two which behave alike are equal. A plain row has no revision, entry
// times, random seed or task ids of its own, and its deadlines are only ranks.
#ifndef STATEHIVE_ENGINE_VERIFY_MODEL_PLAIN_ROW_H_
#define STATEHIVE_ENGINE_VERIFY_MODEL_PLAIN_ROW_H_

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "engine/step/machine.h"

namespace statehive::verify {

// Every step of the search runs at this time.
inline constexpr Micros kStepTime = kSecond * 3600 * 24;
// A plain row's earliest deadline is this, its next is one more, and so on. No delay reaches so
// far, so a step's new deadlines can be told from them.
inline constexpr Micros kFirstRank = kStepTime + (Micros{1} << 52);
// The deadline of every calendar, which may go off at any moment.
inline constexpr Micros kSomeday = kFirstRank + (1 << 30);
// Task ids and the tokens of children count from here. Those that a step gives out are lower.
inline constexpr int64_t kFirstPlainId = 1'000'000;

// Leaves the deadlines, and the notes of parent and children, as they are. The variables that it
// was created with matter only to a restart and to SCXML.
void MakePlain(const Machine& machine, MutableRow row, bool keeps_initial_variables);

// Replaces each deadline, also those of delayed events and child machines, but not kSomeday.
// `replace` must keep their order.
void ReplaceDeadlines(const Machine& machine, MutableRow row,
                      absl::FunctionRef<Micros(Micros)> replace);
// Whether a timer of the machine can stand for the first of several deadlines.
bool HasSharedTimers(const Machine& machine);
// Of those deadlines, leaving out child machines.
size_t CountDelayedEvents(RowView row);

}  // namespace statehive::verify

#endif  // STATEHIVE_ENGINE_VERIFY_MODEL_PLAIN_ROW_H_
