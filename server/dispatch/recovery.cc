#include "server/dispatch/recovery.h"

#include <algorithm>
#include <deque>
#include <optional>

#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/world/value_sharer.h"
#include "server/journal/store_header.h"

namespace statehive {
namespace {

constexpr size_t kReplayReadBytes = 4 << 20;

absl::Status Damage(absl::string_view where) {
  return absl::DataLossError(
      absl::StrCat("the store is damaged ", where, "; restore it from a backup"));
}

// Applies records to the shards that one worker thread is loading.
class ShardLoader {
 public:
  ShardLoader(World& world, const Catalog& catalog)
      : world_(world),
        partition_(world.partition()),
        catalog_(catalog),
        definitions_(catalog),
        news_from_(partition_.shard_count(), kNotLoading) {}

  // `records` are of the shard's checkpoint, which may be empty.
  void LoadCheckpoint(int shard, Position position, absl::string_view records) {
    news_from_[shard] = position;
    if (!ApplyRecords(records, [&](int other) { return other == shard; })) {
      problem_.Update(Damage(absl::StrCat("in ", CheckpointKey(shard))));
    }
  }

  void Replay(const JournalEntry& entry) {
    const auto is_news = [&](int shard) { return entry.start >= news_from_[shard]; };
    if (!ApplyRecords(absl::string_view(*entry.bytes).substr(kEntryHeaderBytes), is_news)) {
      problem_.Update(Damage(absl::StrCat("at byte ", entry.start, " of its journal")));
    }
  }

  const absl::Status& problem() const { return problem_; }

 private:
  static constexpr Position kNotLoading = UINT64_MAX;

  bool ApplyRecords(absl::string_view records, const auto& is_news) {
    for (ByteReader in(records); problem_.ok() && !in.empty();) {
      const Record record = ReadRecord(in);
      if (!in.ok() || !Apply(record, is_news)) return false;
    }
    return true;
  }

  bool Apply(const Record& record, const auto& is_news) {
    const int shard_count = partition_.shard_count();
    switch (record.kind) {
      case RecordKind::kState:
      case RecordKind::kChange:
      case RecordKind::kDeletion:
      case RecordKind::kMessageHeld:
      case RecordKind::kMessageTaken:
      case RecordKind::kRequest: {
        const uint64_t hash = HashId(record.instance_id());
        const int shard = ShardOfHash(hash, shard_count);
        if (!is_news(shard)) return true;
        if (record.kind == RecordKind::kRequest)
          return world_.runner().requests().Restore(hash, record);
        if (record.kind < RecordKind::kRequest) return RestoreInstance(partition_, hash, record);
        if (!world_.inbox().Restore(partition_.shard(shard), record)) return false;
        if (record.kind == RecordKind::kMessageHeld) {
          sharer_.Share(partition_.shard(shard)
                            .mailboxes[record.instance_id()]
                            .envelopes.back()
                            .message.data);
        }
        return true;
      }
      case RecordKind::kDelivery: {
        // Acknowledgements are not stored, so the delivery record serves as one.
        ByteReader in(record.body);
        const auto [reversed, number] = ReadAck(in, shard_count);
        if (in.ok() && is_news(reversed.to_shard)) {
          partition_.outbox().Acknowledge({{reversed.to_shard, reversed.from_shard}, number});
        }
        [[fallthrough]];
      }
      case RecordKind::kMessageSent:
      case RecordKind::kShardTotals: {
        ByteReader in(record.body);
        const int shard = in.Below(shard_count);
        if (!in.ok() || !is_news(shard)) return in.ok();
        if (record.kind != RecordKind::kShardTotals) return partition_.outbox().Restore(record);
        partition_.shard(shard).floor = static_cast<int64_t>(in.Varint());
        return in.ok();
      }
      case RecordKind::kBatch:
        return world_.runner().batches().Restore(
            record, [&](int shard) { return shard < shard_count && is_news(shard); });
    }
    return false;
  }

  bool RestoreInstance(Partition& partition, uint64_t hash, const Record& record) {
    if (!change_.ReadState(record, definitions_)) return false;
    const Definition& stored = *change_.definition;
    if (live_for_ != &stored) {
      live_for_ = &stored;
      live_ = catalog_.Find(stored.name, stored.version).value_or(nullptr);
    }
    Shard& shard = partition.ShardOf(hash);
    const RowView row = change_.after_row.view();
    if (change_.deleted) shard.RaiseFloor(row);
    // A version is deleted only when unused, so a later record deletes or migrates this instance.
    if (change_.deleted || live_ == nullptr) {
      if (const std::optional<RowRef> ref = shard.Find(hash, change_.id)) shard.Remove(*ref);
      return true;
    }
    if (live_->id == stored.id) {
      sharer_.Share({row.layout(), const_cast<uint64_t*>(row.words())}, *live_);
      partition.Restore(hash, live_, change_.id, row);
      return true;
    }
    partition.AdvanceNow(change_.time);
    Stepper& stepper = partition.BeginDraft(*live_, change_.id);
    const auto [matches, is_new] = correspondences_.try_emplace(stored.id);
    if (is_new) matches->second = Correspondence::ByName(stored.layout(), live_->machine->parts());
    stepper.Migrate(row, matches->second, Value());
    if (stepper.context().failed()) {
      problem_ = absl::FailedPreconditionError(
          absl::StrCat("this program cannot carry over the stored instance ", Quote(change_.id),
                       ": ", stepper.context().error().message()));
      return false;
    }
    sharer_.Share(stepper.context().row(), *live_);
    partition.Restore(hash, live_, change_.id, stepper.context().row());
    return true;
  }

