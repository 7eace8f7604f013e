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

// One shard's scan, as a series of jobs. Commands and timers run between them.
class ScanJobs {
 public:
  ScanJobs(WorkerThread& worker, int shard, const ScanRequest& request, ScanDone done)
      : worker_(worker),
        shard_(shard),
        kind_(request.kind),
        first_bucket_(static_cast<int>(request.piece)),
        scan_(request),
        done_(std::move(done)) {}

  static void PostNext(std::unique_ptr<ScanJobs> self) {
    ScanJobs& jobs = *self;
    jobs.worker_.Post([&jobs](WorkerThread&) { jobs.Run(); },
                      [self = std::move(self)](const absl::Status& status) mutable {
                        if (!status.ok()) return self->done_(status);
                        if (!self->result_.has_value()) return PostNext(std::move(self));
                        self->done_(*std::move(self->result_));
                      });
  }

 private:
  void Run() {
    Shard& shard = worker_.partition().shard(shard_);
    result_ = shard.served ? scan_.Continue(worker_.partition(), shard) : Unserved(shard_);
    if (!result_.has_value() || !result_->ok() || (*result_)->cut_short) return;
    if (kind_ != ScanRequest::Kind::kStates && kind_ != ScanRequest::Kind::kCheckpoint) return;
    const Journal::Moment moment = worker_.CommitAndMark();
    if (kind_ == ScanRequest::Kind::kCheckpoint) (*result_)->bytes = CopyForBackup(shard);
    const absl::StatusOr<Position> position = worker_.journal().Locate(moment);
    if (position.ok()) {
      (*result_)->position = *position;
    } else {
      result_ = position.status();
    }
  }

  std::string CopyForBackup(Shard& shard) {
    Partition& partition = worker_.partition();
    ByteWriter out;
    if (first_bucket_ < kBuckets) {
      const WrittenPiece written = WritePiece(partition, shard, {first_bucket_, kBuckets}, out);
      return Piece{0, partition.now(), written, out.view()}.Encode();
    }
    out.Word(partition.now());
    worker_.world().runner().requests().Write(shard_, 0, SIZE_MAX, out);
    WriteRestOfShard(partition, worker_.world().runner(), shard, out);
    return std::move(out).Release();
  }

  WorkerThread& worker_;
  const int shard_;
  const ScanRequest::Kind kind_;
  const int first_bucket_;
  ShardScan scan_;
  ScanDone done_;
  std::optional<absl::StatusOr<ScanResult>> result_;
};

}  // namespace

void Scanner::ScanHere(int shard, const ScanRequest& request, ScanDone done) {
  ScanJobs::PostNext(std::make_unique<ScanJobs>(workers_[routes_.WorkerOfShard(shard)], shard,
                                                request, std::move(done)));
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
