#include "engine/base/cron.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "engine/base/text.h"

namespace statehive {
namespace {

struct CronField {
  absl::string_view title;
  int first = 0;
  int last = 0;
  absl::string_view names;  // Three letters for each value, from `first` on.
};

constexpr CronField kCronFields[] = {{"minute", 0, 59},
                                     {"hour", 0, 23},
                                     {"day of the month", 1, 31},
                                     {"month", 1, 12, "janfebmaraprmayjunjulaugsepoctnovdec"},
                                     {"day of the week", 0, 7, "sunmontuewedthufrisat"}};

constexpr std::pair<absl::string_view, absl::string_view> kCronShorthands[] = {
    {"@hourly", "0 * * * *"},
    {"@daily", "0 0 * * *"},
    {"@weekly", "0 0 * * 0"},
    {"@monthly", "0 0 1 * *"},
    {"@yearly", "0 0 1 1 *"}};

bool HasBit(uint64_t bits, int bit) { return (bits >> bit & 1) != 0; }

std::optional<int> ReadCronNumber(absl::string_view text, int least, int most) {
  int number = 0;
  if (!std::ranges::all_of(text, absl::ascii_isdigit) || !absl::SimpleAtoi(text, &number) ||
      number < least || number > most) {
    return std::nullopt;
  }
  return number;
}

std::optional<int> ReadCronValue(absl::string_view text, const CronField& field) {
  for (size_t at = 0; at < field.names.size(); at += 3) {
    if (absl::EqualsIgnoreCase(text, field.names.substr(at, 3))) return field.first + at / 3;
  }
  return ReadCronNumber(text, field.first, field.last);
}

// Reads one item of a list: `*`, `5` or `1-5`, with or without a step such as `/2`. Gives 0 for a
// wrong one.
uint64_t ReadCronItem(absl::string_view item, const CronField& field) {
  using Halves = std::pair<absl::string_view, absl::string_view>;
  const Halves stepped = absl::StrSplit(item, absl::MaxSplits('/', 1));
  const Halves range = absl::StrSplit(stepped.first, absl::MaxSplits('-', 1));
  const bool has_step = absl::StrContains(item, '/');
  const std::optional<int> step = has_step ? ReadCronNumber(stepped.second, 1, field.last) : 1;
  const bool is_any = stepped.first == "*";
  const std::optional<int> first = is_any ? field.first : ReadCronValue(range.first, field);
  std::optional<int> last = is_any || has_step ? field.last : first;
  if (absl::StrContains(stepped.first, '-')) last = ReadCronValue(range.second, field);
  if (!step.has_value() || !first.has_value() || !last.has_value()) return 0;
  if (field.last == 7 && *last == 0 && *first > 0) last = 7;  // As in sat-sun.
  uint64_t bits = 0;
  for (int value = *first; value <= *last; value += *step) bits |= uint64_t{1} << value;
  return bits;
}

}  // namespace

absl::StatusOr<Cron> Cron::Parse(absl::string_view text) {
  for (const auto& [shorthand, meaning] : kCronShorthands) {
    if (text == shorthand) return Parse(meaning);
  }
  const std::vector<absl::string_view> words = absl::StrSplit(text, ' ', absl::SkipEmpty());
  if (words.size() != std::size(kCronFields)) {
    return absl::InvalidArgumentError(
        absl::StrCat(Quote(text), " is not a schedule, which has a minute, an hour, a day of the ",
                     "month, a month and a day of the week, as in '30 2 * * mon-fri'"));
  }
  Cron cron;
  uint64_t* const sets[] = {&cron.minutes_, &cron.hours_, &cron.days_, &cron.months_,
                            &cron.weekdays_};
  for (size_t index = 0; index < words.size(); ++index) {
    const CronField& field = kCronFields[index];
    for (const absl::string_view item : absl::StrSplit(words[index], ',')) {
      const uint64_t bits = ReadCronItem(item, field);
      *sets[index] |= bits;
      if (bits != 0) continue;
      return absl::InvalidArgumentError(absl::StrCat(
          "in the schedule ", Quote(text), ", ", Quote(item), " is not a ", field.title, " from ",
          field.first, " to ", field.last, ", a rising range or *"));
    }
  }
  cron.weekdays_ |= cron.weekdays_ >> 7;  // Sunday is 7 too.
  cron.has_time_of_day_ = words[0].front() != '*' && words[1].front() != '*';
  cron.either_day_ = words[2].front() != '*' && words[4].front() != '*';
  // In 28 years, every date falls on every day of the week.
  for (absl::CivilDay day(2000); day.year() < 2028; ++day) {
    if (cron.Matches(day)) return cron;
  }
  return absl::InvalidArgumentError(absl::StrCat("the schedule ", Quote(text), " never comes"));
}

bool Cron::Matches(absl::CivilDay day) const {
  if (!HasBit(months_, day.month())) return false;
  const bool by_date = HasBit(days_, day.day());
  if (by_date == either_day_) return by_date;
  return HasBit(weekdays_, WeekdayNumber(day));
}

absl::CivilMinute Cron::FirstFrom(absl::CivilMinute start) const {
  for (;;) {
    if (!Matches(absl::CivilDay(start))) {
      start = absl::CivilDay(start) + 1;
    } else if (!HasBit(hours_, start.hour())) {
      start = absl::CivilHour(start) + 1;
    } else if (!HasBit(minutes_, start.minute())) {
      ++start;
    } else {
      return start;
    }
  }
}

absl::Time Cron::NextAfter(absl::Time after, absl::TimeZone zone) const {
  using Info = absl::TimeZone::TimeInfo;
  const absl::CivilMinute now = absl::ToCivilMinute(after, zone);
  absl::Time latest = absl::InfiniteFuture();
  // During the first pass of a repeated hour, the minutes that have gone by are still to come.
  if (const Info info = zone.At(now);
      !has_time_of_day_ && info.kind == Info::REPEATED && after < info.trans) {
    latest = zone.At(FirstFrom(absl::ToCivilMinute(info.trans, zone))).post;
  }
  // A schedule that matches only skipped times would never end the search.
  constexpr int kMostMatchesTried = 10'000;
  absl::CivilMinute match = now;
  for (int tried = 0; tried < kMostMatchesTried; ++tried) {
    match = FirstFrom(match + 1);
    const Info info = zone.At(match);
    if (info.kind == Info::SKIPPED) {
      if (has_time_of_day_) return info.trans;
    } else if (info.pre > after) {
      return std::min(info.pre, latest > after ? latest : info.pre);
    } else if (!has_time_of_day_) {
      return info.post;
    }
  }
  return zone.At(match).trans;
}

}  // namespace statehive
