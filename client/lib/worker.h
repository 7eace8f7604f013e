// Runs the remote tasks of one name: takes those that the server hands it, renews each lease
// while the handler runs, and completes it.
//
//   absl::Status status = RunWorker(client.WithCancellation(stop), {.task = "Charge"},
//                                   [](const Job& job) { return Charge(job.task.input()); });
//
// A task is completed once. If its worker dies or is cut off, the lease runs out and the handler
// runs again, here or elsewhere, so what it does outside statehive should be safe to repeat.

#ifndef STATEHIVE_CLIENT_LIB_WORKER_H_
#define STATEHIVE_CLIENT_LIB_WORKER_H_

#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "client/lib/cancellation.h"
#include "client/lib/client.h"
#include "statehive/v1/statehive.pb.h"

namespace statehive::client {

// A claimed task.
struct Job {
  std::string instance_id;
  v1::Task task;
  // Cancelled when the result is no longer wanted: the instance moved on or was deleted, the lease
  // was lost, or the worker is stopping. The handler should then return soon.
  Cancellation cancellation;
};

// Returns the task's output. An error fails the task, with the output {"error": MESSAGE}.
using TaskHandler = std::function<absl::StatusOr<google::protobuf::Struct>(const Job&)>;

// Marks a handler's error as final, so that the task's `retry` does not apply.
absl::Status NoRetry(absl::Status error);

struct WorkerOptions {
  // The name of the tasks to do. Required.
  std::string task;
  // If set, only for instances of this definition, or with ids that begin like this.
  std::string definition;
  std::string id_prefix;
  // Shown in Task.claimed_by, and unique among workers. Random if empty.
  std::string name;
  // How long a dead worker's task stays stuck. Leases are renewed after each third of this time.
  absl::Duration lease = absl::Seconds(30);
  // How many handlers run at once, each on its own thread; 1 to 10,000.
  int concurrency = 1;
  // If set, called when a completion fails, unless the task is gone or another worker has
  // it. The completion is tried again, but a handler that has returned is not run again.
  std::function<void(const Job&, const absl::Status&)> on_error;
};

// Blocks until the client's Cancellation is cancelled and the handlers have returned, and then
// returns OK. It waits out server outages of any length.
absl::Status RunWorker(const Client& client, WorkerOptions options, const TaskHandler& handler);

}  // namespace statehive::client

#endif  // STATEHIVE_CLIENT_LIB_WORKER_H_
