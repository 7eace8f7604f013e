#include "server/runtime/worker.h"

#include <algorithm>
#include <chrono>
#include <iterator>
#include <utility>

#include "absl/strings/str_cat.h"
#include "server/runtime/checkpoint.h"

namespace statehive {
namespace {

constexpr size_t kCommitBytes = 128 << 10;
constexpr size_t kLettersInASlice = 1000;
constexpr Micros kResendPeriod = kSecond / 2;
constexpr Micros kLongestWait = kResendPeriod;
constexpr Micros kTidyPeriod = 5 * kSecond;
constexpr Micros kLongestUncommitted = 20 * kMillisecond;
// This bounds the queue in work, whatever a command costs, so an overload ends when its cause does.
constexpr Micros kMaxQueueTime = kSecond;

absl::Status Overloaded() {
  return OverloadError(absl::StrCat("the server is overloaded: this waited past the limit of ",
                                    FormatDuration(kMaxQueueTime),
                                    ", and was not applied; try again shortly"));
}

absl::Status Stopped() {
  return absl::UnavailableError("the server is stopping, or reloading its store");
}

}  // namespace

Worker::Worker(const WorkerSetting& setting, int first_shard, int end_shard)
    : setting_(setting),
      partition_(setting.options, setting.clock, first_shard, end_shard, setting.shard_count,
                 setting.instance_count),
      runner_(partition_, setting.catalog, setting.options),
      scheduler_(partition_, setting.clock),
      checkpoint_positions_(setting.shard_count) {}

void Worker::Serve(int shard, int64_t tenure, Position checkpoint) {
  checkpoint_positions_[shard] = checkpoint;
  partition_.Serve(partition_.shard(shard), tenure);
}

void Worker::GiveUp(Shard& shard) {
  partition_.PublishAll(shard);
  StoreCheckpoint(shard, [](const absl::Status&) {});
  Discard(shard);
}

void Worker::Discard(Shard& shard) {
  runner_.requests().Forget(shard.number());
  partition_.Drop(shard);
}

void Worker::Stop() {
  {
    const std::lock_guard lock(mutex_);
    closed_ = true;
  }
  has_work_.notify_one();
  if (thread_.joinable()) thread_.join();
}

template <typename Add>
bool Worker::Enqueue(Add add) {
  std::unique_lock lock(mutex_);
  if (closed_) return false;
  add();
  const bool must_wake = std::exchange(waiting_, false);
  lock.unlock();
  if (must_wake) has_work_.notify_one();
  return true;
}

void Worker::Post(const BatchShare& share) {
  if (!Enqueue([&] { inbox_.shares.push_back(share); })) setting_.finish_share(share, Stopped());
}

void Worker::Post(Job job, Journal::Done done) {
  if (!Enqueue([&] { inbox_.jobs.push_back({std::move(job), std::move(done)}); })) done(Stopped());
}

// Mail that is dropped here is sent again after recovery.
void Worker::Post(Mail mail) {
  Enqueue([&] { inbox_.mail.Append(std::move(mail)); });
}

bool Worker::TakeInbox(Micros until) {
  std::unique_lock lock(mutex_);
  const Micros wait = std::min(until - setting_.clock.Now(), kLongestWait);
  if (wait > 0 && jobs_.empty() && letters_.empty()) {
    waiting_ = true;
    has_work_.wait_for(lock, std::chrono::microseconds(wait),
                       [&] { return closed_ || nudged_ || !inbox_.empty(); });
  }
  waiting_ = nudged_ = false;
  shares_.swap(inbox_.shares);
  std::ranges::move(inbox_.jobs, std::back_inserter(jobs_));
  inbox_.jobs.clear();
  Mail mail = std::exchange(inbox_.mail, {});
  const bool is_open = !closed_;
  lock.unlock();
  for (const Receipt& receipt : mail.receipts) partition_.outbox().Acknowledge(receipt);
  std::ranges::move(mail.letters, std::back_inserter(letters_));
  return is_open;
}

void Worker::Run() {
  Micros next_work = 0;
  for (bool is_open = true; is_open;) {
    is_open = TakeInbox(next_work);
    RunShares();
    DeliverLetters(kLettersInASlice);
    if (!jobs_.empty()) RunJob();
    // Answers should not wait behind a tick.
    if (!stepped_shares_.empty()) Commit();
    next_work = setting_.clock.manual() ? kNever : scheduler_.RunSlice();
    ResendIfDue();
    Commit();
    CheckpointIfDue();
    TidyIfDue();
  }
  while (!jobs_.empty()) RunJob();
  for (Shard& shard : partition_.shards()) partition_.PublishAll(shard);
  Commit();
}

void Worker::RunShares() {
  const bool manual = setting_.clock.manual();
  if (!manual) partition_.AdvanceNow(setting_.clock.Now());
  Micros slice_end = partition_.now() + Scheduler::kSlice;
  const auto take_turn = [&] {
    if (manual) return;
    partition_.AdvanceNow(setting_.clock.Now());
    if (partition_.now() < slice_end) return;
    scheduler_.RunSlice();
    slice_end = setting_.clock.Now() + Scheduler::kSlice;
  };
  Micros commit_by = SteadyMicros() + kLongestUncommitted;
  for (const BatchShare& share : shares_) {
    const Micros steady = SteadyMicros();
    if (steady - share.posted > kMaxQueueTime && !share.batch->queue_even_if_full) {
      setting_.finish_share(share, Overloaded());
      take_turn();
      continue;
    }
    if (steady >= commit_by) {
      // Under load a round is long, and neither answers nor scrapes should wait for its end.
      while (!jobs_.empty() && SteadyMicros() < steady + Scheduler::kSlice) RunJob();
      Commit();
      commit_by = steady + kLongestUncommitted;
    }
    runner_.Run(share, take_turn);
    stepped_shares_.push_back(share);
    if (partition_.journal().size() >= kCommitBytes) Commit();
    take_turn();
  }
  shares_.clear();
}

void Worker::DeliverLetters(size_t at_most) {
  for (; at_most > 0 && !letters_.empty(); --at_most, letters_.pop_front()) {
    partition_.Deliver(letters_.front());
  }
}

void Worker::Receive(const Mail& mail) {
  for (const Receipt& receipt : mail.receipts) partition_.outbox().Acknowledge(receipt);
  for (const Letter& letter : mail.letters) partition_.Deliver(letter);
}

void Worker::RunJob() {
  QueuedJob next = std::move(jobs_.front());
  jobs_.pop_front();
  next.job(*this);
  finished_jobs_.push_back(std::move(next.done));
}

void Worker::Commit(bool even_if_empty) {
  ByteWriter& records = partition_.journal();
  const bool appends = even_if_empty || records.size() > 0;
  Mail mail = partition_.outbox().TakeOutgoing();
  if (!appends && stepped_shares_.empty() && finished_jobs_.empty() && mail.empty()) return;
  Journal::Done done =
      [&setting = setting_, mail = std::move(mail), shares = std::exchange(stepped_shares_, {}),
       jobs = std::exchange(finished_jobs_, {})](const absl::Status& status) mutable {
        if (status.ok() && !mail.empty()) setting.forward_mail(std::move(mail));
        for (const BatchShare& share : shares) setting.finish_share(share, status);
        for (Journal::Done& job_done : jobs) job_done(status);
      };
  if (appends) {
    last_commit_ = setting_.journal.Append(partition_.now(), records.view(), std::move(done));
    records.Clear();
  } else {
    setting_.journal.WhenDurable(last_commit_, std::move(done));
  }
}

Position Worker::CommitAndLocate() {
  Commit();
  return setting_.journal.PositionAfter(last_commit_);
}

Part Worker::Checkpoint(Shard& shard) {
  Commit();  // It syncs while the checkpoint is made.
  Part checkpoint = MakeCheckpoint(partition_, runner_, shard);
  SetCheckpointPosition(checkpoint, CommitAndLocate());
  return checkpoint;
}

void Worker::StoreCheckpoint(Shard& shard, Journal::Done done) {
  Part checkpoint = Checkpoint(shard);
  const Position position = ByteReader(checkpoint.bytes).Word();
  checkpoint_positions_[shard.number()] = position;
  setting_.journal.PutCheckpoint(shard.number(), position, std::move(checkpoint), std::move(done));
}

// One shard at a time, so that neither this thread nor the journal's is held up for long.
void Worker::CheckpointIfDue() {
  const Position target = setting_.journal.checkpoint_target();
  if (target == 0 || checkpoint_under_way_) return;
  for (Shard& shard : partition_.shards()) {
    if (!shard.served || checkpoint_positions_[shard.number()] >= target) continue;
    checkpoint_under_way_ = true;
    StoreCheckpoint(shard, [this](const absl::Status&) {
      checkpoint_under_way_ = !setting_.journal.status().ok();
      Enqueue([&] { nudged_ = true; });
    });
    return;
  }
}

void Worker::ResendIfDue() {
  if (!setting_.options.make_cluster || partition_.now() < next_resend_) return;
  next_resend_ = partition_.now() + kResendPeriod;
  partition_.outbox().ResendStalled([&](int shard) { return partition_.shard(shard).served; });
}

void Worker::TidyIfDue() {
  const Micros steady = SteadyMicros();
  if (steady < next_tidy_) return;
  next_tidy_ = steady + kTidyPeriod;
  runner_.requests().Expire(partition_.now());
  runner_.batches().Expire(partition_.now());
  partition_.Tidy(setting_.catalog);
}

}  // namespace statehive
