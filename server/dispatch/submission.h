// A batch on its way through a server. The caller owns it, leaves it alone from Submit until `done`
// is called, and may then use it again.
//
// Not thread-safe.
#ifndef STATEHIVE_SERVER_DISPATCH_SUBMISSION_H_
#define STATEHIVE_SERVER_DISPATCH_SUBMISSION_H_

#include <atomic>
#include <memory>
#include <utility>

#include "absl/functional/any_invocable.h"
#include "engine/world/batch.h"
#include "server/dispatch/routes.h"

namespace statehive {

struct Submission : Batch {
  // Gives every command the same error, and finishes.
  void Refuse(const absl::Status& error) {
    results.Refuse(commands.size(), error);
    Finish();
  }
  // The callback may destroy the submission, or submit it again.
  void Finish() { std::exchange(done, nullptr)(); }

  // Optional, in a cluster. Without routes, a command whose shard is moving waits for it. Batches
  // with the same routes keep their order: after one is misrouted, all later ones are too.
  std::shared_ptr<const Routes> routes;
  // Called once the results are durable. It must not block.
  absl::AnyInvocable<void()> done;

  BatchResults results;

  // Only the dispatcher uses these.
  struct {
    size_t admitted_bytes = 0;
    Micros shard_deadline = 0;  // When it stops waiting for a shard that is moving; 0 for at once.
    bool is_resumed = false;
    bool may_repeat = false;  // Whether a command that may have been applied can be sent again.
    std::atomic<int> shares_left = 0;
  } in_flight;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_DISPATCH_SUBMISSION_H_
