// A schedule in cron's five fields: minute, hour, day of the month, month and day of the week.
//
//   const absl::StatusOr<Cron> nightly = Cron::Parse("0 2 * * *");
//   const absl::Time next = nightly->NextAfter(now, berlin);
#ifndef STATEHIVE_ENGINE_BASE_CRON_H_
#define STATEHIVE_ENGINE_BASE_CRON_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/civil_time.h"
#include "absl/time/time.h"

namespace statehive {

class Cron {
 public:
  // Refuses a schedule that never comes, such as that of 30 February.
  static absl::StatusOr<Cron> Parse(absl::string_view text);

  // Where daylight saving skips or repeats a time of day, that time comes once: when the clocks
  // jump, or on its first pass. A schedule whose minute or hour starts with `*` has no time of day,
  // and comes whenever the clocks show a match.
  absl::Time NextAfter(absl::Time after, absl::TimeZone zone) const;

 private:
  bool Matches(absl::CivilDay day) const;
  absl::CivilMinute FirstFrom(absl::CivilMinute start) const;

  // A bit for each value. Sunday is weekday 0.
  uint64_t minutes_ = 0;
  uint64_t hours_ = 0;
  uint64_t days_ = 0;
  uint64_t months_ = 0;
  uint64_t weekdays_ = 0;
  bool either_day_ = false;  // Both kinds of day are given, and a day need match only one.
  bool has_time_of_day_ = false;
};

// From 0 for Sunday to 6.
inline int WeekdayNumber(absl::CivilDay day) {
  return (static_cast<int>(absl::GetWeekday(day)) + 1) % 7;
}

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_BASE_CRON_H_
