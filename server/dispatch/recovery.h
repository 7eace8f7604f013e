// Rebuilds shards from their checkpoints and the journal after those. It steps nothing: records
// hold rows, so no action runs twice and no result depends on today's engines.
#ifndef STATEHIVE_SERVER_DISPATCH_RECOVERY_H_
#define STATEHIVE_SERVER_DISPATCH_RECOVERY_H_

#include <vector>

#include "absl/status/statusor.h"
#include "server/dispatch/worker_pool.h"

namespace statehive {

struct Recovered {
  Position end = 0;
  Micros latest_time = 0;
  std::vector<CheckpointInfo> checkpoints;  // By shard.
};

// Calls a function for each worker, on a thread that has the use of it, and waits for them all.
using OnWorkers =
    absl::FunctionRef<absl::Status(absl::FunctionRef<void(WorkerThread&, int number)>)>;

// The shards must be empty, and are not yet served afterwards. The workers go on with their other
// shards between one piece of the work and the next. DATA_LOSS says where the store is damaged.
absl::StatusOr<Recovered> Recover(Store& store, const Catalog& catalog, WorkerPool& workers,
                                  absl::Span<const int> shards, OnWorkers on_workers);

}  // namespace statehive

#endif  // STATEHIVE_SERVER_DISPATCH_RECOVERY_H_
