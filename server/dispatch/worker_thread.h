// The thread that drives one world, which has some of the shards. Each round it takes the work that
// is waiting, steps it, and commits the records to the journal. An answer is sent only once the
// commits that it depends on are durable.
//
// While the thread sleeps, another may borrow its world to step a few commands.
//
// Not thread-safe, except where a method says so.
#ifndef STATEHIVE_SERVER_DISPATCH_WORKER_THREAD_H_
#define STATEHIVE_SERVER_DISPATCH_WORKER_THREAD_H_

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "engine/world/world.h"
#include "server/dispatch/checkpointer.h"
#include "server/journal/journal.h"

namespace statehive {

// What all the worker threads of a hive have in common.
struct WorkerContext : WorldContext {
  Journal& journal;
  CheckpointWriter& checkpoint_writer;
  bool takes_checkpoints = false;
  bool in_cluster = false;  // Then messages can be lost on their way, and are sent again.
  // Both are called once what they carry is durable, or can no longer become so.
  std::function<void(const BatchShare&, const absl::Status&)> finish_share;
  std::function<void(MessageBatch)> forward_messages;
};

class WorkerThread {
 public:
  using Job = absl::AnyInvocable<void(WorkerThread&)>;

  WorkerThread(const WorkerContext& context, int first_shard, int end_shard);
  ~WorkerThread() { Stop(); }

  void Start() {
    thread_ = std::thread([this] { Run(); });
  }
  // Finishes what is waiting. What is posted later gets UNAVAILABLE.
  void Stop();

  // These four are thread-safe. Jobs take turns with commands, one job a round.
  void Post(const BatchShare& share, Wake wake);
  void Post(Job job, Journal::Done done);
  void Post(MessageBatch messages);
  // Steps the commands that are waiting, unless the thread is awake and will. The caller must then
  // call Journal::WriteHere.
  void RunHere();

  // When the thread began its current work, by SteadyMicros; kNever while idle. Thread-safe.
  Micros busy_since() const { return busy_since_.load(std::memory_order_relaxed); }
  // Frees what its shards hold. Call it after Stop.
  void Clear();

  // The rest is for jobs, and for recovery before Start.
  World& world() { return world_; }
  Partition& partition() { return partition_; }
  void Commit(bool even_if_empty = false, Wake wake = Wake::kYes);
  // Commits, and gives the moment after every record so far.
  Journal::Moment CommitAndMark();
  Journal& journal() { return context_.journal; }
  // Begins to serve a shard that has been loaded.
  void Serve(int shard, int64_t since_version, SavedShard saved);
  // Stops serving a shard, and hands the writer a checkpoint of it.
  void GiveUp(Shard& shard);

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

  // Returns false once the thread is stopping.
  template <typename Add>
  bool Enqueue(Add add, Wake wake = Wake::kYes);
  void Nudge();
  void Run();
  // Waits until there is something to do or the time is `until`. Gives false when stopping.
  bool TakeArrivals(Micros until);
  // Gives the time, by SteadyMicros.
  Micros BeginRound();
  // When the scheduler next has work, by the server's clock.
  Micros NextWorkTime();
  void RunShares();
  void ReceiveMessages();
  // Gives whether more could be done at once.
  bool RunScheduler();
  void FinishWaitingCommands();
  void FindChangesOfDuplicate(absl::string_view id, Result& result);
  void RunJob();

  void TidyIfDue();
  void ResendIfDue();
  // Tells the records where in the log they will be.
  void FollowLog();

  const WorkerContext& context_;
  World world_;
  Partition& partition_ = world_.partition();
  CommandRunner& runner_ = world_.runner();
  Scheduler& scheduler_ = world_.scheduler();

  std::mutex mutex_;  // Guards `arrivals_` through `is_lent_`.
  std::condition_variable has_work_;
  Arrivals arrivals_;
  bool closed_ = false;
  bool waiting_ = false;
  bool nudged_ = false;
  Micros sleeps_until_ = 0;
  Ticket log_end_at_sleep_ = 0;
  bool is_lent_ = false;

  std::vector<BatchShare> shares_;
  std::deque<QueuedJob> jobs_;
  std::deque<Envelope> envelopes_;
  std::vector<Journal::Done> finished_jobs_;
  Ticket last_commit_ = 0;
  Checkpointer checkpointer_;
  Micros next_tidy_ = 0;
  Micros next_resend_ = 0;
  std::atomic<Micros> busy_since_ = kNever;
  std::thread thread_;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_DISPATCH_WORKER_THREAD_H_
