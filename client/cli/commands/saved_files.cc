#include "client/cli/commands/saved_files.h"

#include <filesystem>
#include <system_error>
#include <utility>

#include "absl/time/time.h"
#include "client/cli/output/read.h"

namespace statehive::cli {
namespace {

// Reading a pipe again would block.
absl::StatusOr<std::string> ReadUnlessSpecial(const std::string& path) {
  if (std::error_code error; std::filesystem::is_other(path, error))
    return absl::InvalidArgumentError(path + " is not a regular file, so it cannot be watched");
  return ReadSourceBytes(path);
}

}  // namespace

absl::StatusOr<std::string> SavedFiles::Read(const std::string& path) {
  return as_read_[path] = ReadUnlessSpecial(path);
}

SavedFiles::Contents SavedFiles::ReadAgain() const {
  Contents contents;
  for (const auto& [path, bytes] : as_read_) contents[path] = ReadUnlessSpecial(path);
  return contents;
}

bool SavedFiles::AwaitSave(const client::Cancellation& cancellation) const {
  constexpr absl::Duration kInterval = absl::Milliseconds(150);
  // In the middle of a save a file may be missing or half written, so two looks must agree.
  for (Contents last = as_read_; cancellation.SleepFor(kInterval);) {
    Contents now = ReadAgain();
    if (now == last && now != as_read_) return true;
    last = std::move(now);
  }
  return false;
}

}  // namespace statehive::cli
