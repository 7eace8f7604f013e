#include "server/hive/hive.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "os/memory.h"
#include "server/dispatch/recovery.h"
#include "server/hive/single_server.h"
#include "server/hive/stored_definitions.h"
#include "server/journal/countdown.h"

namespace statehive {

Hive::Hive(Store& store, const HiveOptions& options, const StoreHeader& header,
           std::function<void(const absl::Status&)> on_failure)
    : store_(store),
      options_(options),
      header_(header),
      clock_(options.tick_rate, options.manual_clock),
      journal_(store, clock_, options.retention, std::move(on_failure)),
      timekeeper_(store, journal_, clock_, options),
      memory_(options),
      memory_watch_(memory_, options),
      feed_(journal_, catalog_, store.shared() != nullptr, options.max_memory),
      context_{{options, clock_, catalog_, memory_, instance_count_, header.shard_count},
               journal_,
               checkpoint_writer_,
               /*takes_checkpoints=*/store.outlives_process(),
               /*in_cluster=*/store.shared() != nullptr,
               [this](const BatchShare& share, const absl::Status& status) {
                 dispatcher_.FinishShare(share, status);
               },
               [this](MessageBatch sent) { messages_.Forward(std::move(sent)); }},
      routes_(header.shard_count, options.threads),
      workers_(context_, routes_),
      dispatcher_(options, workers_, routes_),
      messages_(workers_, routes_, /*holds=*/clock_.manual()),
      scanner_(workers_, routes_),
      cluster_(in_cluster() ? options.make_cluster(*this)
                            : std::make_unique<SingleServer>(catalog_, journal_)),
      definitions_(context_, store, scanner_, *cluster_) {}

absl::StatusOr<std::shared_ptr<Hive>> Hive::Open(
    Store& store, const HiveOptions& options, std::function<void(const absl::Status&)> on_failure) {
  absl::StatusOr<StoreHeader> header = ReadHeader(store, options.shards);
  if (!header.ok()) return header.status();
  auto hive = std::make_shared<Hive>(store, options, *header, std::move(on_failure));
  absl::Status opened = hive->in_cluster() ? hive->OpenInCluster() : hive->OpenAlone();
  if (!opened.ok()) return opened;
  hive->StartThreads();
  if (absl::Status joined = hive->cluster_->Join(); !joined.ok()) return joined;
  if (options.make_keeper) hive->keeper_ = options.make_keeper(*hive);
  hive->definitions_.set_keeper(hive->keeper());
  return hive;
}

absl::Status Hive::OpenAlone() {
  absl::StatusOr<std::vector<Blob>> blobs = ReadAllBlobs(store_, kDefinitionPrefix);
  if (blobs.ok())
    blobs = LoadStoredDefinitions(*blobs, options_.nodes, /*may_lay_out_anew=*/true, catalog_);
  if (!blobs.ok()) return blobs.status();
  const auto on_workers = [&](auto job) {
    workers_.OnEveryStoppedWorker(job);
    return absl::OkStatus();
  };
  const absl::StatusOr<Recovered> recovered =
      Recover(store_, catalog_, workers_, AllShards(header_.shard_count), on_workers,
              std::bind_front(options_.log, LogLevel::kInfo));
  if (!recovered.ok()) return recovered.status();
  absl::StatusOr<Blob> clock = timekeeper_.Start(recovered->latest_time);
  if (!clock.ok()) return clock.status();
  std::vector<CheckpointInfo> checkpoints;
  for (const SavedShard& saved : recovered->shards) checkpoints.push_back(saved.info);
  if (absl::Status opened = journal_.Open(recovered->end, std::move(checkpoints)); !opened.ok())
    return opened;
  // This also shows that the store can be written, and syncs what was recovered.
  blobs->push_back(*std::move(clock));
  blobs->push_back(header_.ToBlob());
  if (absl::Status written = store_.Write({}, *blobs); !written.ok()) return written;

  // Acknowledge all deliveries now: on the manual clock, a needless resend could change the
  // outcome.
  for (const auto& worker : workers_) {
    for (const Ack& ack : worker->partition().outbox().Deliveries()) {
      workers_[routes_.WorkerOfShard(ack.shards.from_shard)].partition().outbox().Acknowledge(ack);
    }
  }
  workers_.OnEveryStoppedWorker([&](WorkerThread& worker, int) {
    for (const Shard& shard : worker.partition().shards()) {
      worker.Serve(shard.number(), /*since_version=*/0, recovered->shards[shard.number()]);
    }
  });
  ReleaseFreedMemory();
  return absl::OkStatus();
}

absl::Status Hive::OpenInCluster() {
  const absl::StatusOr<Position> end = store_.shared()->Merge();
  if (!end.ok()) return end.status();

  absl::Status opened = timekeeper_.Start(0).status();
  if (opened.ok()) opened = journal_.Open(*end, std::vector<CheckpointInfo>(header_.shard_count));
  return opened;
}

void Hive::StartThreads() {
  memory_.Measure();
  journal_.Start();
  for (const auto& worker : workers_) worker->Start();
  if (clock_.manual()) driver_.emplace(clock_, workers_, routes_, dispatcher_, messages_);
}

void Hive::Stop() {
  if (keeper_ != nullptr) keeper_->Stop();
  cluster_->Leave();
  dispatcher_.StopWaiting();
  if (driver_.has_value()) driver_->Stop();
  for (const auto& worker : workers_) worker->Stop();
  checkpoint_writer_.Stop();
  journal_.Stop();
  feed_.Stop();
}

void Hive::Clear() {
  for (const auto& worker : workers_) worker->Clear();
  ReleaseFreedMemory();
}

void Hive::Review() {
  memory_watch_.Review();
  timekeeper_.Follow().IgnoreError();  // The journal reports its own failure.
}

void Hive::FollowFences() {
  const std::lock_guard lock(fences_mutex_);
  std::shared_ptr<Fences> fences = options_.fences();
  if (fences == fences_) return;
  fences_ = std::move(fences);
  // If this fails the hive is over, and the next begins with the new fences.
  workers_.OnEveryWorker([](WorkerThread& worker, int) { worker.partition().FollowFences(); })
      .IgnoreError();
}

absl::Status Hive::CheckWorkers() {
  for (int number = 0; number < workers_.size(); ++number) {
    if (SteadyMicros() - options_.stuck_after <= workers_[number].busy_since()) continue;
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

DefinitionCache Hive::NewDefinitionCache() const {
  return DefinitionCache(catalog_, [this] { cluster_->SyncCatalog().IgnoreError(); });
}

void Hive::Apply(Submission& batch) {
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
    absl::Status status = workers_.OnEveryWorker(job);
    memory_.Measure();
    if (!memory_.MayGrow(0)) status.Update(memory_.Refusal("it loads no more shards"));
    return status;
  };
  const absl::StatusOr<Recovered> recovered =
      Recover(store_, catalog_, workers_, shards, load_a_piece,
              std::bind_front(options_.log, LogLevel::kInfo));
  const auto discard = [](WorkerThread& worker, Shard& shard) { worker.world().Discard(shard); };
  absl::Status status = recovered.ok() ? absl::OkStatus() : workers_.OnShards(shards, discard);
  // What was needed only for loading must not count against the next shards.
  ReleaseFreedMemory();
  memory_.Measure();
  status.Update(recovered.status());
  if (!status.ok()) return status;
  clock_.CatchUpTo(recovered->latest_time);
  // Catch up, so that the positions that worker threads take lie after the last owner's entries.
  if (absl::Status caught_up = journal_.CatchUp(); !caught_up.ok()) return caught_up;
  return workers_.OnShards(shards, [&](WorkerThread& worker, Shard& shard) {
    SavedShard saved = recovered->shards[shard.number()];
    saved.ticket = journal_.appended();
    worker.Serve(shard.number(), since_version, std::move(saved));
  });
}

absl::Status Hive::GiveUpShards(absl::Span<const int> shards) {
  absl::Status status =
      workers_.OnShards(shards, [&](WorkerThread& worker, Shard& shard) { worker.GiveUp(shard); });
  // The writer goes in order, so this waits for their checkpoints.
  status.Update(
      Await([&](Journal::Done done) { checkpoint_writer_.Post({.done = std::move(done)}); }));
  return status;
}

}  // namespace statehive
