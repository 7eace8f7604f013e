// The `statehive` program: parses the command line and runs the chosen command.

#include <csignal>
#include <cstdlib>
#include <string>
#include <thread>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "client/cli/command_context.h"
#include "client/cli/commands.h"
#include "client/cli/global_options.h"
#include "google/protobuf/stubs/logging.h"

namespace statehive::cli {
namespace {

constexpr int kExitInterrupted = 130;

// The first Ctrl-C or SIGTERM cancels the command, so that it can clean up. The second exits at
// once. Call this before any thread starts, since threads inherit the signal mask.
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

int RunRemote(const RemoteHandler& handler, const GlobalOptions& globals) {
  const client::Cancellation interrupt = CancelOnSignal();
  CommandContext context(globals, interrupt);
  absl::Status status = handler(context);
  status.Update(context.Flush());
  context.ClearProgress();
  if (status.ok()) return EXIT_SUCCESS;
  // CANCELLED without Ctrl-C means that stdout was closed, as by `| head`, which is no failure.
  if (absl::IsCancelled(status)) return interrupt.cancelled() ? kExitInterrupted : EXIT_SUCCESS;
  context.Note(absl::StrCat("statehive: ", status.message()));
  return EXIT_FAILURE;
}

int ParseAndRun(std::vector<std::string> words) {
  GlobalOptions globals;
  CommandLine cli("Talks to a statehive server: state machines, state trees and behavior trees.");
  AddGlobalFlags(cli.program(), globals);
  DeclareAllCommands(cli);
  cli.program().AppendHelp(
      "Examples:\n"
      "  statehive put examples/traffic-light.yaml\n"
      "  statehive create traffic-light light-1\n"
      "  statehive send light-1 cycle\n"
      "  statehive watch --definition traffic-light\n\n"
      "`statehive COMMAND --help` has a command's flags. Durations are like 250ms, 50s or 2m.");
  const CommandLine::Outcome outcome = cli.Parse(std::move(words));
  if (const auto* remote = std::get_if<RemoteHandler>(&outcome)) return RunRemote(*remote, globals);
  if (const auto* local = std::get_if<LocalHandler>(&outcome)) return (*local)(globals);
  return std::get<CommandLine::Exit>(outcome).code;
}

}  // namespace
}  // namespace statehive::cli

int main(int argc, char** argv) {
  // Some builds of Abseil look for deadlocks at each of gRPC's locks, which slows every call.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  std::signal(SIGPIPE, SIG_IGN);
  // Silence protobuf's log. It would repeat errors in the user's input that we report ourselves.
  google::protobuf::SetLogHandler(nullptr);
  return statehive::cli::ParseAndRun({argv + 1, argv + argc});
}
