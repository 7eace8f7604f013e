// The engine's type for times and durations, and their text form.
#ifndef STATEHIVE_ENGINE_BASE_DURATION_H_
#define STATEHIVE_ENGINE_BASE_DURATION_H_

#include <cstdint>
#include <limits>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace statehive {

// A duration, or a time since the Unix epoch. One word, so that rows can hold it.
using Micros = int64_t;

inline constexpr Micros kMillisecond = 1000;
inline constexpr Micros kSecond = 1000 * kMillisecond;
inline constexpr Micros kMaxDuration = kSecond * 3600 * 24 * 365 * 100;
inline constexpr Micros kNever = std::numeric_limits<Micros>::max();

// Reads `50s`, `1.5 s`, `250ms`, `1h30m`, `7d`, or a number of milliseconds.
absl::StatusOr<Micros> ParseDuration(absl::string_view text);
absl::StatusOr<Micros> DurationFromMilliseconds(double milliseconds);
std::string FormatDuration(Micros duration);

inline double ToSeconds(Micros duration) { return static_cast<double>(duration) / kSecond; }

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_BASE_DURATION_H_
