// A zone is a set of timings: for each two of some moments, it bounds how far one is after the
// other. Moment 0 is the present, and the others are deadlines. Times are whole microseconds, as
// in the engine, so "before" is a bound of -1.
//
//   const int timeout = zone.Add(5 * kSecond, 5 * kSecond);
//   zone.LetTimePass({timeout});
//   if (zone.Equate(Zone::kNow, timeout)) Fire();
#ifndef STATEHIVE_ENGINE_VERIFY_ZONE_H_
#define STATEHIVE_ENGINE_VERIFY_ZONE_H_

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "engine/base/duration.h"

namespace statehive::verify {

// All that was asked of a zone along one path, from which to work out when each step came. It
// numbers moments for good, while a zone reuses its numbers.
struct Timeline {
  struct Bound {
    int later = 0;
    int earlier = 0;
    Micros most = 0;
  };
  struct Resumption {
    size_t bounds_before = 0;
    int paused_at = 0;
    int resumed_at = 0;
    std::vector<std::pair<int, int>> deadlines;  // Each as it was, and as it is put off.
  };

  // The earliest time of each moment, as round as may be. Nothing if none is found.
  std::optional<std::vector<Micros>> Solve() const;

  int moment_count = 1;
  std::vector<Bound> bounds;
  std::vector<Resumption> resumptions;
};

struct Recording {
  Timeline timeline;
  std::vector<int> moments{0};  // The number in the timeline of each of the zone's.
};

class Zone {
 public:
  static constexpr int kNow = 0;

  // The most that `later` is after `earlier`, or kNever.
  Micros bound(int later, int earlier) const { return bounds_[later * size_ + earlier]; }
  int size() const { return size_; }
  bool Allows(int later, int earlier, Micros most) const {
    return bound(earlier, later) == kNever || most + bound(earlier, later) >= 0;
  }

  // Adds a moment that is so far from now.
  int Add(Micros least, Micros most);
  // These two give false, and leave the zone of no use, if no timing is left.
  bool Limit(int later, int earlier, Micros most);
  bool Equate(int one, int other) { return Limit(one, other, 0) && Limit(other, one, 0); }
  // Moves the present on by any amount, up to the first of `deadlines`.
  void LetTimePass(absl::Span<const int> deadlines);
  // Keeps how far `deadlines` are from a new moment, which it gives, and forgets how they lie to
  // all else. Resume makes that moment the present again.
  int Pause(absl::Span<const int> deadlines);
  void Resume(int paused_at, absl::Span<const int> deadlines);
  // Keeps only these moments, in this order. The first is kNow.
  void Keep(absl::Span<const int> moments);

  // Empty for a zone with no deadline.
  absl::string_view bytes() const {
    return {reinterpret_cast<const char*>(bounds_.data()),
            size_ == 1 ? 0 : bounds_.size() * sizeof(Micros)};
  }
  void Read(absl::string_view bytes, int size);
  // For the bytes of two zones of one size.
  static bool Includes(absl::string_view outer, absl::string_view inner);

  std::optional<Recording> recording;  // While this is set, all that is asked of it goes there.

 private:
  Micros& at(int later, int earlier) { return bounds_[later * size_ + earlier]; }
  void Record(int later, int earlier, Micros most);

  int size_ = 1;
  absl::InlinedVector<Micros, 25> bounds_{0};  // Each is as tight as the others imply.
};

}  // namespace statehive::verify

#endif  // STATEHIVE_ENGINE_VERIFY_ZONE_H_
