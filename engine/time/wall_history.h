// How a store's own time relates to the wall clock. Deadlines and records are in the store's time,
// which runs steadily and never goes back. Clients see it with the offset that the wall clock had.
//
// Not thread-safe.
#ifndef STATEHIVE_ENGINE_TIME_WALL_HISTORY_H_
#define STATEHIVE_ENGINE_TIME_WALL_HISTORY_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/duration.h"

namespace statehive {

struct WallHistory {
  static constexpr absl::string_view kKey = "clock";
  // A smaller difference from the wall clock is not followed.
  static constexpr Micros kTolerance = kSecond;
  // A longer downtime may really be a wrong clock, so timers are held until that is settled.
  static constexpr Micros kLongestTrustedGap = Micros{30} * 86'400 * kSecond;

  struct Step {
    Micros from = 0;
    Micros offset = 0;  // Wall time minus the store's time.
  };
  // Timers were held from `start`. At `end` the store's time skipped `gap`, the downtime.
  struct Hold {
    Micros start = 0;
    Micros end = kNever;
    Micros gap = 0;
  };

  Micros offset() const { return steps.empty() ? 0 : steps.back().offset; }
  bool holds_timers() const { return !holds.empty() && holds.back().end == kNever; }
  Micros ToWall(Micros time) const;
  // Moves `time` past a gap that was skipped after it, so that the gap does not count as age.
  Micros AgeFrom(Micros time) const;

  // Returns the store's time at startup. `latest` is the last time that the store has seen, or 0.
  Micros Start(Micros latest, Micros wall);
  // Follows the wall clock. Ends a hold if the clock has been corrected, or `accept` says that it
  // is right. Returns how far the store's time must skip ahead, or nothing if nothing changed.
  std::optional<Micros> Follow(Micros now, Micros wall, bool accept);

  std::string Encode() const;
  static std::optional<WallHistory> Decode(absl::string_view bytes);

  std::vector<Step> steps;
  std::vector<Hold> holds;
  // The last offset that was believed. Set while the wall clock is in doubt, because it was far
  // ahead or behind at startup.
  std::optional<Micros> trusted_offset;
  Micros last_seen = 0;  // So that a long idle time is not taken for downtime.

 private:
  bool AddStep(Micros now, Micros wall);
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_TIME_WALL_HISTORY_H_
