#include "os/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"

namespace statehive {

absl::StatusOr<std::string> ReadFile(const std::string& path, uint32_t max_megabytes) {
  const size_t max_bytes = size_t{max_megabytes} << 20;
  std::ifstream in(path, std::ios::binary);
  std::string content;
  for (std::array<char, 1 << 16> buffer; in && content.size() <= max_bytes;) {
    in.read(buffer.data(), buffer.size());
    content.append(buffer.data(), in.gcount());
  }
  if (content.size() > max_bytes) {
    return absl::InvalidArgumentError(
        absl::StrCat(path, " is over the limit of ", max_megabytes, " MB"));
  }
  if (in.eof()) return content;
  return absl::InvalidArgumentError(absl::StrCat("cannot read ", path, ": ", std::strerror(errno)));
}

absl::Status WriteFileAtomically(const std::string& path,
                                 absl::FunctionRef<absl::Status(AppendToFile)> produce) {
  const auto failure = [&] {
    return absl::UnknownError(absl::StrCat("cannot write ", path, ": ", std::strerror(errno)));
  };
  // Renaming over a device, a pipe or a link would replace it instead of writing to it.
  struct stat existing = {};
  if (lstat(path.c_str(), &existing) == 0 && !S_ISREG(existing.st_mode)) {
    return absl::InvalidArgumentError(absl::StrCat(path, " is not a regular file; name one"));
  }

  std::string partial = path + ".partial-XXXXXX";
  const int file = mkstemp(partial.data());
  if (file < 0) return failure();
  const absl::Cleanup close_file = [&] { close(file); };
  absl::Cleanup remove_partial = [&] { unlink(partial.c_str()); };

  absl::Status status = produce([&](absl::string_view data) {
    while (!data.empty()) {
      const ssize_t written = write(file, data.data(), data.size());
      if (written < 0) return failure();
      data.remove_prefix(written);
    }
    return absl::OkStatus();
  });
  if (!status.ok()) return status;
  if (fsync(file) != 0 || std::rename(partial.c_str(), path.c_str()) != 0) return failure();
  std::move(remove_partial).Cancel();

  // The new name is durable only once its folder is.
  const std::filesystem::path folder_path = std::filesystem::absolute(path).parent_path();
  const int folder = open(folder_path.c_str(), O_RDONLY | O_DIRECTORY);
  if (folder < 0) return failure();
  const absl::Cleanup close_folder = [&] { close(folder); };
  return fsync(folder) == 0 ? absl::OkStatus() : failure();
}

}  // namespace statehive
