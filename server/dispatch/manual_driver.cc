#include "server/dispatch/manual_driver.h"

#include <algorithm>
#include <tuple>
#include <utility>
#include <vector>

namespace statehive {
namespace {

// Instances that answer each other for ever get this many rounds a command, and as many a tick.
constexpr int kMaxMailRounds = 100;
// Rows keep a time in a double in places, which is exact up to the year 2255.
constexpr Micros kLatestTime = (Micros{1} << 53) - 1;

}  // namespace

ManualDriver::ManualDriver(Dispatcher& dispatcher, Clock& clock)
    : dispatcher_(dispatcher), clock_(clock), thread_([this] { Run(); }) {}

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
  // This gathers the envelopes that recovery found, before anything can depend on them.
  dispatcher_.OnEveryWorker([](WorkerThread&, int) {}).IgnoreError();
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

void ManualDriver::Submit(Batch& batch) {
  Enqueue([this, &batch] {
    if (stopping_)
      return Dispatcher::Refuse(batch, absl::UnavailableError("the server is stopping"));
    absl::AnyInvocable<void()> done = std::move(batch.done);
    Await([&](Journal::Done stepped) {
      batch.done = [stepped = std::move(stepped)]() mutable { stepped(absl::OkStatus()); };
      dispatcher_.Submit(batch);
    }).IgnoreError();
    // A read changes nothing, not even how far the messages has got.
    const bool only_reads = std::ranges::all_of(
        batch.commands, [](const Command& command) { return command.kind == Command::Kind::kGet; });
    if (!only_reads)
      DeliverMessages().IgnoreError();  // What is not delivered now is after recovery.
    done();
  });
}

absl::Status ManualDriver::DeliverMessages() {
  for (int round = 0; round < kMaxMailRounds; ++round) {
    MessageBatch messages = dispatcher_.TakeHeldMail();
    if (messages.empty()) break;
    std::ranges::sort(messages.envelopes, {}, [](const Envelope& envelope) {
      return std::tie(envelope.shards, envelope.number);
    });
    std::vector<MessageBatch> parts = dispatcher_.Split(std::move(messages), *dispatcher_.routes());
    absl::Status delivered = dispatcher_.OnEveryWorker(
        [&](WorkerThread& worker, int number) { worker.Receive(parts[number]); });
    if (!delivered.ok()) return delivered;
  }
  return absl::OkStatus();
}

// MessageBatch is delivered at ticks, so the workers may run apart only as far as the next with any
// work.
absl::StatusOr<Micros> ManualDriver::NextStop(Micros target) {
  std::atomic<bool> any_senders = false;
  std::vector<Micros> next_work(dispatcher_.worker_count());
  absl::Status asked = dispatcher_.OnEveryWorker([&](WorkerThread& worker, int number) {
    next_work[number] = worker.scheduler().NextWork();
    if (worker.partition().has_senders()) any_senders = true;
  });
  if (!asked.ok()) return asked;
  if (!any_senders && !dispatcher_.holds_mail()) return target;
  const Micros next = dispatcher_.holds_mail() ? clock_.Now() + 1 : std::ranges::min(next_work);
  return next >= target ? target : std::min(target, clock_.TimeOfTick(clock_.FirstTickFrom(next)));
}

absl::Status ManualDriver::MoveTo(Micros& target, absl::FunctionRef<bool()> is_cancelled) {
  std::vector<Micros> reached(dispatcher_.worker_count());
  for (std::atomic<bool> all_there = false; !all_there.exchange(true);) {
    absl::Status moved = dispatcher_.OnEveryWorker([&](WorkerThread& worker, int number) {
      if (worker.scheduler().RunSlice(target)) all_there = false;
      reached[number] = worker.partition().now();
    });
    if (!moved.ok()) return moved;
    if (stopping_) return absl::UnavailableError("the server is stopping");
    if (is_cancelled()) target = std::ranges::max(reached);
  }
  clock_.SetManualTime(target);
  return DeliverMessages();
}

absl::StatusOr<Micros> ManualDriver::Advance(Micros duration,
                                             absl::FunctionRef<bool()> is_cancelled) {
  Micros reached = 0;
  const auto advance = [&]() -> absl::Status {
    if (stopping_) return absl::UnavailableError("the server is stopping");
    const Micros target = clock_.Now() + duration;
    if (target > kLatestTime) return absl::OutOfRangeError("the clock cannot pass the year 2255");
    do {
      absl::StatusOr<Micros> stop = NextStop(target);
      if (!stop.ok()) return stop.status();
      if (absl::Status moved = MoveTo(*stop, is_cancelled); !moved.ok()) return moved;
    } while (clock_.Now() < target && !is_cancelled());
    reached = clock_.Now();
    return dispatcher_.OnEveryWorker([](WorkerThread& worker, int) {
      for (Shard& shard : worker.partition().shards()) worker.partition().PublishAll(shard);
      worker.Commit(/*even_if_empty=*/true);  // Its time is how the clock is stored.
    });
  };
  absl::Status status = Await([&](Journal::Done done) {
    Enqueue([&, done = std::move(done)]() mutable { done(advance()); });
  });
  if (!status.ok()) return status;
  return reached;
}

}  // namespace statehive
