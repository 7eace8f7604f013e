// Tracks the demo's instances of one definition: the state of each, and its next move.

#ifndef STATEHIVE_CLIENT_CLI_DEMO_CROWD_H_
#define STATEHIVE_CLIENT_CLI_DEMO_CROWD_H_

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/btree_set.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "client/cli/demo/traffic.h"
#include "statehive/v1/statehive.pb.h"

namespace statehive::cli {

// Thread-safe: one thread observes while another takes the moves.
class Crowd {
 public:
  // The members are PREFIX-1 to PREFIX-count.
  Crowd(std::string prefix, int count, Move (*plan)(Actor&), int64_t seed);

  // Plans a new move for each member that the response shows in a new state.
  void Observe(const v1::WatchInstancesResponse& response, absl::Time now);

  // Adds the moves that are due to `batch`, until it holds about `limit` commands.
  void TakeDueMoves(absl::Time now, int limit, v1::ApplyCommandsRequest& batch);

 private:
  struct Member {
    Actor actor;
    absl::Time due;
    std::vector<v1::Command> commands;
  };

  Member* Find(absl::string_view id);
  void Plan(Member& member, absl::Time now, bool running);

  const std::string prefix_;
  Move (*const plan_)(Actor&);
  absl::Mutex mutex_;
  std::vector<Member> members_;
  absl::btree_set<std::pair<absl::Time, Member*>> agenda_;
};

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_DEMO_CROWD_H_
