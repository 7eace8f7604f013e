// Drives a world that has WorldOptions::by_hand, in which timers fire, ticks come and messages
// arrive only when the owner says so. That repeats any order which a real server may take.
//
// Not thread-safe.
#ifndef STATEHIVE_CLIENT_CLI_SCENARIO_BY_HAND_H_
#define STATEHIVE_CLIENT_CLI_SCENARIO_BY_HAND_H_

#include <vector>

#include "engine/world/world.h"

namespace statehive::cli {

class ByHand {
 public:
  explicit ByHand(World& world) : world_(world) {}

  // Each gives NOT_FOUND if there is no such instance or message.
  absl::Status FireDueTimers(absl::string_view id);
  absl::Status Tick(absl::string_view id, int count);  // The clock does not move.
  // Delivers the oldest message from `sender` to `receiver`.
  absl::Status Deliver(absl::string_view sender, absl::string_view receiver);
  const std::vector<Envelope>& UnderWay();  // Oldest first.

 private:
  World& world_;
  std::vector<Envelope> under_way_;
  uint64_t delivered_ = 0;
};

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_SCENARIO_BY_HAND_H_
