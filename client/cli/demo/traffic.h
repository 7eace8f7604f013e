// The world around the demo's machines: drivers, passengers, players and input tapes. It decides
// what happens to an instance next, and has no clock and no connection.

#ifndef STATEHIVE_CLIENT_CLI_DEMO_TRAFFIC_H_
#define STATEHIVE_CLIENT_CLI_DEMO_TRAFFIC_H_

#include <cstdint>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "statehive/v1/statehive.pb.h"

namespace statehive::cli {

// What the demo knows of one instance.
struct Actor {
  int number = 0;  // The N of light-N.
  std::string state;
  std::optional<int64_t> task_id;  // Its pending task.
  bool just_met = true;            // Nothing has been planned for it before.
  std::minstd_rand random;         // Its own, so that the order of arrivals does not matter.
};

// What will happen to an actor, unless it changes state first. No commands means nothing.
struct Move {
  absl::Duration delay;
  std::vector<v1::Command> commands;  // Without instance_id.
};

Move MoveLight(Actor& light);
Move MoveDoor(Actor& door);
Move MoveGuard(Actor& guard);
Move MoveEnemy(Actor& enemy);
Move MoveAcceptor(Actor& acceptor);
Move MovePlayer(Actor& player);

v1::Command EventCommand(const std::string& name);

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_DEMO_TRAFFIC_H_
