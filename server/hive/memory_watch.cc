#include "server/hive/memory_watch.h"

#include <algorithm>

#include "os/clocks.h"
#include "os/memory.h"

namespace statehive {

void MemoryWatch::Review() {
  limit_.Measure();
  const bool is_much_used = limit_.near() || limit_.resident() > options_.max_memory / 5 * 2;
  if (const Micros started = SteadyMicros();
      is_much_used && started >= (limit_.has_slack() ? next_release_ : next_urgent_release_)) {
    ReleaseFreedMemory();
    limit_.Measure();
    // Releasing holds the allocator's locks, so it gets at most a hundredth of the time, or a
    // tenth when almost no room is left.
    const Micros spent = SteadyMicros() - started;
    next_release_ = started + std::max((limit_.near() ? 1 : 5) * kSecond, 100 * spent);
    next_urgent_release_ = started + 10 * spent;
  }
  // Two thresholds, so that a size which hovers at one does not fill the log.
  if (told_near_ ? !limit_.far() : !limit_.near()) return;
  told_near_ = !told_near_;
  if (!told_near_) return options_.log(LogLevel::kInfo, "memory is well under --max-memory again");
  options_.log(
      LogLevel::kWarning,
      limit_.Refusal("growth is refused, beginning with the largest definitions").message());
}

}  // namespace statehive
