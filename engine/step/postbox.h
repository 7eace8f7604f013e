// Holds what an instance has put off until later: the events that it has raised with a delay, and
// the ends of tags whose rules have no duration. They share one timer, armed for the earliest.
//
// RareField::kPostbox is [the last entry's number, the count, buckets…], and an entry is
// [due, number, id, name, data]. Each bucket is sorted, and an entry's id picks its bucket, so that
// no operation reads or copies more than a small part of a large postbox. The timer's deadline
// tells how far pauses have put off every `due`.
#ifndef STATEHIVE_ENGINE_STEP_POSTBOX_H_
#define STATEHIVE_ENGINE_STEP_POSTBOX_H_

#include <optional>
#include <vector>

#include "engine/step/machine.h"
#include "engine/step/step_context.h"

namespace statehive {

inline constexpr int kMaxPosted = 10'000;

struct Posted {
  bool ends_a_tag() const { return !name.is_string(); }
  absl::string_view tag() const { return id.string().substr(1); }

  Micros due = 0;
  Value id;  // A string, or undefined for an event that cannot be cancelled.
  Value name;
  Value data;
};

// The id of the entry that ends this tag.
Value PostedIdOfTag(absl::string_view tag);

void Post(StepContext& context, const Posted& posted);
// Drops every entry with this id.
void CancelPosted(StepContext& context, const Value& id);
// Takes out the earliest entry, if it is due by `limit`.
std::optional<Posted> TakePosted(StepContext& context, Micros limit);
// Makes it the event that is being handled, or removes its tag. Gives the input for the machine.
Input BeginPosted(const Posted& posted, StepContext& context);

int CountPosted(RowView row);
// The earliest first.
std::vector<Posted> ListPosted(RowView row);

// How much pauses have delayed `timer` since it was armed for `deadline`. Also works in the step in
// which the timer fires.
Micros Postponement(const StepContext& context, int timer, Micros deadline);

// Arms `timer` for `deadline`, or cancels it for kNever. A timer that already has this deadline is
// left alone, so that it keeps its order among timers that are due at the same time.
void SetDeadline(MutableRow row, int timer, Micros deadline);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_STEP_POSTBOX_H_
