#include "server/dispatch/manual_driver.h"

#include <utility>

#include "server/journal/countdown.h"

namespace statehive {
namespace {

// Otherwise the records of a million trees would all be in memory at once.
constexpr size_t kBytesWorthACommit = 256 << 10;

}  // namespace

ManualDriver::ManualDriver(Clock& clock, WorkerPool& workers, const RouteTable& routes,
                           Dispatcher& dispatcher, MessageRouter& messages)
    : workers_(workers),
      dispatcher_(dispatcher),
      lockstep_(clock, {routes.local().place_of_shard,
                        [this](Lockstep::Job job) { return RunOnWorlds(job); },
                        [&messages] { return messages.TakeHeld(); }}),
      thread_([this] { Run(); }) {}

void ManualDriver::Stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  has_work_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void ManualDriver::Enqueue(absl::AnyInvocable<void()> turn) {
  std::unique_lock lock(mutex_);
  if (stopping_) {
    lock.unlock();
    turn();
    return;
  }
  turns_.push_back(std::move(turn));
  has_work_.notify_one();
}

void ManualDriver::Run() {
  // This gathers the messages that recovery found, before anything can depend on them.
  workers_.OnEveryWorker([](WorkerThread&, int) {}).IgnoreError();
  for (;;) {
    std::unique_lock lock(mutex_);
    has_work_.wait(lock, [&] { return stopping_ || !turns_.empty(); });
    if (turns_.empty()) return;
    absl::AnyInvocable<void()> turn = std::move(turns_.front());
    turns_.pop_front();
    lock.unlock();
    turn();
  }
}

absl::Status ManualDriver::RunOnWorlds(Lockstep::Job job) {
  if (stopping_) return absl::UnavailableError("the server is stopping");
  return workers_.OnEveryWorker(
      [&](WorkerThread& worker, int number) { job(worker.world().scheduler(), number); });
}

void ManualDriver::Submit(Submission& batch) {
  Enqueue([this, &batch] {
    if (stopping_) return batch.Refuse(absl::UnavailableError("the server is stopping"));
    absl::AnyInvocable<void()> done = std::move(batch.done);
    Await([&](Journal::Done stepped) {
      batch.done = [stepped = std::move(stepped)]() mutable { stepped(absl::OkStatus()); };
      dispatcher_.Submit(batch);
    }).IgnoreError();
    lockstep_.FinishBatch(batch).IgnoreError();  // After an error, recovery delivers the messages.
    done();
  });
}

absl::StatusOr<Micros> ManualDriver::Advance(Micros duration,
                                             absl::FunctionRef<bool()> is_cancelled) {
  absl::StatusOr<Micros> reached;
  const auto advance = [&] {
    reached = lockstep_.Advance(duration, is_cancelled);
    if (!reached.ok()) return reached.status();
    return workers_.OnEveryWorker([](WorkerThread& worker, int) {
      Partition& partition = worker.world().partition();
      for (Shard& shard : partition.shards()) {
        partition.PublishAll(shard);
        if (partition.records().size() >= kBytesWorthACommit) worker.Commit();
      }
      worker.Commit(/*even_if_empty=*/true);  // The commit's time is how the clock is stored.
    });
  };
  const absl::Status status = Await([&](Journal::Done done) {
    Enqueue([&, done = std::move(done)]() mutable { done(advance()); });
  });
  return status.ok() ? reached : status;
}

}  // namespace statehive
