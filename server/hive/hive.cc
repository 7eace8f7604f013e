#include "server/hive/hive.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"

namespace statehive {
namespace {

// Before the workers have threads of their own.
absl::Status OnNewThreads(Dispatcher& dispatcher, absl::FunctionRef<void(WorkerThread&, int)> job) {
  std::vector<std::jthread> threads;
  for (int number = 1; number < dispatcher.worker_count(); ++number) {
    threads.emplace_back([&, number] { job(dispatcher.worker(number), number); });
  }
  job(dispatcher.worker(0), 0);
  return absl::OkStatus();
}

}  // namespace

Hive::Hive(Store& store, const HiveOptions& options, const StoreHeader& header,
           std::function<void(const absl::Status&)> on_failure)
    : store_(store),
      options_(options),
      header_(header),
      clock_(options.manual_clock, options.tick_rate),
      journal_(store, clock_, options.retention, std::move(on_failure)),
      timekeeper_(store, journal_, clock_, options),
      memory_(options),
      feed_(journal_, store.shared() != nullptr, options.threads),
      dispatcher_(options, clock_, catalog_, journal_, memory_, header.shard_count) {}

absl::StatusOr<std::shared_ptr<Hive>> Hive::Open(
    Store& store, const HiveOptions& options, std::function<void(const absl::Status&)> on_failure) {
  absl::StatusOr<StoreHeader> header = ReadHeader(store, options.shards);
  if (!header.ok()) return header.status();
  auto hive = std::make_shared<Hive>(store, options, *header, std::move(on_failure));
  absl::Status started = store.shared() != nullptr ? hive->StartInCluster() : hive->StartAlone();
  if (!started.ok()) return started;
  return hive;
}

absl::Status Hive::StartAlone() {
  absl::StatusOr<std::vector<Blob>> blobs = ReadAllBlobs(store_, Catalog::kKeyPrefix);
  if (blobs.ok()) blobs = catalog_.Load(*blobs, options_.nodes, /*may_lay_out_anew=*/true);
  if (!blobs.ok()) return blobs.status();
  const auto on_workers = [&](auto job) { return OnNewThreads(dispatcher_, job); };
  const absl::StatusOr<Recovered> recovered =
      Recover(store_, catalog_, dispatcher_, AllShards(header_.shard_count), on_workers);
  if (!recovered.ok()) return recovered.status();
  absl::StatusOr<Blob> clock = timekeeper_.Start(recovered->latest_time);
  if (!clock.ok()) return clock.status();
  if (absl::Status opened = journal_.Open(recovered->end, recovered->checkpoints); !opened.ok())
    return opened;
  // This also shows that the store can be written, and syncs what was recovered.
  blobs->push_back(*std::move(clock));
  blobs->push_back(header_.ToBlob());
  if (absl::Status written = store_.Write({}, *blobs); !written.ok()) return written;

  // With the manual clock, a envelope that was sent again for nothing could change what follows.
  for (int number = 0; number < dispatcher_.worker_count(); ++number) {
    for (const Ack& ack : dispatcher_.worker(number).partition().outbox().Deliveries()) {
      WorkerThread& sender = dispatcher_.worker(dispatcher_.WorkerOfShard(ack.shards.from_shard));
      sender.partition().outbox().Acknowledge(ack);
    }
  }
  on_workers([&](WorkerThread& worker, int) {
    for (const Shard& shard : worker.partition().shards()) {
      worker.Serve(shard.number(), /*since_version=*/0,
                   recovered->checkpoints[shard.number()].position);
    }
  }).IgnoreError();
  MemoryLimit::ReleaseFreed();
  StartThreads();
  return absl::OkStatus();
}

absl::Status Hive::StartInCluster() {
  const absl::StatusOr<Position> end = store_.shared()->ReadEnd();
  if (!end.ok()) return end.status();
  cluster_ = options_.make_cluster(*this);
  absl::Status opened = timekeeper_.Start(0).status();
  if (opened.ok()) opened = journal_.Open(*end, std::vector<CheckpointInfo>(header_.shard_count));
  if (!opened.ok()) return opened;
  StartThreads();
  return cluster_->Join();
}

void Hive::StartThreads() {
  memory_.Measure();
  journal_.Start();
  for (int number = 0; number < dispatcher_.worker_count(); ++number)
    dispatcher_.worker(number).Start();
  if (clock_.manual()) driver_.emplace(dispatcher_, clock_);
}

void Hive::Stop() {
  if (cluster_ != nullptr) cluster_->Leave();
  dispatcher_.StopWaiting();
  if (driver_.has_value()) driver_->Stop();
  for (int number = 0; number < dispatcher_.worker_count(); ++number)
    dispatcher_.worker(number).Stop();
  journal_.Stop();
  feed_.Stop();
}

void Hive::Clear() {
  for (int number = 0; number < dispatcher_.worker_count(); ++number)
    dispatcher_.worker(number).Clear();
  MemoryLimit::ReleaseFreed();
}

void Hive::Review() {
  memory_.Review();
  timekeeper_.Follow().IgnoreError();  // The journal reports its own failure.
}

absl::Status Hive::CheckWorkers() {
  for (int number = 0; number < dispatcher_.worker_count(); ++number) {
    if (SteadyMicros() - options_.stuck_after <= dispatcher_.worker(number).busy_since()) continue;
    return absl::UnavailableError(absl::StrCat(
        "worker thread ", number, " has been stuck for over ", FormatDuration(options_.stuck_after),
        "; a C++ node may not be returning, or the store may not be answering"));
  }
  return absl::OkStatus();
}

absl::Status Hive::AcceptWallClock() {
  if (clock_.manual() || !clock_.history()->holds_timers()) {
    return absl::FailedPreconditionError("no timers are held, so there is nothing to accept");
  }
  return timekeeper_.Follow(/*accept=*/true);
}

void Hive::Apply(Batch& batch) {
  Await([&](Journal::Done done) {
    batch.done = [done = std::move(done)]() mutable { done(absl::OkStatus()); };
    Submit(batch);
  }).IgnoreError();
}

absl::StatusOr<Micros> Hive::AdvanceClock(Micros duration, absl::FunctionRef<bool()> is_cancelled) {
  if (driver_.has_value()) return driver_->Advance(duration, is_cancelled);
  return absl::FailedPreconditionError(
      "this server runs on the real clock; start it with --clock manual to move time by hand");
}

absl::Status Hive::TakeShards(absl::Span<const int> shards, int64_t since_version) {
  const auto load_a_piece = [&](auto job) {
    absl::Status status = dispatcher_.OnEveryWorker(job);
    memory_.Measure();
    if (!memory_.MayGrow(0)) status.Update(memory_.Refusal("it loads no more shards"));
    return status;
  };
  const absl::StatusOr<Recovered> recovered =
      Recover(store_, catalog_, dispatcher_, shards, load_a_piece);
  const auto discard = [](WorkerThread& worker, Shard& shard) { worker.Discard(shard); };
  absl::Status status = recovered.ok() ? absl::OkStatus() : dispatcher_.OnShards(shards, discard);
  // What was needed only for loading must not count against the next shards.
  MemoryLimit::ReleaseFreed();
  memory_.Measure();
  status.Update(recovered.status());
  if (!status.ok()) return status;
  clock_.CatchUpTo(recovered->latest_time);
  // So that a position which a worker takes is after all that the last owner wrote.
  if (absl::Status caught_up = journal_.CatchUp(); !caught_up.ok()) return caught_up;
  return dispatcher_.OnShards(shards, [&](WorkerThread& worker, Shard& shard) {
    worker.Serve(shard.number(), since_version, recovered->checkpoints[shard.number()].position);
  });
}

absl::Status Hive::GiveUpShards(absl::Span<const int> shards) {
  absl::Status status = dispatcher_.OnShards(
      shards, [&](WorkerThread& worker, Shard& shard) { worker.GiveUp(shard); });
  // The journal answers in order, so this waits for their checkpoints.
  status.Update(Await([&](Journal::Done done) { journal_.PutBlobs({}, std::move(done)); }));
  return status;
}

}  // namespace statehive
