// Finds time zones in the system's database. Thread-safe.
#ifndef STATEHIVE_OS_TIME_ZONES_H_
#define STATEHIVE_OS_TIME_ZONES_H_

#include <optional>

#include "absl/strings/string_view.h"
#include "absl/time/time.h"

namespace statehive {

// Takes a name such as Europe/Berlin. Any text is safe to pass: no other file is opened.
std::optional<absl::TimeZone> FindSystemTimeZone(absl::string_view name);

}  // namespace statehive

#endif  // STATEHIVE_OS_TIME_ZONES_H_
