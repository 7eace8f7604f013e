#include "server/app/signals.h"

#include <spdlog/spdlog.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <thread>

namespace statehive {
namespace {

std::atomic<bool> stop_is_deferred = false;
constexpr int kReloadAsked = 1;
constexpr int kStopAsked = 2;
std::atomic<int> asked_by_signals = 0;

void AskMainThread(int what) {
  asked_by_signals |= what;
  asked_by_signals.notify_one();
}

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
      AskMainThread(kReloadAsked);
    }
    spdlog::info("stopping");
    if (!stop_is_deferred) std::_Exit(EXIT_SUCCESS);
    AskMainThread(kStopAsked);
  }).detach();
}

void DeferStopSignals() { stop_is_deferred = true; }

bool AwaitReloadSignal() {
  asked_by_signals.wait(0);
  return (asked_by_signals.exchange(0) & kStopAsked) == 0;
}

}  // namespace statehive
