// Tells why a recorded step went as it did, by running it again. It keeps no state.
#ifndef STATEHIVE_ENGINE_REPLAY_EXPLAIN_H_
#define STATEHIVE_ENGINE_REPLAY_EXPLAIN_H_

#include <string>
#include <vector>

#include "engine/records/records.h"
#include "engine/time/clock.h"

namespace statehive {

struct Explanation {
  std::vector<std::string> lines;
  bool is_exact = false;  // Whether the step arrived at the recorded result.
  std::string doubt;      // If not, why.
};

// `previous` is the instance's last record before the change, or null if that is not kept.
Explanation Explain(const StoredChange& change, const StoredChange* previous, const Clock& clock);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_REPLAY_EXPLAIN_H_
