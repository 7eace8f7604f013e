// The `statehive` program.

#include <csignal>
#include <cstdlib>
#include <thread>
#include <variant>

#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "client/cli/arguments.h"
#include "client/cli/session.h"
#include "google/protobuf/stubs/logging.h"

namespace statehive::cli {
namespace {

constexpr int kExitInterrupted = 130;

// The first Ctrl-C or SIGTERM cancels, so that the command can tidy up. The second exits at once.
// Call this before any thread starts, since threads inherit the signal mask.
client::Cancellation CancelOnSignal() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  client::Cancellation interrupt;
  std::thread([signals, interrupt] {
    int received = 0;
    sigwait(&signals, &received);
    interrupt.Cancel();
    sigwait(&signals, &received);
    std::_Exit(kExitInterrupted);
  }).detach();
  return interrupt;
}

int RunRemote(const Arguments& arguments) {
  const client::Cancellation interrupt = CancelOnSignal();
  Session session(arguments, interrupt);
  absl::Status status = arguments.remote(arguments, session);
  status.Update(session.Flush());
  session.ClearProgress();
  if (status.ok()) return EXIT_SUCCESS;
  // Without an interrupt, it was the reader of our output that had seen enough.
  if (absl::IsCancelled(status)) return interrupt.cancelled() ? kExitInterrupted : EXIT_SUCCESS;
  session.Note(absl::StrCat("statehive: ", status.message()));
  return EXIT_FAILURE;
}

}  // namespace
}  // namespace statehive::cli

int main(int argc, char** argv) {
  using statehive::cli::Arguments;
  // Some builds of Abseil look for deadlocks at each of gRPC's locks, which slows every call.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  std::signal(SIGPIPE, SIG_IGN);
  // Protobuf would log the faults in users' input that we report ourselves.
  google::protobuf::SetLogHandler(nullptr);
  const std::variant<Arguments, int> parsed = statehive::cli::ParseArguments(argc, argv);
  if (const int* exit_code = std::get_if<int>(&parsed)) return *exit_code;
  const auto& arguments = std::get<Arguments>(parsed);
  return arguments.local ? arguments.local(arguments) : statehive::cli::RunRemote(arguments);
}
