// Makes a step's random choices, and hears what it reads from outside its row. `statehive verify`
// tries every choice through one, and a scenario repeats those choices. A server has none.
#ifndef STATEHIVE_ENGINE_EXPR_EVAL_PROBE_H_
#define STATEHIVE_ENGINE_EXPR_EVAL_PROBE_H_

#include <cstdint>

#include "absl/strings/string_view.h"
#include "engine/base/duration.h"

namespace statehive {

class Probe {
 public:
  // Each says what comes with it as `name`.
  enum class Reading : uint8_t {
    kClock,       // The date, if it is read for a delay that is one.
    kEventName,   // The event.
    kEventData,   // The event.
    kMissing,     // The member that an object lacked, such as `event.data.floor`.
    kTaskOutput,  // The member of a task's output that is to be stored.
  };

  virtual ~Probe() = default;
  // Each gives the result of a random choice, in place of the instance's own, `drawn`.
  virtual double Fraction(double drawn) = 0;
  virtual int Pick(int count, int drawn) = 0;
  virtual Micros Delay(Micros least, Micros most, Micros drawn) = 0;

  virtual void Note(Reading, absl::string_view /*name*/) {}
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_EXPR_EVAL_PROBE_H_
