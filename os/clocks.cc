#include "os/clocks.h"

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

}  // namespace statehive
