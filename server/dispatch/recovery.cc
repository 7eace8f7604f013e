#include "server/dispatch/recovery.h"

#include <algorithm>
#include <deque>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "os/clocks.h"
#include "server/dispatch/shard_loader.h"
#include "server/journal/entry.h"

namespace statehive {
namespace {

constexpr size_t kReplayReadBytes = 4 << 20;

class Recovery {
 public:
  Recovery(Store& store, const Catalog& catalog, WorkerPool& workers, OnWorkers on_workers,
           absl::FunctionRef<void(absl::string_view)> tell_progress)
      : store_(store), workers_(workers), on_workers_(on_workers), tell_progress_(tell_progress) {
    result.shards.resize(workers.shard_count());
    for (int number = 0; number < workers.size(); ++number)
      loaders_.emplace_back(workers[number].world(), catalog);
  }

  // Loads in rounds, in each of which every worker thread takes in part of one checkpoint.
  absl::Status LoadCheckpoints(std::vector<int> shards) {
    std::vector<std::optional<std::pair<int, CheckpointBlobs>>> turns(loaders_.size());
    absl::Status status;
    while (status.ok() && (!shards.empty() || std::ranges::any_of(turns, [](const auto& turn) {
             return turn.has_value();
           }))) {
      std::erase_if(shards, [&](int shard) {
        auto& turn = turns[workers_.WorkerOfShard(shard)];
        if (turn.has_value() || !status.ok()) return false;
        absl::StatusOr<CheckpointBlobs> blobs = CheckpointBlobs::Read(store_, shard);
        status = blobs.status();
        if (status.ok()) turn.emplace(shard, *std::move(blobs));
        return true;
      });
      if (!status.ok()) break;
      TellNowAndThen(absl::StrCat("loading checkpoints: ", shards.size(), " shards are left"));
      status = OnLoaders([&](ShardLoader& loader, int number) {
        auto& turn = turns[number];
        if (turn.has_value() &&
            loader.LoadCheckpoint(turn->first, turn->second, result.shards[turn->first]))
          turn.reset();
      });
    }
    for (const ShardLoader& loader : loaders_) {
      result.end = std::max(result.end, loader.furthest());
      NoteTime(loader.latest_time());
    }
    return status;
  }

  absl::Status Replay(absl::Span<const int> shards) {
    Position next = UINT64_MAX;
    for (const int shard : shards) next = std::min(next, result.shards[shard].info.position);
    // Stop at the present end: a shared journal may grow faster than it can be read, and later
    // entries cannot be for these shards.
    SharedStore* const shared = store_.shared();
    const absl::StatusOr<Position> end = shared == nullptr ? UINT64_MAX : shared->Merge();
    if (!end.ok()) return end.status();
    const Position first = next;
    bool has_replayed = false;
    while (next < *end) {
      const absl::StatusOr<std::vector<JournalEntry>> entries =
          shared == nullptr ? store_.ReadJournal(next, kReplayReadBytes)
                            : shared->ReadLogsOf(shards, next, kReplayReadBytes);
      if (!entries.ok()) return entries.status();
      if (entries->empty()) break;
      for (const JournalEntry& entry : *entries) {
        if ((shared == nullptr && entry.start != next) || entry.bytes->size() < kEntryHeaderBytes) {
          return Damage(absl::StrCat("at byte ", next, " of its journal"));
        }
        NoteTime(TimeOfEntry(entry));
        next = entry.end();
      }
      absl::Status replayed = OnLoaders([&](ShardLoader& loader, int) {
        for (const JournalEntry& entry : *entries) loader.Replay(entry);
      });
      if (!replayed.ok()) return replayed;
      has_replayed = true;
      TellNowAndThen(absl::StrCat("replaying the journal: ", (next - first) >> 20, " MiB so far"));
    }
    if (shared != nullptr) next = *end;
    if (next < result.end)
      return Damage(
          absl::StrCat("at byte ", next, " of its journal, which should go on to ", result.end));
    result.end = next;
    for (SavedShard& saved : result.shards) {
      saved.is_due = shared != nullptr && has_replayed;
      saved.ticket = saved.info.position;
    }
    return absl::OkStatus();
  }

  Recovered result;

 private:
  void TellNowAndThen(absl::string_view progress) {
    if (SteadyMicros() < told_at_ + 2 * kSecond) return;
    told_at_ = SteadyMicros();
    tell_progress_(progress);
  }

  void NoteTime(Micros time) { result.latest_time = std::max(result.latest_time, time); }

  absl::Status OnLoaders(absl::FunctionRef<void(ShardLoader&, int)> job) {
    absl::Status status =
        on_workers_([&](WorkerThread&, int number) { job(loaders_[number], number); });
    for (const ShardLoader& loader : loaders_) status.Update(loader.problem());
    return status;
  }

  Store& store_;
  WorkerPool& workers_;
  OnWorkers on_workers_;
  absl::FunctionRef<void(absl::string_view)> tell_progress_;
  Micros told_at_ = SteadyMicros();
  std::deque<ShardLoader> loaders_;  // By worker thread.
};

}  // namespace

absl::StatusOr<Recovered> Recover(Store& store, const Catalog& catalog, WorkerPool& workers,
                                  absl::Span<const int> shards, OnWorkers on_workers,
                                  absl::FunctionRef<void(absl::string_view)> tell_progress) {
  Recovery recovery(store, catalog, workers, on_workers, tell_progress);
  absl::Status status = recovery.LoadCheckpoints({shards.begin(), shards.end()});
  if (status.ok()) status = recovery.Replay(shards);
  if (!status.ok()) return status;
  return std::move(recovery.result);
}

}  // namespace statehive
