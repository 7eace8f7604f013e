// Holds alarms and gives them back in order of time. Adding is O(1). Nothing is cancelled: the
// owner ignores an alarm that it no longer wants, which keeps a cancel out of cold memory.
//
//   wheel.Add({now + 50 * kSecond, key});
//   while (auto alarm = wheel.PopDue(now)) Fire(alarm->key);
//
// Not thread-safe: a wheel belongs to one world.
#ifndef STATEHIVE_ENGINE_TIME_TIMER_WHEEL_H_
#define STATEHIVE_ENGINE_TIME_TIMER_WHEEL_H_

#include <array>
#include <compare>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory_resource>
#include <optional>
#include <queue>
#include <vector>

#include "engine/base/duration.h"

namespace statehive {

class TimerWheel {
 public:
  struct Alarm {
    auto operator<=>(const Alarm&) const = default;
    Micros time = 0;
    uint64_t key = 0;
  };

  using Queue = std::pmr::deque<Alarm>;

  explicit TimerWheel(std::pmr::memory_resource* memory = std::pmr::new_delete_resource())
      : near_(std::greater<>(), Queue(memory)), slots_(kLevels << kLevelBits, memory) {}

  void Add(Alarm alarm);
  // The earliest alarm, if it is due by `now`. Ties come in order of key.
  std::optional<Alarm> PopDue(Micros now);
  // No alarm is earlier than this; kNever when there is none.
  Micros Earliest() const;
  size_t size() const { return size_; }
  void Clear();

 private:
  // A slot of level 0 spans about a millisecond, and each level's slots are 64 times as wide.
  static constexpr int kGrainBits = 10;
  static constexpr int kLevelBits = 6;
  static constexpr int kLevels = 9;

  struct Slot {
    int level;
    int index;
    uint64_t first_grain;
  };

  void Place(Alarm alarm);
  std::optional<Slot> FirstOccupied() const;

  uint64_t current_grain_ = 0;
  // The alarms of the current grain and before, in exact order.
  std::priority_queue<Alarm, Queue, std::greater<>> near_;
  std::pmr::vector<Queue> slots_;  // Level by level.
  std::array<uint64_t, kLevels> occupied_{};
  size_t size_ = 0;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_TIME_TIMER_WHEEL_H_
