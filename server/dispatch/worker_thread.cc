#include "server/dispatch/worker_thread.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <iterator>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/world/checkpoint.h"
#include "os/clocks.h"
#include "server/journal/change_finder.h"

namespace statehive {
namespace {

constexpr size_t kCommitBytes = 128 << 10;
// With more than this unwritten, the definitions that write most wait for the store.
constexpr uint64_t kStoreIsBehindBytes = 4 << 20;
constexpr Micros kResendPeriod = kSecond / 2;
constexpr Micros kLongestWait = kResendPeriod;
constexpr Micros kUpkeepPeriod = 5 * kSecond;
constexpr Micros kLongestUncommitted = 20 * kMillisecond;
// The thread is woken when the log has grown this much, so that its checkpoints keep up.
constexpr uint64_t kLogBytesBetweenRounds = 1 << 20;

absl::Status Stopped() {
  return absl::UnavailableError("the server is stopping, or reloading its store");
}

}  // namespace

WorkerThread::WorkerThread(const WorkerContext& context, int first_shard, int end_shard)
    : context_(context),
      world_(
          context, first_shard, end_shard,
          {[&journal = context.journal] { return journal.next_position(); },
           [this](absl::string_view id, Result& result) { FindChangesOfDuplicate(id, result); }}),
      checkpointer_(world_, context.journal, context.checkpoint_writer,
                    {[this] { return CommitAndMark(); }, [this] { Nudge(); }}) {}

void WorkerThread::Serve(int shard, int64_t since_version, SavedShard saved) {
  checkpointer_.Adopt(shard, std::move(saved));
  world_.Serve(partition_.shard(shard), since_version);
}

void WorkerThread::GiveUp(Shard& shard) {
  partition_.PublishAll(shard);
  checkpointer_.Complete(shard);
  world_.Discard(shard);
}

void WorkerThread::Clear() {
  for (Shard& shard : partition_.shards()) world_.Discard(shard);
  runner_.batches().Clear();
  envelopes_.clear();
}

void WorkerThread::Stop() {
  {
    const std::lock_guard lock(mutex_);
    closed_ = true;
  }
  has_work_.notify_one();
  if (thread_.joinable()) thread_.join();
}

template <typename Add>
bool WorkerThread::Enqueue(Add add, Wake wake) {
  std::unique_lock lock(mutex_);
  if (closed_) return false;
  add();
  const bool must_wake = wake == Wake::kYes && std::exchange(waiting_, false);
  lock.unlock();
  if (must_wake) has_work_.notify_one();
  return true;
}

void WorkerThread::Nudge() {
  Enqueue([&] { nudged_ = true; });
}

void WorkerThread::Post(const BatchShare& share, Wake wake) {
  if (!Enqueue([&] { arrivals_.shares.push_back(share); }, wake))
    context_.finish_share(share, Stopped());
}

void WorkerThread::Post(Job job, Journal::Done done) {
  if (!Enqueue([&] { arrivals_.jobs.push_back({std::move(job), std::move(done)}); }))
    done(Stopped());
}

// Messages that are dropped here are sent again after recovery.
void WorkerThread::Post(MessageBatch messages) {
  Enqueue([&] { arrivals_.messages.Append(std::move(messages)); });
}

bool WorkerThread::TakeArrivals(Micros until) {
  std::unique_lock lock(mutex_);
  const Micros now = context_.clock.Now();
  const Micros wait = std::min(until - now, kLongestWait);
  if (wait > 0 && jobs_.empty() && envelopes_.empty()) {
    waiting_ = true;
    sleeps_until_ = now + wait;
    log_end_at_sleep_ = context_.journal.appended();
    busy_since_.store(kNever, std::memory_order_relaxed);
    has_work_.wait_for(lock, std::chrono::microseconds(wait),
                       [&] { return closed_ || nudged_ || !waiting_ || !arrivals_.empty(); });
    waiting_ = false;
    has_work_.wait(lock, [&] { return !is_lent_; });
  }
  nudged_ = false;
  shares_.swap(arrivals_.shares);
  std::ranges::move(arrivals_.jobs, std::back_inserter(jobs_));
  arrivals_.jobs.clear();
  MessageBatch messages = std::exchange(arrivals_.messages, {});
  const bool is_open = !closed_;
  lock.unlock();
  for (const Ack& ack : messages.acks) {
    partition_.outbox().Acknowledge(ack);
    if (context_.in_cluster) partition_.outbox().NoteAcknowledgement(ack);
  }
  std::ranges::move(messages.envelopes, std::back_inserter(envelopes_));
  return is_open;
}

Micros WorkerThread::BeginRound() {
  const Micros began = SteadyMicros();
  busy_since_.store(began, std::memory_order_relaxed);
  partition_.CatchUpWithClock();
  FollowLog();
  return began;
}

Micros WorkerThread::NextWorkTime() {
  if (context_.clock.manual()) return kNever;
  if (partition_.accounts().any_ready()) return 0;
  return partition_.accounts().any_waiting_for_store() ? partition_.now() + Scheduler::kSlice
                                                       : scheduler_.NextTickTime();
}

void WorkerThread::RunHere() {
  std::unique_lock lock(mutex_);
  if (!waiting_ || closed_ || is_lent_ || arrivals_.shares.empty()) return;
  is_lent_ = true;
  shares_.swap(arrivals_.shares);
  lock.unlock();
  BeginRound();
  RunShares();
  Commit(/*even_if_empty=*/false, Wake::kNo);
  const Micros next_work = NextWorkTime();
  busy_since_.store(kNever, std::memory_order_relaxed);
  lock.lock();
  is_lent_ = false;
  if (closed_ || !arrivals_.empty() || next_work < sleeps_until_ ||
      last_commit_ > log_end_at_sleep_ + kLogBytesBetweenRounds)
    waiting_ = false;
  if (!waiting_) has_work_.notify_one();
}

void WorkerThread::Run() {
  Micros next_work = 0;
  for (bool is_open = true; is_open;) {
    is_open = TakeArrivals(next_work);
    const Micros began = BeginRound();
    RunShares();
    ReceiveMessages();
    if (!jobs_.empty()) RunJob();
    // Answers should not wait behind a tick.
    if (runner_.any_finished()) Commit();
    bool has_more = !context_.clock.manual() && RunScheduler();
    ResendIfDue();
    Commit();
    // Checkpoints get a share of a long round, so that they keep up under load.
    if (context_.takes_checkpoints && is_open &&
        checkpointer_.Continue((SteadyMicros() - began) / 4))
      has_more = true;
    TidyIfDue();
    next_work = has_more ? 0 : NextWorkTime();
  }
  while (!jobs_.empty()) RunJob();
  FinishWaitingCommands();
  world_.PublishAll();
  Commit();
  busy_since_ = kNever;
}

bool WorkerThread::RunScheduler() {
  partition_.accounts().SetStoreIsBehind(context_.journal.unwritten_bytes() > kStoreIsBehindBytes);
  partition_.accounts().SetHasUnsortedWork(!shares_.empty() || !envelopes_.empty());
  return scheduler_.RunSlice();
}

void WorkerThread::FinishWaitingCommands() {
  partition_.accounts().SetStoreIsBehind(false);
  for (const Micros end = SteadyMicros() + kMaxQueueTime;
       runner_.any_waiting() && SteadyMicros() < end;) {
    scheduler_.RunSlice();
    Commit();
  }
  runner_.RefuseWaiting(Stopped());
}

void WorkerThread::RunShares() {
  if (shares_.empty()) return;
  Accounts& accounts = partition_.accounts();
  accounts.StartClock();
  Micros slice_end = accounts.last_look() + Scheduler::kSlice;
  Micros commit_by = accounts.last_look() + kLongestUncommitted;
  const auto let_others_run = [&] {
    if (partition_.records().size() >= kCommitBytes) Commit();
    accounts.StartClock();
    if (accounts.last_look() < slice_end) return;
    busy_since_.store(accounts.last_look(), std::memory_order_relaxed);
    if (accounts.last_look() >= commit_by) {
      // Under load a round is long, so run jobs and commit now: answers and metrics should not
      // wait.
      const Micros jobs_end = accounts.last_look() + Scheduler::kSlice;
      while (!jobs_.empty() && SteadyMicros() < jobs_end) RunJob();
      Commit();
      commit_by = jobs_end + kLongestUncommitted;
    }
    if (!context_.clock.manual()) RunScheduler();
    accounts.StartClock();
    slice_end = accounts.last_look() + Scheduler::kSlice;
  };
  for (const BatchShare& share : shares_) {
    if (accounts.last_look() - share.posted > kMaxQueueTime && !share.batch->queue_even_if_full) {
      context_.finish_share(share, WaitedTooLong());
      let_others_run();
      continue;
    }
    const auto run = std::make_shared<ShareRun>(share);
    for (bool has_all = false; !has_all; let_others_run()) has_all = runner_.TakeSome(run);
  }
  shares_.clear();
}

void WorkerThread::FindChangesOfDuplicate(absl::string_view id, Result& result) {
  if (FindChanges(context_.journal, context_.catalog, id, result)) return;
  if (result.details->changes_from < context_.journal.trimmed()) return;
  // The retry has come so soon that its first try is not yet written.
  Commit();
  context_.journal.WaitUntilWritten(last_commit_);
  FindChanges(context_.journal, context_.catalog, id, result);
}

void WorkerThread::ReceiveMessages() {
  if (envelopes_.empty()) return;
  partition_.accounts().StartClock();
  for (bool goes_on = true; goes_on && !envelopes_.empty(); envelopes_.pop_front()) {
    goes_on = partition_.GoOn(world_.inbox().Receive(envelopes_.front()));
  }
}

void WorkerThread::RunJob() {
  QueuedJob next = std::move(jobs_.front());
  jobs_.pop_front();
  busy_since_.store(SteadyMicros(), std::memory_order_relaxed);
  next.job(*this);
  finished_jobs_.push_back(std::move(next.done));
}

void WorkerThread::Commit(bool even_if_empty, Wake wake) {
  ByteWriter& records = partition_.records();
  const bool appends = even_if_empty || records.size() > 0;
  MessageBatch messages = partition_.outbox().TakeOutgoing();
  if (!appends && !runner_.any_finished() && finished_jobs_.empty() && messages.empty()) return;
  Journal::Done done =
      [&context = context_, messages = std::move(messages), shares = runner_.TakeFinished(),
       jobs = std::exchange(finished_jobs_, {})](const absl::Status& status) mutable {
        if (status.ok() && !messages.empty()) context.forward_messages(std::move(messages));
        for (const BatchShare& share : shares) context.finish_share(share, status);
        for (Journal::Done& job_done : jobs) job_done(status);
      };
  if (appends) {
    partition_.outbox().WriteAcknowledgements(records);
    RecordWriter& writer = partition_.record_writer();
    if (writer.has_written_edits()) context_.journal.retention().NoteEdits();
    last_commit_ = context_.journal.Append(partition_.now(), records.view(), std::move(done), wake);
    writer.NoteCommitted(last_commit_ - records.size());
    FollowLog();
  } else {
    context_.journal.WhenDurable(last_commit_, std::move(done), wake);
  }
}

void WorkerThread::FollowLog() {
  if (partition_.records().size() > 0) return;
  const Ticket end = context_.journal.appended();
  partition_.record_writer().SetLog(end, context_.journal.retention().OldestBase(end));
}

Journal::Moment WorkerThread::CommitAndMark() {
  Commit();
  return context_.journal.MomentAfter(last_commit_);
}

void WorkerThread::ResendIfDue() {
  if (!context_.in_cluster || partition_.now() < next_resend_) return;
  next_resend_ = partition_.now() + kResendPeriod;
  partition_.outbox().ResendStalled([&](int shard) { return partition_.shard(shard).served; });
}

void WorkerThread::TidyIfDue() {
  const Micros steady = SteadyMicros();
  if (steady < next_tidy_) return;
  next_tidy_ = steady + kUpkeepPeriod;
  world_.Tidy();
}

}  // namespace statehive
