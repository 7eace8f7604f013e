// A server's worker threads, and the ways to run a job on them.
//
// Thread-safe.
#ifndef STATEHIVE_SERVER_DISPATCH_WORKER_POOL_H_
#define STATEHIVE_SERVER_DISPATCH_WORKER_POOL_H_

#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "server/dispatch/routes.h"
#include "server/dispatch/worker_thread.h"

namespace statehive {

class WorkerPool {
 public:
  using Job = absl::FunctionRef<void(WorkerThread&, int number)>;
  using ShardJob = absl::FunctionRef<void(WorkerThread&, Shard&)>;

  WorkerPool(const WorkerContext& context, const RouteTable& routes);

  int size() const { return static_cast<int>(workers_.size()); }
  WorkerThread& operator[](size_t number) { return *workers_[number]; }
  int shard_count() const { return routes_.shard_count(); }
  int WorkerOfShard(int shard) const { return routes_.WorkerOfShard(shard); }
  auto begin() { return workers_.begin(); }
  auto end() { return workers_.end(); }

  // These block until what the jobs saw is durable. Jobs of different threads run side by side.
  absl::Status OnShards(absl::Span<const int> shards, ShardJob job);
  absl::Status OnEveryShard(ShardJob job) { return OnShards(AllShards(shard_count()), job); }
  absl::Status OnEveryWorker(Job job);
  // Like OnEveryWorker, but before the worker threads have started. It uses temporary threads.
  void OnEveryStoppedWorker(Job job);

 private:
  absl::Status RunJobs(int count, absl::FunctionRef<int(int)> worker_of, Job job);

  const RouteTable& routes_;
  std::vector<std::unique_ptr<WorkerThread>> workers_;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_DISPATCH_WORKER_POOL_H_
