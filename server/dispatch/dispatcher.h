// The workers, and the routing of batches, jobs and messages to them and to other nodes.
// Thread-safe.
#ifndef STATEHIVE_SERVER_DISPATCH_DISPATCHER_H_
#define STATEHIVE_SERVER_DISPATCH_DISPATCHER_H_

#include <atomic>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "server/dispatch/routes.h"
#include "server/dispatch/waiting_room.h"
#include "server/dispatch/worker_thread.h"
#include "server/journal/countdown.h"

namespace statehive {

std::vector<int> AllShards(int shard_count);

class Dispatcher {
 public:
  Dispatcher(const HiveOptions& options, const Clock& clock, const Catalog& catalog,
             Journal& journal, MemoryLimit& memory, int shard_count);

  int shard_count() const { return setting_.shard_count; }
  int worker_count() const { return static_cast<int>(workers_.size()); }
  // Each worker has a run of consecutive shards.
  int WorkerOfShard(int shard) const { return worker_of_shard_[shard]; }
  WorkerThread& worker(int number) { return *workers_[number]; }

  // A single server's have every shard at its worker, and never change.
  std::shared_ptr<const Routes> routes() const;
  // What is under way keeps the routes that it had. What waits for a shard is tried again, for up
  // to `timeout`.
  void SetRoutes(std::shared_ptr<const Routes> routes, Micros timeout);
  // Routes that leave nothing to other nodes, for what one of them has forwarded.
  std::shared_ptr<const Routes> LocalRoutes(int64_t version) const;
  int64_t instance_count() const { return instance_count_; }
  uint64_t forwarded_commands() const { return forwarded_commands_; }
  // Ends all waiting for shards.
  void StopWaiting();

  // Calls the batch's `done` whatever happens, perhaps before it returns.
  void Submit(Batch& batch);
  // Whether the batch's size and id are such that it can ever be taken.
  static absl::Status Check(const Batch& batch);
  // Gives every command the same error, and calls `done`.
  static void Refuse(Batch& batch, const absl::Status& error);

  // Reads those shards side by side, wherever they are, and blocks until what it saw is durable.
  absl::StatusOr<std::vector<ScanResult>> Scan(absl::Span<const int> shards,
                                               const ScanRequest& request);
  // UNAVAILABLE unless this node serves the shard. `request` must last until `done` is called.
  void ScanHere(int shard, const ScanRequest& request, ScanDone done);
  void PostMessages(MessageBatch messages, const Routes& routes);

  // These block until what the jobs saw is durable. Jobs of different workers run side by side.
  absl::Status OnShards(absl::Span<const int> shards,
                        absl::FunctionRef<void(WorkerThread&, Shard&)> job);
  absl::Status OnEveryShard(absl::FunctionRef<void(WorkerThread&, Shard&)> job);
  absl::Status OnEveryWorker(absl::FunctionRef<void(WorkerThread&, int number)> job);

  // With the manual clock, messages waits here to be delivered in rounds.
  MessageBatch TakeHeldMail();
  bool holds_mail();
  // By place.
  std::vector<MessageBatch> Split(MessageBatch messages, const Routes& routes) const;

 private:
  absl::Status Admit(Batch& batch);
  void Release(const Batch& batch);
  size_t PlaceCount(const Routes& routes) const { return workers_.size() + routes.peers.size(); }
  // Groups the commands by place, and gives where each group ends, after a 0.
  absl::InlinedVector<uint32_t, 17> Sort(Batch& batch, const Routes& routes) const;
  void Post(const BatchShare& share, size_t place, const Routes& routes);
  void Finish(const BatchShare& share, const absl::Status& status);
  void Finish(Batch& batch);
  void Forward(MessageBatch messages);
  absl::Status RunJobs(int count, absl::FunctionRef<int(int)> worker_of,
                       absl::FunctionRef<void(WorkerThread&, int)> job);

  std::atomic<int64_t> instance_count_ = 0;
  const WorkerSetting setting_;
  std::vector<uint8_t> worker_of_shard_;
  std::atomic<size_t> queued_commands_ = 0;
  std::atomic<size_t> queued_bytes_ = 0;
  std::atomic<uint64_t> forwarded_commands_ = 0;
  std::atomic<Micros> shard_timeout_ = 0;
  WaitingRoom waiting_room_;
  mutable std::mutex mutex_;
  std::condition_variable routes_changed_;
  std::shared_ptr<const Routes> routes_;
  MessageBatch held_mail_;
  std::vector<std::unique_ptr<WorkerThread>> workers_;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_DISPATCH_DISPATCHER_H_
