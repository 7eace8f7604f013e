#include "server/dispatch/dispatcher.h"

#include <algorithm>
#include <condition_variable>
#include <numeric>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/row/limits.h"

namespace statehive {
namespace {

constexpr size_t kMaxQueuedBytes = 64 << 20;

size_t BytesOfData(const Batch& batch) {
  size_t bytes = 0;
  for (const Command& command : batch.commands) {
    if (command.data.on_heap()) bytes += command.data.byte_size();
    if (command.extras != nullptr && command.extras->create_if_missing.has_value()) {
      bytes += command.extras->create_if_missing->variables.byte_size();
    }
  }
  return bytes;
}

absl::Status Unserved(int shard) {
  return absl::UnavailableError(
      absl::StrCat("no node serves shard ", shard, " just now; try again"));
}

// The callback may destroy the batch, or submit it again.
void CallDone(Batch& batch) { std::exchange(batch.done, nullptr)(); }

}  // namespace

std::vector<int> AllShards(int shard_count) {
  std::vector<int> shards(shard_count);
  std::iota(shards.begin(), shards.end(), 0);
  return shards;
}

Dispatcher::Dispatcher(const HiveOptions& options, const Clock& clock, const Catalog& catalog,
                       Journal& journal, MemoryLimit& memory, int shard_count)
    : setting_{
          {options, clock, memory, instance_count_, shard_count},
          catalog,
          journal,
          [this](const BatchShare& share, const absl::Status& status) { Finish(share, status); },
          [this](MessageBatch messages) { Forward(std::move(messages)); }},
      waiting_room_([this](Batch& batch) { Submit(batch); },
                    [this](Batch& batch) { Finish(batch); }) {
  const int count = std::min(options.threads, shard_count);
  for (int number = 0; number < count; ++number) {
    const int end = (number + 1) * shard_count / count;
    workers_.push_back(std::make_unique<WorkerThread>(setting_, worker_of_shard_.size(), end));
    worker_of_shard_.resize(end, number);
  }
  routes_ = LocalRoutes(0);
}

std::shared_ptr<const Routes> Dispatcher::LocalRoutes(int64_t version) const {
  return std::make_shared<Routes>(
      Routes{version, {worker_of_shard_.begin(), worker_of_shard_.end()}});
}

std::shared_ptr<const Routes> Dispatcher::routes() const {
  const std::lock_guard lock(mutex_);
  return routes_;
}

void Dispatcher::SetRoutes(std::shared_ptr<const Routes> routes, Micros timeout) {
  {
    const std::lock_guard lock(mutex_);
    routes_.swap(routes);
    shard_timeout_ = timeout;
  }
  routes_changed_.notify_all();
  waiting_room_.RetryAll();
}

void Dispatcher::StopWaiting() {
  waiting_room_.Close();
  SetRoutes(routes(), 0);
}

void Dispatcher::Refuse(Batch& batch, const absl::Status& error) {
  batch.refusal_ = error;
  batch.results_.clear();
  batch.results_.emplace_back().Fail(error);
  batch.position_of_command_.assign(batch.commands.size(), 0);
  CallDone(batch);
}

absl::Status Dispatcher::Check(const Batch& batch) {
  if (batch.commands.size() > kMaxBatchCommands) {
    return absl::InvalidArgumentError(
        absl::StrCat("a batch has at most ", kMaxBatchCommands, " commands; split it"));
  }
  if (batch.id.has_value() && (batch.id->client.empty() || batch.id->client.size() > kMaxIdBytes ||
                               batch.id->sequence < 1)) {
    return absl::InvalidArgumentError(absl::StrCat("a batch id has a client id of 1 to ",
                                                   kMaxIdBytes,
                                                   " bytes, and a sequence that counts from 1"));
  }
  return absl::OkStatus();
}

absl::Status Dispatcher::Admit(Batch& batch) {
  if (absl::Status checked = Check(batch); !checked.ok()) return checked;
  const size_t count = batch.commands.size();
  const size_t bytes = batch.bytes_ = BytesOfData(batch);
  const size_t limit = setting_.options.max_queued_commands;
  const size_t byte_limit = std::min<uint64_t>(kMaxQueuedBytes, setting_.options.max_memory / 32);
  // Past a limit there is a reserve of a quarter, which only small batches can use. So a flood of
  // large ones, which may be waiting for one slow definition, does not shut everyone out.
  const auto fits_reserve = [](size_t queued, size_t size, size_t most) {
    return queued + 256 * size < most + most / 4;
  };
  const size_t commands_before = queued_commands_.fetch_add(count, std::memory_order_relaxed);
  const bool too_many =
      commands_before + count > limit && !fits_reserve(commands_before, count, limit);
  // One batch is taken whatever its size, since waiting would not help it.
  const size_t bytes_before =
      bytes > 0 ? queued_bytes_.fetch_add(bytes, std::memory_order_relaxed) : 0;
  const bool too_large =
      bytes_before > byte_limit && !fits_reserve(bytes_before, bytes, byte_limit);
  if (batch.queue_even_if_full || (!too_many && !too_large)) return absl::OkStatus();
  Release(batch);
  return OverloadError(absl::StrCat("the server has its limit of ", too_many ? limit : byte_limit,
                                    too_many ? " commands" : " bytes of commands",
                                    " waiting; try again shortly"));
}

void Dispatcher::Release(const Batch& batch) {
  queued_commands_.fetch_sub(batch.commands.size(), std::memory_order_relaxed);
  if (batch.bytes_ > 0) queued_bytes_.fetch_sub(batch.bytes_, std::memory_order_relaxed);
}

// A counting sort, which keeps each instance's commands in order.
absl::InlinedVector<uint32_t, 17> Dispatcher::Sort(Batch& batch, const Routes& routes) const {
  const size_t count = batch.commands.size();
  const int shards = shard_count();
  const uint16_t* place_of_shard = routes.place_of_shard.data();
  absl::InlinedVector<uint32_t, 17> ends(PlaceCount(routes) + 1);
  uint64_t fingerprint = 0;
  batch.hashes_.resize(count);
  batch.position_of_command_.resize(count);
  for (size_t index = 0; index < count; ++index) {
    const Command& command = batch.commands[index];
    const uint64_t hash = batch.hashes_[index] = HashId(command.id);
    batch.position_of_command_[index] = ends[place_of_shard[ShardOfHash(hash, shards)] + 1]++;
    if (batch.id.has_value()) fingerprint = fingerprint * 31 + FingerprintCommand(command, hash);
  }
  batch.fingerprint_ = batch.origin.has_value() ? batch.origin->fingerprint : fingerprint;
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  batch.routed_.resize(count);
  for (uint32_t index = 0; index < count; ++index) {
    const uint64_t hash = batch.hashes_[index];
    batch.position_of_command_[index] += ends[place_of_shard[ShardOfHash(hash, shards)]];
    batch.routed_[batch.position_of_command_[index]] = {hash, index};
  }
  return ends;
}

void Dispatcher::Submit(Batch& batch) {
  batch.refusal_ = absl::OkStatus();
  if (batch.commands.empty()) return CallDone(batch);
  if (const absl::Status admitted = Admit(batch); !admitted.ok()) return Refuse(batch, admitted);
  const std::shared_ptr<const Routes> routes =
      batch.routes != nullptr ? batch.routes : this->routes();
  const Micros timeout =
      batch.routes != nullptr || batch.origin.has_value() ? 0 : shard_timeout_.load();
  const Micros now = SteadyMicros();
  batch.shard_deadline_ = timeout == 0 ? 0 : now + timeout;
  const absl::InlinedVector<uint32_t, 17> ends = Sort(batch, *routes);
  batch.results_.clear();
  batch.results_.resize(batch.commands.size());

  // The batch may be gone as soon as its last share has been posted.
  int shares = 0;
  for (size_t place = 0; place + 1 < ends.size(); ++place)
    shares += ends[place + 1] > ends[place] ? 1 : 0;
  batch.shares_left_ = shares;
  const BatchShare whole{
      &batch, batch.routed_, absl::MakeSpan(batch.results_), batch.fingerprint_, routes->version,
      now};
  for (size_t place = 0; place + 1 < ends.size(); ++place) {
    const size_t size = ends[place + 1] - ends[place];
    if (size == 0) continue;
    BatchShare share = whole;
    share.routed = whole.routed.subspan(ends[place], size);
    share.results = whole.results.subspan(ends[place], size);
    Post(share, place, *routes);
  }
}

void Dispatcher::Post(const BatchShare& share, size_t place, const Routes& routes) {
  if (place < workers_.size()) return workers_[place]->Post(share);
  if (Peer* peer = routes.peers[place - workers_.size()].get()) {
    forwarded_commands_.fetch_add(share.routed.size(), std::memory_order_relaxed);
    return peer->Run(share, [this, share](const absl::Status& status) { Finish(share, status); });
  }
  for (Result& result : share.results) result.Misroute();
  Finish(share, absl::OkStatus());
}

void Dispatcher::Finish(const BatchShare& share, const absl::Status& status) {
  if (!status.ok()) {
    for (Result& result : share.results) (result = {}).Fail(status);
  }
  if (share.batch->shares_left_.fetch_sub(1, std::memory_order_acq_rel) == 1) {
    waiting_room_.Pass(*share.batch);
  }
}

void Dispatcher::Finish(Batch& batch) {
  Release(batch);
  CallDone(batch);
}

void Dispatcher::ScanHere(int shard, const ScanRequest& request, ScanDone done) {
  auto result = std::make_unique<absl::StatusOr<ScanResult>>(Unserved(shard));
  WorkerThread::Job job = [shard, &request, &result = *result](WorkerThread& worker) {
    Shard& scanned = worker.partition().shard(shard);
    if (scanned.served) result = ScanShard(worker, scanned, request);
  };
  workers_[WorkerOfShard(shard)]->Post(
      std::move(job),
      [result = std::move(result), done = std::move(done)](const absl::Status& status) mutable {
        done(status.ok() ? std::move(*result) : status);
      });
}

absl::StatusOr<std::vector<ScanResult>> Dispatcher::Scan(absl::Span<const int> shards,
                                                         const ScanRequest& request) {
  const Micros started = SteadyMicros();
  std::vector<ScanResult> results(shards.size());
  std::vector<absl::Status> statuses(shards.size(), absl::UnknownError(""));
  for (;;) {
    const std::shared_ptr<const Routes> tried = routes();
    Countdown countdown(static_cast<int>(shards.size()));
    for (size_t at = 0; at < shards.size(); ++at) {
      ScanDone done = [&, at,
                       count = countdown.Callback()](absl::StatusOr<ScanResult> result) mutable {
        statuses[at] = result.status();
        if (result.ok()) results[at] = *std::move(result);
        count(statuses[at]);
      };
      const size_t place = tried->place_of_shard[shards[at]];
      if (statuses[at].ok()) {
        done(std::move(results[at]));
      } else if (place < workers_.size()) {
        ScanHere(shards[at], request, std::move(done));
      } else if (Peer* peer = tried->peers[place - workers_.size()].get()) {
        peer->Scan(shards[at], request, std::move(done));
      } else {
        done(Unserved(shards[at]));
      }
    }
    absl::Status status = countdown.Wait();
    if (status.ok()) return results;
    if (!absl::IsUnavailable(status)) return status;
    std::unique_lock lock(mutex_);
    routes_changed_.wait(lock, [&] { return routes_ != tried || shard_timeout_ == 0; });
    if (SteadyMicros() - started >= shard_timeout_) return status;
  }
}

absl::Status Dispatcher::RunJobs(int count, absl::FunctionRef<int(int)> worker_of,
                                 absl::FunctionRef<void(WorkerThread&, int)> job) {
  Countdown countdown(count);
  for (int number = 0; number < count; ++number) {
    workers_[worker_of(number)]->Post([job, number](WorkerThread& worker) { job(worker, number); },
                                      countdown.Callback());
  }
  return countdown.Wait();
}

absl::Status Dispatcher::OnShards(absl::Span<const int> shards,
                                  absl::FunctionRef<void(WorkerThread&, Shard&)> job) {
  return RunJobs(
      static_cast<int>(shards.size()), [&](int at) { return WorkerOfShard(shards[at]); },
      [&](WorkerThread& worker, int at) { job(worker, worker.partition().shard(shards[at])); });
}

absl::Status Dispatcher::OnEveryShard(absl::FunctionRef<void(WorkerThread&, Shard&)> job) {
  return OnShards(AllShards(shard_count()), job);
}

absl::Status Dispatcher::OnEveryWorker(absl::FunctionRef<void(WorkerThread&, int)> job) {
  return RunJobs(worker_count(), [](int number) { return number; }, job);
}

std::vector<MessageBatch> Dispatcher::Split(MessageBatch messages, const Routes& routes) const {
  std::vector<MessageBatch> parts(PlaceCount(routes));
  for (Envelope& envelope : messages.envelopes) {
    parts[routes.place_of_shard[envelope.shards.to_shard]].envelopes.push_back(std::move(envelope));
  }
  for (const Ack& ack : messages.acks) {
    parts[routes.place_of_shard[ack.shards.from_shard]].acks.push_back(ack);
  }
  return parts;
}

void Dispatcher::Forward(MessageBatch messages) {
  if (setting_.clock.manual()) {
    const std::lock_guard lock(mutex_);
    held_mail_.Append(std::move(messages));
    return;
  }
  PostMessages(std::move(messages), *routes());
}

void Dispatcher::PostMessages(MessageBatch messages, const Routes& routes) {
  std::vector<MessageBatch> parts = Split(std::move(messages), routes);
  for (size_t place = 0; place < parts.size(); ++place) {
    if (parts[place].empty()) continue;
    if (place < workers_.size()) {
      workers_[place]->Post(std::move(parts[place]));
    } else if (Peer* peer = routes.peers[place - workers_.size()].get()) {
      peer->Post(parts[place]);
    }
  }
}

MessageBatch Dispatcher::TakeHeldMail() {
  const std::lock_guard lock(mutex_);
  return std::exchange(held_mail_, {});
}

bool Dispatcher::holds_mail() {
  const std::lock_guard lock(mutex_);
  return !held_mail_.envelopes.empty();
}

}  // namespace statehive
