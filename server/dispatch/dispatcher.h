// Divides batches among the worker threads and the other nodes, and finishes each batch when all
// its shares have come back.
//
// Thread-safe.
#ifndef STATEHIVE_SERVER_DISPATCH_DISPATCHER_H_
#define STATEHIVE_SERVER_DISPATCH_DISPATCHER_H_

#include <atomic>
#include <memory>

#include "server/dispatch/admission.h"
#include "server/dispatch/submission.h"
#include "server/dispatch/waiting_room.h"
#include "server/dispatch/worker_pool.h"

namespace statehive {

class Dispatcher {
 public:
  Dispatcher(const WorldOptions& options, WorkerPool& workers, RouteTable& routes);

  // Calls the batch's `done` whatever happens, perhaps before it returns.
  void Submit(Submission& batch, Wake wake = Wake::kYes);
  // Retries a batch that finished with unsettled commands, if that is safe: they wait for their
  // shards, and `done` is called again. A command whose outcome is unknown is safe to retry only if
  // the batch has an id.
  void Resume(Submission& batch);
  // For a worker thread, once the share's results are durable or can no longer become so.
  void FinishShare(const BatchShare& share, const absl::Status& status);

  // Batches under way keep the routes that they had. Those that wait for a shard are tried again.
  void SetRoutes(std::shared_ptr<const Routes> routes, Micros shard_timeout);
  // Ends all waiting for shards.
  void StopWaiting();

  uint64_t forwarded_commands() const { return forwarded_commands_; }

 private:
  void Post(const BatchShare& share, size_t place, const Routes& routes, Wake wake);
  void Finish(Submission& batch);

  WorkerPool& workers_;
  RouteTable& routes_;
  const Micros dedup_window_;
  Admission admission_;
  WaitingRoom waiting_room_;
  std::atomic<uint64_t> forwarded_commands_ = 0;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_DISPATCH_DISPATCHER_H_
