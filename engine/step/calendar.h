// What follows the wall clock: the schedules of `at`, local times, and delays that are dates.
#ifndef STATEHIVE_ENGINE_STEP_CALENDAR_H_
#define STATEHIVE_ENGINE_STEP_CALENDAR_H_

#include <optional>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "engine/base/cron.h"
#include "engine/step/step_context.h"

namespace statehive {

// The engine opens no file, so its host finds the zones.
using TimeZoneFinder = std::optional<absl::TimeZone> (*)(absl::string_view name);

// One schedule of `at`. Its timer and slots belong to the root, since they are only brought up to
// date at the end of a step.
struct Calendar {
  Cron schedule;
  int state = kRoot;  // It runs while this state is active.
  int event = kNone;
  int timer = kNone;
  int due_slot = kNone;   // The wall time that it waits for, or 0.
  int zone_slot = kNone;  // A digest of the name of the zone in which that was worked out.
};

struct WallTimeRules {
  // Knows UTC even with no finder.
  absl::StatusOr<absl::TimeZone> FindZone(const Value& name) const;

  TimeZoneFinder find_zone = nullptr;
  const Program* zone = nullptr;  // Gives the zone's name. Null for UTC.
  Micros max_lateness = kMaxDuration;
};

// Arms the timer of each calendar whose state is active, by the wall clock as it now stands, and
// cancels the others.
void FollowCalendars(StepContext& context);

// For a calendar whose timer has fired. Gives whether its event is due, having made that the event
// that is being handled. It is not due if it is too late, or if the wall clock has gone back.
bool BeginCalendarEvent(const Calendar& calendar, StepContext& context);

// Reads milliseconds, text such as "5s", or a date in ISO form, which gives the time until then.
absl::StatusOr<Micros> ToDelay(const Value& value, StepContext& context);
// Whether `text` starts as a date does, and so is not meant as a duration.
bool LooksLikeDate(absl::string_view text);
// A date with no offset from UTC is in `zone`.
absl::StatusOr<absl::Time> ParseDate(absl::string_view text, absl::TimeZone zone);

// The object that localTime() gives. An undefined `zone` is the definition's own.
Value LocalTimeOf(absl::Time time, const Value& zone, StepContext& context);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_STEP_CALENDAR_H_
