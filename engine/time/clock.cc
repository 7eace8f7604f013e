#include "engine/time/clock.h"

#include <ctime>

namespace statehive {
namespace {

Micros ReadClock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * kSecond + time.tv_nsec / 1000;
}

}  // namespace

Micros SteadyMicros() { return ReadClock(CLOCK_BOOTTIME); }

Micros WallMicros() { return ReadClock(CLOCK_REALTIME); }

void Clock::SetHistory(WallHistory history, Micros skip) {
  const std::lock_guard lock(mutex_);
  ++history_version_;
  has_steps_ = !history.steps.empty();
  history_ = std::make_shared<WallHistory>(std::move(history));
  steady_offset_ += skip;
}

std::shared_ptr<const WallHistory> Clock::history() const {
  const std::lock_guard lock(mutex_);
  return history_;
}

}  // namespace statehive
