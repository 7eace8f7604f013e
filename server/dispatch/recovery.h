// Rebuilds shards from their checkpoints and the journal after those. It steps nothing: records
// hold rows, so no action runs twice and no result depends on today's engines.
//
// Recover blocks its caller, and touches the worlds only through `on_workers`.
#ifndef STATEHIVE_SERVER_DISPATCH_RECOVERY_H_
#define STATEHIVE_SERVER_DISPATCH_RECOVERY_H_

#include <vector>

#include "absl/status/statusor.h"
#include "server/dispatch/worker_pool.h"

namespace statehive {

struct Recovered {
  Position end = 0;
  Micros latest_time = 0;
  std::vector<SavedShard> shards;  // By number.
};

// Calls a function for each WorkerThread, on a thread that may use its world, and waits for all.
using OnWorkers =
    absl::FunctionRef<absl::Status(absl::FunctionRef<void(WorkerThread&, int number)>)>;

// Loads `shards`, which must be empty, but does not start serving them. The worker threads keep
// serving their other shards between pieces of the work. DATA_LOSS says where the store is damaged.
absl::StatusOr<Recovered> Recover(Store& store, const Catalog& catalog, WorkerPool& workers,
                                  absl::Span<const int> shards, OnWorkers on_workers,
                                  absl::FunctionRef<void(absl::string_view)> tell_progress);

}  // namespace statehive

#endif  // STATEHIVE_SERVER_DISPATCH_RECOVERY_H_