  World& world_;
  Partition& partition_;
  const Catalog& catalog_;
  DefinitionCache definitions_;
  std::vector<Position> news_from_;  // By shard: its checkpoint holds what is before this.
  StoredChange change_;
  ValueSharer sharer_;
  const Definition* live_for_ = nullptr;
  DefinitionPtr live_;  // The same version as this program lays it out.
  absl::flat_hash_map<uint32_t, Correspondence> correspondences_;  // By the stored id.
  absl::Status problem_;
};

class Recovery {
 public:
  Recovery(Store& store, const Catalog& catalog, WorkerPool& workers, OnWorkers on_workers)
      : store_(store), workers_(workers), on_workers_(on_workers) {
    result.checkpoints.resize(workers.shard_count());
    for (int number = 0; number < workers.size(); ++number) {
      loaders_.emplace_back(workers[number].world(), catalog);
    }
  }

  // Loads in rounds, with one checkpoint for each worker thread in a round.
  absl::Status LoadCheckpoints(std::vector<int> shards) {
    while (!shards.empty()) {
      std::vector<std::optional<std::pair<int, std::string>>> round(loaders_.size());
      absl::Status status;
      std::erase_if(shards, [&](int shard) {
        auto& turn = round[workers_.WorkerOfShard(shard)];
        if (turn.has_value()) return false;
        status.Update(ReadCheckpoint(shard, turn.emplace(shard, "").second));
        return true;
      });
      if (!status.ok()) return status;
      status = OnLoaders([&](ShardLoader& loader, int number) {
        if (!round[number].has_value()) return;
        const auto& [shard, records] = *round[number];
        loader.LoadCheckpoint(shard, result.checkpoints[shard].position, records);
      });
      if (!status.ok()) return status;
    }
    return absl::OkStatus();
  }

  absl::Status Replay(Position next) {
    // Stop at the present end: a shared journal may grow faster than it can be read, and later
    // entries cannot be for these shards.
    absl::StatusOr<Position> end = UINT64_MAX;
    if (store_.shared() != nullptr) end = store_.shared()->ReadEnd();
    if (!end.ok()) return end.status();
    while (next < *end) {
      const absl::StatusOr<std::vector<JournalEntry>> entries =
          store_.ReadJournal(next, kReplayReadBytes);
      if (!entries.ok()) return entries.status();
      if (entries->empty()) break;
      for (const JournalEntry& entry : *entries) {
        if (entry.start != next || entry.bytes->size() < kEntryHeaderBytes) {
          return Damage(absl::StrCat("at byte ", next, " of its journal"));
        }
        NoteTime(TimeOfEntry(entry));
        next = entry.end();
      }
      absl::Status replayed = OnLoaders([&](ShardLoader& loader, int) {
        for (const JournalEntry& entry : *entries) loader.Replay(entry);
      });
      if (!replayed.ok()) return replayed;
    }
    if (*end < result.end) next = *end;
    if (next < result.end) {
      return Damage(
          absl::StrCat("at byte ", next, " of its journal, which should go on to ", result.end));
    }
    result.end = next;
    return absl::OkStatus();
  }

  Recovered result;

 private:
  void NoteTime(Micros time) { result.latest_time = std::max(result.latest_time, time); }

  absl::Status OnLoaders(absl::FunctionRef<void(ShardLoader&, int)> job) {
    absl::Status status =
        on_workers_([&](WorkerThread&, int number) { job(loaders_[number], number); });
    for (const ShardLoader& loader : loaders_) status.Update(loader.problem());
    return status;
  }

  absl::Status ReadCheckpoint(int shard, std::string& records) {
    absl::StatusOr<std::optional<std::string>> bytes = ReadBlob(store_, CheckpointKey(shard));
    if (!bytes.ok() || !bytes->has_value()) return bytes.status();
    ByteReader in(**bytes);
    result.checkpoints[shard] = {in.Word(), (*bytes)->size()};
    result.end = std::max(result.end, result.checkpoints[shard].position);
    NoteTime(static_cast<Micros>(in.Word()));
    if (!in.ok()) return Damage(absl::StrCat("in ", CheckpointKey(shard)));
    records = std::move((*bytes)->erase(0, 2 * sizeof(uint64_t)));
    return absl::OkStatus();
  }

  Store& store_;
  WorkerPool& workers_;
  OnWorkers on_workers_;
  std::deque<ShardLoader> loaders_;  // By worker thread.
};

}  // namespace

absl::StatusOr<Recovered> Recover(Store& store, const Catalog& catalog, WorkerPool& workers,
                                  absl::Span<const int> shards, OnWorkers on_workers) {
  Recovery recovery(store, catalog, workers, on_workers);
  absl::Status status = recovery.LoadCheckpoints({shards.begin(), shards.end()});
  Position oldest = UINT64_MAX;
  for (const int shard : shards)
    oldest = std::min(oldest, recovery.result.checkpoints[shard].position);
  if (status.ok()) status = recovery.Replay(oldest);
  if (!status.ok()) return status;
  return std::move(recovery.result);
}

}  // namespace statehive
