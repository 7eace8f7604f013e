// Lays a Picture out as SVG. Graphviz runs as a separate process, so that other commands work
// without it, and so that a slow layout can be stopped.

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "client/cli/diagram/formats.h"

namespace statehive::cli {
namespace {

// A file in memory. Unlike a pipe, it never makes a writer wait for a reader.
class MemoryFile {
 public:
  MemoryFile() : descriptor_(memfd_create("statehive-graphviz", MFD_CLOEXEC)) {}
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() { close(descriptor_); }

  int descriptor() const { return descriptor_; }

  bool Fill(absl::string_view bytes) const {
    return pwrite(descriptor_, bytes.data(), bytes.size(), 0) == std::ssize(bytes);
  }

  std::string Contents() const {
    std::string bytes(std::max<off_t>(lseek(descriptor_, 0, SEEK_END), 0), '\0');
    bytes.resize(std::max<ssize_t>(pread(descriptor_, bytes.data(), bytes.size(), 0), 0));
    return bytes;
  }

 private:
  const int descriptor_;
};

// Starts `dot` with `streams` as its stdin, stdout and stderr.
absl::StatusOr<pid_t> StartDot(const std::array<MemoryFile, 3>& streams) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int stream = 0; stream < std::ssize(streams); ++stream) {
    posix_spawn_file_actions_adddup2(&actions, streams[stream].descriptor(), stream);
  }
  // Close our other descriptors, or a `dot` that outlives us would hold the inspector's port.
  posix_spawn_file_actions_addclosefrom_np(&actions, streams.size());
  std::string program = "dot";
  std::string format = "-Tsvg";
  char* const words[] = {program.data(), format.data(), nullptr};
  pid_t child = 0;
  const int error = posix_spawnp(&child, words[0], &actions, nullptr, words, environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error == 0) return child;
  return absl::FailedPreconditionError(
      absl::StrCat("cannot run Graphviz's `dot`: ", std::strerror(error),
                   "; install it, as with `apt install graphviz`"));
}

}  // namespace

absl::StatusOr<std::string> ToSvg(const Picture& picture, absl::Duration timeout,
                                  const client::Cancellation& cancellation) {
  const std::array<MemoryFile, 3> streams;
  if (!streams[STDIN_FILENO].Fill(ToDot(picture))) {
    return absl::InternalError(absl::StrCat("cannot write for Graphviz: ", std::strerror(errno)));
  }
  const absl::StatusOr<pid_t> child = StartDot(streams);
  if (!child.ok()) return child.status();
  const absl::Time deadline = absl::Now() + timeout;
  int ending = 0;
  while (waitpid(*child, &ending, WNOHANG) == 0) {
    if (absl::Now() < deadline && cancellation.SleepFor(absl::Milliseconds(5))) continue;
    kill(*child, SIGKILL);
    waitpid(*child, &ending, 0);
    if (cancellation.cancelled()) return absl::CancelledError("cancelled");
    return absl::ResourceExhaustedError(
        absl::StrCat("Graphviz found no layout within ", absl::FormatDuration(timeout)));
  }
  if (ending == 0) return streams[STDOUT_FILENO].Contents();
  const std::string complaint = streams[STDERR_FILENO].Contents().substr(0, 300);
  return absl::InternalError(
      absl::StrCat("Graphviz failed: ",
                   complaint.empty() ? "it crashed" : absl::StripAsciiWhitespace(complaint)));
}

}  // namespace statehive::cli
