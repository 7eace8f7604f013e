#include "engine/base/duration.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "engine/base/text.h"

namespace statehive {
namespace {

constexpr std::array<std::pair<absl::string_view, double>, 7> kMillisecondsByUnit = {
    {{"us", 1e-3}, {"ms", 1}, {"s", 1e3}, {"m", 6e4}, {"min", 6e4}, {"h", 36e5}, {"d", 864e5}}};

// Takes the longest run of `characters`, and the white space after it, off the front of `text`.
absl::string_view TakeRun(absl::string_view& text, absl::string_view characters) {
  const absl::string_view run = text.substr(0, text.find_first_not_of(characters));
  text = absl::StripLeadingAsciiWhitespace(text.substr(run.size()));
  return run;
}

}  // namespace

absl::StatusOr<Micros> ParseDuration(absl::string_view text) {
  absl::string_view rest = absl::StripAsciiWhitespace(text);
  double milliseconds = 0;
  if (absl::SimpleAtod(rest, &milliseconds)) return DurationFromMilliseconds(milliseconds);
  milliseconds = 0;
  do {
    double count = 0;
    const bool is_number = absl::SimpleAtod(TakeRun(rest, "0123456789."), &count);
    const absl::string_view unit = TakeRun(rest, "abcdefghijklmnopqrstuvwxyz");
    const auto* found = std::ranges::find_if(
        kMillisecondsByUnit, [&](const auto& entry) { return entry.first == unit; });
    if (!is_number || found == kMillisecondsByUnit.end()) {
      return absl::InvalidArgumentError(
          absl::StrCat(Quote(text),
                       " is not a duration; write it as 250ms, 1.5s, 2m, 1h, 7d or a number of "
                       "milliseconds"));
    }
    milliseconds += count * found->second;
  } while (!rest.empty());
  return DurationFromMilliseconds(milliseconds);
}

absl::StatusOr<Micros> DurationFromMilliseconds(double milliseconds) {
  const double micros = milliseconds * kMillisecond;
  if (!(micros >= 0 && micros <= static_cast<double>(kMaxDuration))) {
    return absl::InvalidArgumentError(
        absl::StrCat("a duration is from 0 to 100 years, and ", milliseconds, " ms is not"));
  }
  return std::llround(micros);
}

std::string FormatDuration(Micros duration) {
  return absl::FormatDuration(absl::Microseconds(duration));
}

}  // namespace statehive
