// Simulates the world around the demo's machines: drivers, passengers, players and input tapes. It
// decides what happens to an instance next, with no clock and no connection.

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
  std::optional<int64_t> task_id;  // The instance's pending task.
  bool just_met = true;            // True until its first move is planned.
  std::minstd_rand random;         // Per actor, so that the order of changes does not matter.
};

// The commands to send to an actor after `delay`, unless it changes state first. May be empty.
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
