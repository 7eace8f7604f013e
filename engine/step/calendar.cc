#include "engine/step/calendar.h"

#include <xxhash.h>

#include <algorithm>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/step/machine.h"
#include "engine/step/postbox.h"
#include "engine/value/conversions.h"

namespace statehive {
namespace {

// In units of the step budget, for looking up a zone and a time in it.
constexpr int64_t kZoneCost = 50;

Value OwnZoneName(StepContext& context) {
  const Program* program = context.parts().wall_time.zone;
  return program != nullptr ? context.EvaluateZone(*program) : Value();
}

absl::TimeZone ZoneNamed(const Value& name, StepContext& context) {
  context.Spend(kZoneCost);
  const absl::StatusOr<absl::TimeZone> zone = context.parts().wall_time.FindZone(name);
  context.Fail(zone.status());
  return zone.value_or(absl::UTCTimeZone());
}

Micros NextOccurrence(const Calendar& calendar, Micros after, absl::TimeZone zone) {
  return absl::ToUnixMicros(calendar.schedule.NextAfter(absl::FromUnixMicros(after), zone));
}

Micros WallNow(const StepContext& context) { return context.now() + context.wall_offset(); }

}  // namespace

absl::StatusOr<absl::TimeZone> WallTimeRules::FindZone(const Value& name) const {
  if (name.is_undefined() || (name.is_string() && name.string() == "UTC"))
    return absl::UTCTimeZone();
  if (name.is_string() && find_zone != nullptr) {
    if (const std::optional<absl::TimeZone> found = find_zone(name.string())) return *found;
  }
  return absl::FailedPreconditionError(absl::StrCat(
      "no time zone ", Quote(ToText(name)), "; use a name from tzdata, such as Europe/Berlin"));
}

void FollowCalendars(StepContext& context) {
  const MutableRow row = context.row();
  const Value name = OwnZoneName(context);
  const uint64_t digest =
      name.is_string() ? XXH3_64bits(name.string().data(), name.string().size()) : name.bits();
  for (const Calendar& calendar : context.parts().calendars) {
    uint64_t& due = *row.word_slot(calendar.due_slot);
    if (!row.IsActive(calendar.state)) {
      if (std::exchange(due, 0) != 0) row.Cancel(calendar.timer);
      continue;
    }
    if (std::exchange(*row.word_slot(calendar.zone_slot), digest) != digest || due == 0) {
      due = NextOccurrence(calendar, WallNow(context), ZoneNamed(name, context));
    }
    const Micros deadline = static_cast<Micros>(due) - context.wall_offset();
    const int position = row.FindArmed(calendar.timer);
    const bool is_armed_and_due =
        position != kNone && row.armed(position).deadline <= context.now();
    if (deadline > context.now() || !is_armed_and_due) {
      SetDeadline(row, calendar.timer, std::max(deadline, context.now()));
    }
  }
}

bool BeginCalendarEvent(const Calendar& calendar, StepContext& context) {
  uint64_t& slot = *context.row().word_slot(calendar.due_slot);
  const Micros now = WallNow(context);
  auto due = static_cast<Micros>(slot);
  if (due > now) return false;
  slot = 0;
  // Of several that were missed, a later one may still be in time.
  if (const Micros oldest = now - context.parts().wall_time.max_lateness; due < oldest) {
    due = NextOccurrence(calendar, oldest - 1, ZoneNamed(OwnZoneName(context), context));
  }
  if (due > now) {
    context.set_detail("skipped, since it is later than maxLateness");
    return false;
  }
  Value data = Value::Object();
  data.Set("time", Value::Number(static_cast<double>(due) / kMillisecond));
  context.mutable_event() = {calendar.event, context.layout().events[calendar.event],
                             std::move(data)};
  return true;
}

bool LooksLikeDate(absl::string_view text) {
  return text.size() > 4 && text[4] == '-' &&
         std::ranges::all_of(text.substr(0, 4), absl::ascii_isdigit);
}

absl::StatusOr<absl::Time> ParseDate(absl::string_view text, absl::TimeZone zone) {
  for (const char* format : {"%Y-%m-%d%ET%H:%M:%E*S%Ez", "%Y-%m-%d%ET%H:%M:%E*S",
                             "%Y-%m-%d%ET%H:%M%Ez", "%Y-%m-%d%ET%H:%M", "%Y-%m-%d"}) {
    absl::Time time;
    if (LooksLikeDate(text) && absl::ParseTime(format, text, zone, &time, nullptr)) return time;
  }
  return absl::InvalidArgumentError(
      absl::StrCat(Quote(text), " is not a date in ISO form, such as 2030-01-31T08:00:00Z"));
}

absl::StatusOr<Micros> ToDelay(const Value& value, StepContext& context) {
  if (value.is_number()) return DurationFromMilliseconds(value.number());
  if (!value.is_string()) {
    return absl::InvalidArgumentError(
        "it must be a number of milliseconds, or text such as \"5s\"");
  }
  if (!LooksLikeDate(value.string())) return ParseDuration(value.string());
  const absl::StatusOr<absl::Time> date =
      ParseDate(value.string(), ZoneNamed(OwnZoneName(context), context));
  if (!date.ok()) return date.status();
  context.TellProbe(Probe::Reading::kClock, value.string());
  return std::clamp<Micros>(absl::ToUnixMicros(*date) - WallNow(context), 0, kMaxDuration);
}

Value LocalTimeOf(absl::Time time, const Value& zone, StepContext& context) {
  const absl::CivilSecond local = absl::ToCivilSecond(
      time, ZoneNamed(zone.is_undefined() ? OwnZoneName(context) : zone, context));
  const std::pair<absl::string_view, int64_t> parts[] = {
      {"year", local.year()},    {"month", local.month()},
      {"day", local.day()},      {"weekday", WeekdayNumber(absl::CivilDay(local))},
      {"hour", local.hour()},    {"minute", local.minute()},
      {"second", local.second()}};
  Value object = Value::Object();
  for (const auto& [name, number] : parts)
    object.Set(name, Value::Number(static_cast<double>(number)));
  return object;
}

}  // namespace statehive
