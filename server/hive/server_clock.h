// A server's clock: the system's steady clock, shifted to the store's time, or else manual.
//
// Thread-safe once started.
#ifndef STATEHIVE_SERVER_HIVE_SERVER_CLOCK_H_
#define STATEHIVE_SERVER_HIVE_SERVER_CLOCK_H_

#include <algorithm>
#include <atomic>
#include <memory>
#include <mutex>
#include <utility>

#include "engine/time/clock.h"
#include "os/clocks.h"

namespace statehive {

class ServerClock final : public Clock {
 public:
  ServerClock(int tick_rate, bool manual) : Clock(tick_rate, manual) {}

  void Start(Micros time) {
    SetStartTime(time);
    steady_offset_ = time - SteadyMicros();
  }
  // Skips ahead to `time` if it is behind, as when another node's clock runs fast.
  void CatchUpTo(Micros time) {
    steady_offset_ = std::max(steady_offset_.load(), time - SteadyMicros());
  }
  // Skips ahead by `skip`, and puts `history` in force.
  void SetHistory(WallHistory history, Micros skip = 0) {
    const std::lock_guard lock(mutex_);
    NoteHistory(history);
    history_ = std::make_shared<WallHistory>(std::move(history));
    steady_offset_ += skip;
  }

  Micros Now() const override {
    return manual() ? Clock::Now() : SteadyMicros() + steady_offset_.load();
  }
  Micros Stopwatch() const override { return SteadyMicros(); }
  std::shared_ptr<const WallHistory> history() const override {
    const std::lock_guard lock(mutex_);
    return history_;
  }

 private:
  std::atomic<Micros> steady_offset_ = 0;
  mutable std::mutex mutex_;  // Guards `history_`.
  std::shared_ptr<const WallHistory> history_ = std::make_shared<WallHistory>();
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_HIVE_SERVER_CLOCK_H_
