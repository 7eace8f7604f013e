// The running state of one store: its definitions, worker threads and journal, from a recovery
// until it is stopped or a write fails. After that it answers UNAVAILABLE, and the Supervisor makes
// another.
//
// Thread-safe.
#ifndef STATEHIVE_SERVER_HIVE_HIVE_H_
#define STATEHIVE_SERVER_HIVE_HIVE_H_

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "server/dispatch/dispatcher.h"
#include "server/dispatch/manual_driver.h"
#include "server/dispatch/message_router.h"
#include "server/dispatch/scanner.h"
#include "server/hive/cluster.h"
#include "server/hive/definitions.h"
#include "server/hive/keeper.h"
#include "server/hive/memory_watch.h"
#include "server/hive/server_clock.h"
#include "server/hive/timekeeper.h"
#include "server/journal/feed.h"
#include "server/journal/store_header.h"

namespace statehive {

class Hive final : private ShardHost {
 public:
  // `store` and `options` outlive the hive. `on_failure` is called on the journal's thread.
  static absl::StatusOr<std::shared_ptr<Hive>> Open(
      Store& store, const HiveOptions& options,
      std::function<void(const absl::Status&)> on_failure);
  Hive(Store& store, const HiveOptions& options, const StoreHeader& header,
       std::function<void(const absl::Status&)> on_failure);
  ~Hive() override { Stop(); }

  // Answers all that is waiting, and ends the threads. Call it from one thread at a time.
  void Stop();
  // Frees the instances after Stop, since calls under way may keep the hive alive for a long time.
  void Clear();

  // After Wake::kNo, call RunHere soon.
  void Submit(Submission& batch, Wake wake = Wake::kYes) {
    driver_.has_value() ? driver_->Submit(batch) : dispatcher_.Submit(batch, wake);
  }
  // Steps and commits the waiting commands on this thread, where no other is already at it.
  void RunHere() {
    for (const auto& worker : workers_) worker->RunHere();
    journal_.WriteHere();
  }
  // As Dispatcher::Resume.
  void Resume(Submission& batch) { dispatcher_.Resume(batch); }
  // Submits the batch and waits for it.
  void Apply(Submission& batch);
  // FAILED_PRECONDITION on the real clock.
  absl::StatusOr<Micros> AdvanceClock(Micros duration, absl::FunctionRef<bool()> is_cancelled);
  // Lets timers that are held after a long gap go on. FAILED_PRECONDITION when none are.
  absl::Status AcceptWallClock();

  // Call it a few times a second, from one thread: it follows the wall clock and the memory in use.
  void Review();
  // Has the worker threads take up WorldOptions::fences, if those have changed.
  void FollowFences();
  // UNAVAILABLE while a worker thread is stuck.
  absl::Status CheckWorkers();

  // Not OK once the hive has failed or stopped.
  absl::Status status() const override { return journal_.status(); }
  const HiveOptions& options() const override { return options_; }
  const StoreHeader& header() const { return header_; }
  const Clock& clock() const { return clock_; }
  const Catalog& catalog() const { return catalog_; }
  // For reading records, which another node may have written. In a cluster it may ask the database.
  DefinitionCache NewDefinitionCache() const override;
  const MemoryLimit& memory() const { return memory_; }
  const Timekeeper& timekeeper() const { return timekeeper_; }
  const Cluster& cluster() const { return *cluster_; }
  bool in_cluster() const { return context_.in_cluster; }
  const RouteTable& routes() const { return routes_; }
  uint64_t forwarded_commands() const { return dispatcher_.forwarded_commands(); }

  Definitions& definitions() { return definitions_; }
  // What queries and other nodes' requests are built on.
  Scanner& scanner() { return scanner_; }
  MessageRouter& messages() { return messages_; }
  WorkerPool& workers() { return workers_; }
  Journal& journal() { return journal_; }
  Feed& feed() { return feed_; }
  Keeper* keeper() { return keeper_.get(); }  // May be null.

 private:
  const Routes& local_routes() const override { return routes_.local(); }
  int64_t instance_count() const override { return instance_count_; }
  uint64_t resident_bytes() const override { return memory_.resident(); }
  Catalog& shared_catalog() override { return catalog_; }
  void Fail(const absl::Status& failure) override { journal_.Fail(failure); }
  absl::Status TakeShards(absl::Span<const int> shards, int64_t since_version) override;
  absl::Status GiveUpShards(absl::Span<const int> shards) override;
  void SetRoutes(std::shared_ptr<const Routes> routes, Micros shard_timeout) override {
    dispatcher_.SetRoutes(std::move(routes), shard_timeout);
  }

  // Loads every shard.
  absl::Status OpenAlone();
  // Loads none: the cluster gives them later.
  absl::Status OpenInCluster();
  void StartThreads();

  Store& store_;
  const HiveOptions& options_;
  const StoreHeader header_;
  ServerClock clock_;
  SharedCatalog catalog_;
  Journal journal_;
  CheckpointWriter checkpoint_writer_{journal_};
  Timekeeper timekeeper_;
  MemoryLimit memory_;
  MemoryWatch memory_watch_;
  Feed feed_;
  std::atomic<int64_t> instance_count_ = 0;
  std::mutex fences_mutex_;                             // Guards `fences_`.
  std::shared_ptr<Fences> fences_ = options_.fences();  // The workers have these, or newer ones.
  const WorkerContext context_;
  RouteTable routes_;
  WorkerPool workers_;
  Dispatcher dispatcher_;
  MessageRouter messages_;
  Scanner scanner_;
  const std::unique_ptr<Cluster> cluster_;
  Definitions definitions_;
  std::optional<ManualDriver> driver_;
  std::unique_ptr<Keeper> keeper_;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_HIVE_HIVE_H_
