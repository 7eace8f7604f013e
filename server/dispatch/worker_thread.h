// The thread that owns some shards. It takes all that is waiting, steps it, and hands the journal
// one commit; each answer waits in the journal for the commits that it saw.
#ifndef STATEHIVE_SERVER_DISPATCH_WORKER_THREAD_H_
#define STATEHIVE_SERVER_DISPATCH_WORKER_THREAD_H_

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "engine/instances/partition.h"
#include "engine/world/command_runner.h"
#include "engine/world/scheduler.h"
#include "server/journal/journal.h"

namespace statehive {

// What all the workers of a hive have in common.
struct WorkerSetting : PartitionSetting {
  const Catalog& catalog;
  Journal& journal;
  // Both are called once what they carry is durable, or can no longer become so.
  std::function<void(const BatchShare&, const absl::Status&)> finish_share;
  std::function<void(MessageBatch)> forward_mail;
};

class WorkerThread {
 public:
  using Job = absl::AnyInvocable<void(WorkerThread&)>;

  WorkerThread(const WorkerSetting& setting, int first_shard, int end_shard);
  ~WorkerThread() { Stop(); }

  void Start() {
    thread_ = std::thread([this] { Run(); });
  }
  // Finishes what is waiting. What is posted later gets UNAVAILABLE.
  void Stop();

  // These three are thread-safe. Jobs take turns with commands, one job a round.
  void Post(const BatchShare& share);
  void Post(Job job, Journal::Done done);
  void Post(MessageBatch messages);

  // By SteadyMicros, when it last began something; kNever while it waits for work. Thread-safe.
  Micros busy_since() const { return busy_since_.load(std::memory_order_relaxed); }
  // Frees what its shards hold. Call it after Stop.
  void Clear();

  // The rest is for jobs, and for recovery before Start.
  Partition& partition() { return partition_; }
  CommandRunner& runner() { return runner_; }
  Inbox& inbox() { return inbox_; }
  Scheduler& scheduler() { return scheduler_; }
  void Receive(const MessageBatch& messages);
  void Commit(bool even_if_empty = false);
  // Commits, and gives a position that is after every record so far, and before every later one.
  Position CommitAndLocate();
  Blob Checkpoint(Shard& shard);
  // Begins to serve a shard that has been loaded, from a checkpoint at that position.
  void Serve(int shard, int64_t since_version, Position checkpoint);
  // Stops serving a shard, and hands the journal a checkpoint of it.
  void GiveUp(Shard& shard);
  // Empties a shard, which may be half loaded, and stores nothing.
  void Discard(Shard& shard);

 private:
  struct QueuedJob {
    Job job;
    Journal::Done done;
  };
  struct Arrivals {
    bool empty() const { return shares.empty() && jobs.empty() && messages.empty(); }

    std::vector<BatchShare> shares;
    std::deque<QueuedJob> jobs;
    MessageBatch messages;
  };

  // Gives false once the worker is stopping.
  template <typename Add>
  bool Enqueue(Add add);
  void Run();
  // Waits until there is something to do or the time is `until`. Gives false when stopping.
  bool TakeArrivals(Micros until);
  void RunShares();
  void ReceiveMessages();
  // Gives whether more could be done at once.
  bool RunScheduler();
  void FinishWaitingCommands();
  void FindChangesOfDuplicate(absl::string_view id, Result& result);
  void RunJob();
  void CheckpointIfDue();
  void TidyIfDue();
  void ResendIfDue();
  void StoreCheckpoint(Shard& shard, Journal::Done done);

  const WorkerSetting& setting_;
  Partition partition_;
  Inbox inbox_;
  CommandRunner runner_;
  Scheduler scheduler_;

  std::mutex mutex_;
  std::condition_variable has_work_;
  Arrivals arrivals_;
  bool closed_ = false;
  bool waiting_ = false;
  bool nudged_ = false;

  std::vector<BatchShare> shares_;
  std::deque<QueuedJob> jobs_;
  std::deque<Envelope> envelopes_;
  std::vector<Journal::Done> finished_jobs_;
  Ticket last_commit_ = 0;
  std::vector<Position> checkpoint_positions_;  // By shard.
  std::atomic<bool> checkpoint_under_way_ = false;
  Micros next_tidy_ = 0;
  Micros next_resend_ = 0;
  std::atomic<Micros> busy_since_ = kNever;
  std::thread thread_;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_DISPATCH_WORKER_THREAD_H_
