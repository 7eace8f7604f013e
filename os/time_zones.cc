#include "os/time_zones.h"

#include <algorithm>
#include <filesystem>
#include <string>
#include <system_error>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace statehive {

std::optional<absl::TimeZone> FindSystemTimeZone(absl::string_view name) {
  thread_local absl::flat_hash_map<std::string, absl::TimeZone> known;
  if (const auto found = known.find(name); found != known.end()) return found->second;
  // Zones start with a capital. That leaves out `localtime`, which differs from node to node.
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("/_+-", c);
  };
  if (name.empty() || !absl::ascii_isupper(name.front()) || !std::ranges::all_of(name, is_plain) ||
      absl::StrContains(name, "//")) {
    return std::nullopt;
  }
  // Abseil remembers every name that it is asked for, so ask it only for files that exist.
  const std::string path = absl::StrCat("/usr/share/zoneinfo/", name);
  std::error_code error;
  absl::TimeZone zone;
  if (!std::filesystem::is_regular_file(path, error) || !absl::LoadTimeZone(path, &zone)) {
    return std::nullopt;
  }
  return known[name] = zone;
}

}  // namespace statehive
