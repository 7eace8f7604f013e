#include "engine/instances/memory_limit.h"

#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace statehive {

uint64_t DefaultMemoryLimit() {
  uint64_t least = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3 || (!fields[1].empty() && fields[1] != "memory")) continue;
    const bool is_v2 = fields[1].empty();
    // Any group above this process's may have the lowest limit. A file that says "max" sets none.
    for (std::filesystem::path group = std::filesystem::path(fields[2]).relative_path();;
         group = group.parent_path()) {
      const std::filesystem::path root = is_v2 ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
      std::ifstream file(root / group / (is_v2 ? "memory.max" : "memory.limit_in_bytes"));
      if (uint64_t bytes = 0; file >> bytes) least = std::min(least, bytes);
      if (group.empty()) break;
    }
  }
  return least / 10 * 9;
}

MemoryLimit::MemoryLimit(const HiveOptions& options)
    : options_(options),
      limit_(static_cast<double>(options.max_memory)),
      statm_(open("/proc/self/statm", O_RDONLY | O_CLOEXEC)) {}

MemoryLimit::~MemoryLimit() { close(statm_); }

void MemoryLimit::Measure() {
  if (options_.max_memory == UINT64_MAX) return;
  if (options_.resident_bytes) return resident_.store(options_.resident_bytes());
  std::array<char, 128> text{};
  if (pread(statm_, text.data(), text.size() - 1, 0) <= 0) return;
  const std::pair<absl::string_view, absl::string_view> total_and_resident =
      absl::StrSplit(text.data(), ' ');
  if (uint64_t pages = 0; absl::SimpleAtoi(total_and_resident.second, &pages)) {
    resident_.store(pages * sysconf(_SC_PAGESIZE), std::memory_order_relaxed);
  }
}

void MemoryLimit::ReleaseFreed() { malloc_trim(0); }

void MemoryLimit::Review() {
  Measure();
  if (const Micros started = SteadyMicros(); near() && started >= next_release_) {
    ReleaseFreed();
    Measure();
    // Releasing holds the allocator's locks, so it gets at most a hundredth of the time.
    next_release_ = started + std::max(kSecond, 100 * (SteadyMicros() - started));
  }
  // The lower line keeps a size that hovers from filling the log.
  if (told_near_ ? Used() > 0.9 * kNear * limit_ : !near()) return;
  told_near_ = !told_near_;
  options_.log(told_near_ ? LogLevel::kWarning : LogLevel::kInfo,
               told_near_
                   ? Refusal("growth is refused, beginning with the largest definitions").message()
                   : "memory is well under --max-memory again");
}

absl::Status MemoryLimit::Refusal(absl::string_view what) const {
  return absl::ResourceExhaustedError(
      absl::StrCat("the server is near its --max-memory of ", options_.max_memory >> 20,
                   " MiB, so ", what, "; delete or shrink instances, or raise the limit"));
}

}  // namespace statehive
