// The time of a world, and where its ticks fall. This class is the manual clock, which moves only
// when it is set. A server derives from it to read the system's clocks.
//
// Thread-safe once started.
#ifndef STATEHIVE_ENGINE_TIME_CLOCK_H_
#define STATEHIVE_ENGINE_TIME_CLOCK_H_

#include <atomic>
#include <cstdint>
#include <memory>

#include "engine/base/duration.h"
#include "engine/time/wall_history.h"

namespace statehive {

class Clock {
 public:
  explicit Clock(int tick_rate) : Clock(tick_rate, /*manual=*/true) {}
  virtual ~Clock() = default;

  bool manual() const { return manual_; }
  virtual Micros Now() const { return manual_time_.load(); }
  void SetManualTime(Micros time) { manual_time_ = time; }
  Micros start_time() const { return start_time_; }

  // Measures how long work takes, so that definitions can share the processor fairly. Here it
  // always reads 0, so work is never cut into slices.
  virtual Micros Stopwatch() const { return 0; }

  virtual std::shared_ptr<const WallHistory> history() const {
    return std::make_shared<WallHistory>();
  }
  // Changes whenever history() does. Read it after Now(), so that no jump of the time is missed.
  uint64_t history_version() const { return history_version_.load(); }
  // As in WallHistory. Both are quick while the wall clock has never jumped.
  Micros ToWall(Micros time) const { return has_steps_ ? history()->ToWall(time) : time; }
  Micros Age(Micros time, Micros now) const {
    return now - (has_steps_ ? history()->AgeFrom(time) : time);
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

 protected:
  Clock(int tick_rate, bool manual) : manual_(manual), tick_rate_(tick_rate) {}

  void SetStartTime(Micros time) { manual_time_ = start_time_ = time; }
  void NoteHistory(const WallHistory& history) {
    ++history_version_;
    has_steps_ = !history.steps.empty();
  }

 private:
  const bool manual_;
  const int tick_rate_;
  Micros start_time_ = 0;
  std::atomic<Micros> manual_time_ = 0;
  std::atomic<uint64_t> history_version_ = 0;
  std::atomic<bool> has_steps_ = false;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_TIME_CLOCK_H_
