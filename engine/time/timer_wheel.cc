#include "engine/time/timer_wheel.h"

#include <bit>

namespace statehive {

void TimerWheel::Add(Alarm alarm) {
  ++size_;
  Place(alarm);
}

void TimerWheel::Place(Alarm alarm) {
  const uint64_t grain = static_cast<uint64_t>(alarm.time) >> kGrainBits;
  if (grain <= current_grain_) {
    near_.push(alarm);
    return;
  }
  const int level = (static_cast<int>(std::bit_width(grain ^ current_grain_)) - 1) / kLevelBits;
  const uint64_t index = grain >> (level * kLevelBits) & 63;
  slots_[level << kLevelBits | index].push_back(alarm);
  occupied_[level] |= uint64_t{1} << index;
}

std::optional<TimerWheel::Slot> TimerWheel::FirstOccupied() const {
  for (int level = 0; level < kLevels; ++level) {
    if (occupied_[level] == 0) continue;
    const int index = std::countr_zero(occupied_[level]);
    const int shift = level * kLevelBits;
    return Slot{level, index, ((current_grain_ >> shift & ~uint64_t{63}) | index) << shift};
  }
  return std::nullopt;
}

std::optional<TimerWheel::Alarm> TimerWheel::PopDue(Micros now) {
  while (near_.empty()) {
    const std::optional<Slot> slot = FirstOccupied();
    if (!slot.has_value() || slot->first_grain > static_cast<uint64_t>(now) >> kGrainBits) {
      return std::nullopt;
    }
    current_grain_ = slot->first_grain;
    occupied_[slot->level] &= ~(uint64_t{1} << slot->index);
    // Move the slot's alarms to lower levels, one by one so that the freed memory is reused.
    for (Queue& alarms = slots_[slot->level << kLevelBits | slot->index]; !alarms.empty();
         alarms.pop_front()) {
      Place(alarms.front());
    }
  }
  const Alarm alarm = near_.top();
  if (alarm.time > now) return std::nullopt;
  near_.pop();
  --size_;
  return alarm;
}

Micros TimerWheel::Earliest() const {
  if (!near_.empty()) return near_.top().time;
  const std::optional<Slot> slot = FirstOccupied();
  return slot.has_value() ? static_cast<Micros>(slot->first_grain << kGrainBits) : kNever;
}

void TimerWheel::Clear() {
  near_ = {};
  for (Queue& alarms : slots_) alarms.clear();
  occupied_ = {};
  size_ = 0;
}

}  // namespace statehive
