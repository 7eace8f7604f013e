#include "os/memory.h"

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

uint64_t ResidentBytes() {
  // Kept open, so that it can be read when descriptors have run out.
  static const int statm = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
  std::array<char, 128> text{};
  if (pread(statm, text.data(), text.size() - 1, 0) <= 0) return 0;
  const std::pair<absl::string_view, absl::string_view> total_and_resident =
      absl::StrSplit(text.data(), ' ');
  uint64_t pages = 0;
  return absl::SimpleAtoi(total_and_resident.second, &pages) ? pages * sysconf(_SC_PAGESIZE) : 0;
}

void ReleaseFreedMemory() { malloc_trim(0); }

}  // namespace statehive
