#include "server/app/signals.h"

#include <spdlog/spdlog.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <thread>

namespace statehive {
namespace {

std::atomic<bool> stop_is_deferred = false;
std::atomic<bool> stop_is_asked = false;

}  // namespace

void HandleSignals() {
  // A closed socket or a full quota is an error to report, and no reason to die.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGHUP, SIGINT, SIGTERM}) sigaddset(&signals, number);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread([signals] {
    for (int received = 0; sigwait(&signals, &received) == 0 && received == SIGHUP;) {
      spdlog::warn(
          "ignoring SIGHUP: settings are read only at start, and SIGTERM stops the server");
    }
    spdlog::info("stopping");
    if (!stop_is_deferred) std::_Exit(EXIT_SUCCESS);
    stop_is_asked = true;
    stop_is_asked.notify_one();
  }).detach();
}

void DeferStopSignals() { stop_is_deferred = true; }

void AwaitStopSignal() { stop_is_asked.wait(false); }

}  // namespace statehive
