// How a store's own time relates to the wall clock. Deadlines and records are in the store's time,
// which runs steadily and never goes back. Clients see it with the offset that the wall clock had.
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
  // A longer downtime may be a wrong clock instead, so timers wait for someone to tell which.
  static constexpr Micros kLongestTrustedGap = Micros{30} * 86'400 * kSecond;

  struct Step {
    Micros from = 0;
    Micros offset = 0;  // The wall clock, less the store's time.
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
  // The time from which to count the age of something, so that a gap skipped later is not in it.
  Micros AgeFrom(Micros time) const;

  // Gives the store's time at a start. `latest` is the last that the store has seen, or 0.
  Micros Start(Micros latest, Micros wall);
  // Takes note of the wall clock, and ends a hold if that has come back or `accept` vouches for it.
  // Gives how far the store's time must skip ahead, or nothing if nothing has changed.
  std::optional<Micros> Follow(Micros now, Micros wall, bool accept);

  std::string Encode() const;
  static std::optional<WallHistory> Decode(absl::string_view bytes);

  std::vector<Step> steps;
  std::vector<Hold> holds;
  // While the wall clock is in doubt, as it was far ahead or behind at a start: the offset before.
  std::optional<Micros> trusted_offset;
  Micros last_seen = 0;  // So that a long idle time is not taken for downtime.

 private:
  bool AddStep(Micros now, Micros wall);
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_TIME_WALL_HISTORY_H_
