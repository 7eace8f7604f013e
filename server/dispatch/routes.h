// Says which worker thread or node serves each shard. Routes are immutable once shared.
#ifndef STATEHIVE_SERVER_DISPATCH_ROUTES_H_
#define STATEHIVE_SERVER_DISPATCH_ROUTES_H_

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "engine/world/batch.h"
#include "engine/world/scan.h"
#include "server/journal/journal.h"

namespace statehive {

using ScanDone = absl::AnyInvocable<void(absl::StatusOr<ScanResult>)>;

// The link to another node. No call blocks, and the node takes calls in the order that they are
// made. Thread-safe.
class Peer {
 public:
  virtual ~Peer() = default;
  // Fills in the share's results. After an error, its commands may or may not have been applied.
  virtual void Run(const BatchShare& share, Journal::Done done) = 0;
  virtual void Scan(int shard, const ScanRequest& request, ScanDone done) = 0;
  virtual void Post(const MessageBatch& messages) = 0;  // The messages may be lost.
};

struct Routes {
  size_t place_count() const { return worker_count + peers.size(); }
  bool is_local(size_t place) const { return place < worker_count; }
  // For a place that is not local. Null if no node serves its shards.
  Peer* peer(size_t place) const { return peers[place - worker_count].get(); }

  int64_t version = 0;
  size_t worker_count = 0;
  // A place below `worker_count` is a worker thread. Higher ones are `peers`, in order.
  std::vector<uint16_t> place_of_shard;
  std::vector<std::shared_ptr<Peer>> peers;
};

std::vector<int> AllShards(int shard_count);

// The routes that are in force. A single server's never change. Thread-safe.
class RouteTable {
 public:
  // At first every shard is local. Each worker thread has a run of consecutive shards.
  RouteTable(int shard_count, int threads);

  // Routes that leave nothing to other nodes.
  const Routes& local() const { return local_; }
  int shard_count() const { return static_cast<int>(local_.place_of_shard.size()); }
  int WorkerOfShard(int shard) const { return local_.place_of_shard[shard]; }

  std::shared_ptr<const Routes> Get() const;
  // How long a call may wait for a shard that no node serves.
  Micros shard_timeout() const { return shard_timeout_; }
  void Set(std::shared_ptr<const Routes> routes, Micros shard_timeout);
  // Returns once the routes are other than `tried`, or calls may no longer wait.
  void WaitForChange(const std::shared_ptr<const Routes>& tried);

 private:
  Routes local_;
  std::atomic<Micros> shard_timeout_ = 0;
  mutable std::mutex mutex_;  // Guards `routes_`.
  std::condition_variable changed_;
  std::shared_ptr<const Routes> routes_;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_DISPATCH_ROUTES_H_
