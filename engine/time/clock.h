// The runtime's time, and where its ticks fall.
#ifndef STATEHIVE_ENGINE_TIME_CLOCK_H_
#define STATEHIVE_ENGINE_TIME_CLOCK_H_

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>

#include "engine/base/duration.h"
#include "engine/time/wall_history.h"

namespace statehive {

// Time since boot, suspension included. It never goes back, whatever the wall clock does.
Micros SteadyMicros();
Micros WallMicros();

// Thread-safe once started.
class Clock {
 public:
  Clock(bool manual, int tick_rate) : manual_(manual), tick_rate_(tick_rate) {}

  void Start(Micros time) {
    start_time_ = time;
    manual_time_ = time;
    steady_offset_ = time - SteadyMicros();
  }
  void SetManualTime(Micros time) { manual_time_ = time; }
  // Skips ahead to `time` if it is behind, as when another node's clock runs fast.
  void CatchUpTo(Micros time) {
    steady_offset_ = std::max(steady_offset_.load(), time - SteadyMicros());
  }

  // Skips ahead by `skip`, and puts `history` in force.
  void SetHistory(WallHistory history, Micros skip = 0);
  // It changes with the history. Read it after Now(), and that time is of no later history.
  uint64_t history_version() const { return history_version_.load(); }
  std::shared_ptr<const WallHistory> history() const;
  // As in WallHistory. They take no lock while the wall clock has never jumped.
  Micros ToWall(Micros time) const { return has_steps_ ? history()->ToWall(time) : time; }
  Micros Age(Micros time, Micros now) const {
    return now - (has_steps_ ? history()->AgeFrom(time) : time);
  }

  bool manual() const { return manual_; }
  Micros start_time() const { return start_time_; }
  Micros Now() const {
    return manual_ ? manual_time_.load() : SteadyMicros() + steady_offset_.load();
  }

  // Ticks are numbered from the epoch, so they fall at the same times after a restart.
  int tick_rate() const { return tick_rate_; }
  Micros TimeOfTick(int64_t tick) const {
    return tick / tick_rate_ * kSecond + tick % tick_rate_ * kSecond / tick_rate_;
  }
  int64_t FirstTickFrom(Micros time) const {
    return time / kSecond * tick_rate_ + (time % kSecond * tick_rate_ + kSecond - 1) / kSecond;
  }
  int64_t FirstTickAfter(Micros time) const { return FirstTickFrom(time + 1); }

 private:
  const bool manual_;
  const int tick_rate_;
  Micros start_time_ = 0;
  std::atomic<Micros> steady_offset_ = 0;
  std::atomic<Micros> manual_time_ = 0;

  mutable std::mutex mutex_;
  std::shared_ptr<const WallHistory> history_ = std::make_shared<WallHistory>();
  std::atomic<uint64_t> history_version_ = 0;
  std::atomic<bool> has_steps_ = false;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_TIME_CLOCK_H_
