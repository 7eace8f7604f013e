// The functions and methods of Date. A date is a number of milliseconds since 1970, always in UTC.
#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include "absl/time/time.h"
#include "engine/base/cron.h"
#include "engine/expr/builtins/builtins.h"
#include "engine/value/conversions.h"

namespace statehive {
namespace {

constexpr double kMaxDate = 8.64e15;

bool IsValidDate(double milliseconds) { return std::abs(milliseconds) <= kMaxDate; }

Value DateOf(double milliseconds) {
  return Value::Number(IsValidDate(milliseconds) ? std::trunc(milliseconds) : std::nan(""));
}

absl::Time TimeOfDate(const Value& date) {
  return absl::FromUnixMillis(static_cast<int64_t>(date.number()));
}

Value DateNow(BuiltinCall& call) { return DateOf(call.frame.environment.NowMilliseconds()); }

Value DateParse(BuiltinCall& call) {
  const std::string text = ToText(call.argument(0));
  for (const char* format :
       {"%Y-%m-%d%ET%H:%M:%E*S%Ez", "%Y-%m-%d%ET%H:%M:%E*S", "%Y-%m-%d%ET%H:%M%Ez",
        "%Y-%m-%d%ET%H:%M", "%Y-%m-%d %H:%M:%E*S", "%Y-%m-%d", "%Y-%m"}) {
    if (absl::Time time; absl::ParseTime(format, text, absl::UTCTimeZone(), &time, nullptr)) {
      return DateOf(static_cast<double>(absl::ToUnixMillis(time)));
    }
  }
  // Fail instead of giving NaN: JavaScript engines differ on other forms, so NaN could be wrong.
  return call.frame.Fail("a date is read only in ISO form, such as 2030-01-31T08:00:00Z");
}

Value DateOfParts(BuiltinCall& call) {
  constexpr double kMaxPart = 1e13;
  std::array<int64_t, 7> parts = {0, 0, 1};
  for (size_t i = 0; i < std::clamp<size_t>(call.arguments.size(), 1, parts.size()); ++i) {
    const double part = ToNumber(call.argument(i));
    if (!(std::abs(part) <= kMaxPart)) return Value::Number(std::nan(""));
    parts[i] = static_cast<int64_t>(part);
  }
  const auto [year, month, day, hour, minute, second, millisecond] = parts;
  const absl::CivilSecond civil(year >= 0 && year < 100 ? 1900 + year : year, month + 1, day, hour,
                                minute, second);
  const absl::Time time = absl::FromCivil(civil, absl::UTCTimeZone());
  return DateOf(static_cast<double>(absl::ToUnixMillis(time)) + static_cast<double>(millisecond));
}

Value NewDate(BuiltinCall& call) {
  if (call.arguments.empty()) return DateNow(call);
  if (call.arguments.size() > 1) return DateOfParts(call);
  return call.argument(0).is_string() ? DateParse(call) : DateOf(ToNumber(call.argument(0)));
}

enum class DatePart { kYear, kMonth, kDay, kWeekday, kHour, kMinute, kSecond, kMillisecond, kZone };

template <DatePart kPart>
Value GetDatePart(BuiltinCall& call) {
  if (!IsValidDate(call.self.number())) return Value::Number(std::nan(""));
  const absl::TimeZone::CivilInfo at = absl::UTCTimeZone().At(TimeOfDate(call.self));
  const std::array<int64_t, 9> parts = {at.cs.year(),
                                        at.cs.month() - 1,
                                        at.cs.day(),
                                        WeekdayNumber(absl::CivilDay(at.cs)),
                                        at.cs.hour(),
                                        at.cs.minute(),
                                        at.cs.second(),
                                        absl::ToInt64Milliseconds(at.subsecond),
                                        0};
  return Value::Number(static_cast<double>(parts[static_cast<int>(kPart)]));
}

Value DateItself(BuiltinCall& call) { return call.self; }

Value DateToIsoString(BuiltinCall& call) {
  if (!IsValidDate(call.self.number())) return call.frame.Fail("this is not a valid date");
  return Value::String(
      absl::FormatTime("%E4Y-%m-%dT%H:%M:%E3SZ", TimeOfDate(call.self), absl::UTCTimeZone()));
}

}  // namespace

absl::Span<const Builtin> DateFunctions() {
  static constexpr Builtin kTable[] = {{"Date.now", DateNow},
                                       {"Date.parse", DateParse},
                                       {"Date.UTC", DateOfParts},
                                       {"new Date", NewDate}};
  return kTable;
}

absl::Span<const Builtin> DateMethods() {
  using enum DatePart;
  static constexpr Builtin kTable[] = {
      {"getTime", DateItself},
      {"valueOf", DateItself},
      {"toISOString", DateToIsoString},
      {"toJSON", DateToIsoString},
      {"getTimezoneOffset", GetDatePart<kZone>},
      {"getFullYear", GetDatePart<kYear>},
      {"getUTCFullYear", GetDatePart<kYear>},
      {"getMonth", GetDatePart<kMonth>},
      {"getUTCMonth", GetDatePart<kMonth>},
      {"getDate", GetDatePart<kDay>},
      {"getUTCDate", GetDatePart<kDay>},
      {"getDay", GetDatePart<kWeekday>},
      {"getUTCDay", GetDatePart<kWeekday>},
      {"getHours", GetDatePart<kHour>},
      {"getUTCHours", GetDatePart<kHour>},
      {"getMinutes", GetDatePart<kMinute>},
      {"getUTCMinutes", GetDatePart<kMinute>},
      {"getSeconds", GetDatePart<kSecond>},
      {"getUTCSeconds", GetDatePart<kSecond>},
      {"getMilliseconds", GetDatePart<kMillisecond>},
      {"getUTCMilliseconds", GetDatePart<kMillisecond>},
  };
  return kTable;
}

}  // namespace statehive
