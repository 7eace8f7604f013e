#include "server/dispatch/scanner.h"

#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "os/clocks.h"
#include "server/journal/countdown.h"

namespace statehive {
namespace {

absl::Status Unserved(int shard) {
  return absl::UnavailableError(
      absl::StrCat("no node serves shard ", shard, " just now; try again"));
}

absl::StatusOr<ScanResult> ScanOnWorker(WorkerThread& worker, Shard& shard,
                                        const ScanRequest& request) {
  absl::StatusOr<ScanResult> result = ScanShard(worker.partition(), shard, request);
  if (!result.ok() || result->cut_short) return result;
  if (request.kind == ScanRequest::Kind::kStates) result->position = worker.CommitAndLocate();
  if (request.kind == ScanRequest::Kind::kCheckpoint)
    result->bytes = worker.Checkpoint(shard).bytes;
  return result;
}

}  // namespace

void Scanner::ScanHere(int shard, const ScanRequest& request, ScanDone done) {
  auto result = std::make_unique<absl::StatusOr<ScanResult>>(Unserved(shard));
  WorkerThread::Job job = [shard, &request, &result = *result](WorkerThread& worker) {
    Shard& scanned = worker.partition().shard(shard);
    if (scanned.served) result = ScanOnWorker(worker, scanned, request);
  };
  workers_[routes_.WorkerOfShard(shard)].Post(
      std::move(job),
      [result = std::move(result), done = std::move(done)](const absl::Status& status) mutable {
        done(status.ok() ? std::move(*result) : status);
      });
}

absl::StatusOr<std::vector<ScanResult>> Scanner::Scan(absl::Span<const int> shards,
                                                      const ScanRequest& request) {
  const Micros started = SteadyMicros();
  std::vector<ScanResult> results(shards.size());
  std::vector<absl::Status> statuses(shards.size(), absl::UnknownError(""));
  for (;;) {
    const std::shared_ptr<const Routes> tried = routes_.Get();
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
      } else if (tried->is_local(place)) {
        ScanHere(shards[at], request, std::move(done));
      } else if (Peer* peer = tried->peer(place)) {
        peer->Scan(shards[at], request, std::move(done));
      } else {
        done(Unserved(shards[at]));
      }
    }
    absl::Status status = countdown.Wait();
    if (status.ok()) return results;
    if (!absl::IsUnavailable(status)) return status;
    routes_.WaitForChange(tried);
    if (SteadyMicros() - started >= routes_.shard_timeout()) return status;
  }
}

}  // namespace statehive
