#include "server/dispatch/shard_loader.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "server/journal/entry.h"

namespace statehive {

absl::Status Damage(absl::string_view where) {
  return absl::DataLossError(
      absl::StrCat("the store is damaged ", where, "; restore it from a backup"));
}

ShardLoader::ShardLoader(World& world, const Catalog& catalog)
    : world_(world),
      partition_(world.partition()),
      catalog_(catalog),
      definitions_(catalog),
      news_from_(partition_.shard_count()) {}

bool ShardLoader::LoadCheckpoint(int shard, const CheckpointBlobs& blobs, SavedShard& saved) {
  constexpr size_t kBytesAtATime = 1 << 20;
  news_from_[shard].by_bucket.resize(kBuckets);
  for (size_t bytes = 0; next_piece_ < blobs.pieces.size() && problem_.ok(); ++next_piece_) {
    if (bytes >= kBytesAtATime) return false;
    const Blob& blob = blobs.pieces[next_piece_];
    bytes += blob.bytes.size();
    if (!LoadPiece(shard, blob, saved)) problem_.Update(Damage(absl::StrCat("in ", blob.key)));
  }
  const std::optional<Head> head = blobs.head.has_value()
                                       ? Head::Decode(*blobs.head, blobs.head->size())
                                       : Head{.has_pieces = false};
  if (!head.has_value() || !LoadRest(shard, *head, blobs.parts, saved))
    problem_.Update(Damage(absl::StrCat("in ", CheckpointKey(shard))));
  next_piece_ = 0;
  covered_ = 0;
  return true;
}

// A piece that was being divided still holds buckets that a newer one, with a lower key, has too.
bool ShardLoader::LoadPiece(int shard, const Blob& blob, SavedShard& saved) {
  const std::optional<Piece> piece = Piece::Decode(blob.bytes);
  if (!piece.has_value()) return false;
  const auto [first, end] = piece->contents.buckets;
  if (first > covered_ || end <= covered_ || blob.key != PieceKey(shard, end)) return false;
  // A narrow piece says little about the rest.
  constexpr size_t kMostRowsForOne = 1024;
  partition_.shard(shard).Reserve(piece->contents.rows *
                                  std::min<size_t>(kBuckets / (end - first), kMostRowsForOne));
  saved.pieces[end] = {blob.bytes.size(), /*is_stale=*/first < covered_};
  std::vector<Position>& positions = news_from_[shard].by_bucket;
  std::fill(positions.begin() + covered_, positions.begin() + end, piece->position);
  furthest_ = std::max(furthest_, piece->position);
  latest_time_ = std::max(latest_time_, piece->time);
  return ApplyRecords(piece->records, {shard, {std::exchange(covered_, end), end}});
}

bool ShardLoader::LoadRest(int shard, const Head& head, absl::Span<const Blob> parts,
                           SavedShard& saved) {
  if (head.has_pieces && covered_ != kBuckets) return false;
  saved.info = head.info;
  NewsFrom& news_from = news_from_[shard];
  news_from.rest = head.rest_position;
  for (Position& position : news_from.by_bucket) position = std::max(position, head.info.position);
  furthest_ = std::max(furthest_, head.rest_position);
  latest_time_ = std::max(latest_time_, head.time);

  const Source source{shard, {covered_, kBuckets}};
  RequestMemory& requests = world_.runner().requests();
  size_t parts_found = 0;
  for (const Blob& part : parts) {
    uint64_t number = 0;
    if (!absl::SimpleAtoi(part.key.substr(part.key.rfind('/') + 1), &number)) return false;
    saved.next_part = number + 1;
    const bool is_named = std::ranges::binary_search(head.parts, number);
    parts_found += is_named ? 1 : 0;
    if (is_named && !ApplyRecords(part.bytes, source)) return false;
    // The head's own records spill into parts too. Those end with something other than a request.
    RecordKind last = RecordKind::kState;
    for (ByteReader in(part.bytes); is_named && !in.empty();) last = ReadRecord(in).kind;
    if (last == RecordKind::kRequest) {
      saved.requests.push_back({number, requests.end(shard), part.bytes.size()});
    } else {
      saved.spent_parts.push_back(number);
    }
  }
  return parts_found == head.parts.size() && ApplyRecords(head.records, source);
}

void ShardLoader::Replay(const JournalEntry& entry) {
  if (!ApplyRecords(RecordsOf(entry).rest(), {.position = entry.start})) {
    problem_.Update(Damage(absl::StrCat("at byte ", entry.start, " of its journal")));
  }
}

bool ShardLoader::ApplyRecords(absl::string_view records, const Source& source) {
  for (ByteReader in(records); problem_.ok() && !in.empty();) {
    const Record record = ReadRecord(in);
    if (!in.ok() || (record.is_edit && !record.is_row()) || !Apply(record, source)) return false;
  }
  return true;
}

bool ShardLoader::Apply(const Record& record, const Source& source) {
  const int shard_count = partition_.shard_count();
  ByteReader in(record.body);
  switch (record.kind) {
    case RecordKind::kState:
    case RecordKind::kChange:
    case RecordKind::kDeletion:
    case RecordKind::kMessageHeld:
    case RecordKind::kMessageTaken:
    case RecordKind::kRequest:
      return ApplyOfInstance(record, source);
    case RecordKind::kRefusal:
    case RecordKind::kPurge:
      return true;
    case RecordKind::kAcknowledgement:
      while (!in.empty()) {
        const Ack ack = ReadAck(in, shard_count);
        if (in.ok() && IsNews(source, ack.shards.from_shard)) partition_.outbox().Acknowledge(ack);
      }
      return in.ok();
    case RecordKind::kDelivery: {
      // Where the sender's records are read too, the delivery serves as its acknowledgement.
      const auto [reversed, number] = ReadAck(in, shard_count);
      if (in.ok() && IsNews(source, reversed.to_shard))
        partition_.outbox().Acknowledge({{reversed.to_shard, reversed.from_shard}, number});
      in = ByteReader(record.body);
      [[fallthrough]];
    }
    case RecordKind::kMessageSent:
    case RecordKind::kShardTotals: {
      const int shard = in.Below(shard_count);
      if (!in.ok() || !IsNews(source, shard)) return in.ok();
      if (record.kind != RecordKind::kShardTotals) return partition_.outbox().Restore(record);
      int64_t& floor = partition_.shard(shard).floor;
      floor = std::max(floor, static_cast<int64_t>(in.Varint()));
      return in.ok();
    }
    case RecordKind::kBatch:
      return world_.runner().batches().Restore(
          record, [&](int shard) { return shard < shard_count && IsNews(source, shard); });
    default:
      return false;
  }
}

bool ShardLoader::ApplyOfInstance(const Record& record, const Source& source) {
  const uint64_t hash = HashId(record.instance_id());
  const int shard = ShardOfHash(hash, partition_.shard_count());
  if (record.is_row()) {
    const int bucket = BucketOfHash(hash);
    const std::vector<Position>& positions = news_from_[shard].by_bucket;
    const bool is_news = source.shard == kNone
                             ? !positions.empty() && source.position >= positions[bucket]
                             : source.shard == shard && bucket >= source.buckets.first &&
                                   bucket < source.buckets.end;
    return !is_news || RestoreInstance(hash, record, /*is_saved=*/source.shard != kNone);
  }
  if (!IsNews(source, shard)) return true;
  if (record.kind == RecordKind::kRequest) return world_.runner().requests().Restore(hash, record);
  if (!world_.inbox().Restore(partition_.shard(shard), record)) return false;
  if (record.kind == RecordKind::kMessageHeld) {
    sharer_.Share(
        partition_.shard(shard).mailboxes[record.instance_id()].envelopes.back().message.data);
  }
  return true;
}

// The values are moved, so that the edit changes them in place.
bool ShardLoader::TakeBase(uint64_t hash) {
  const Layout& layout = change_.definition->layout();
  std::optional<MutableRow> base;
  if (const std::optional<RowRef> ref = partition_.ShardOf(hash).Find(hash, change_.id);
      ref.has_value() && live_->id == change_.definition->id) {
    if (ref->table->definition() == live_) base = ref->row();
  } else if (const auto stored = in_stored_layout_.find(change_.id);
             stored != in_stored_layout_.end()) {
    if (&stored->second.view().layout() == &layout) base = stored->second.row();
  }
  if (!base.has_value() || !change_.edit.has_value()) return false;
  const MutableRow row = change_.after_row.row();
  std::move(base->values(), base->values() + layout.transient_slot, row.values());
  return ApplyEdit(change_.edit->variables, row);
}

bool ShardLoader::RestoreInstance(uint64_t hash, const Record& record, bool is_saved) {
  if (!change_.ReadState(record, definitions_)) return false;
  const Definition& stored = *change_.definition;
  if (live_for_ != &stored) {
    live_for_ = &stored;
    live_ = catalog_.Find(stored.name, stored.version).value_or(nullptr);
  }
  Shard& shard = partition_.ShardOf(hash);
  // A version is deleted only when unused, so a later record deletes or migrates this instance.

  if (record.is_edit && live_ != nullptr && !TakeBase(hash)) return false;
  if (change_.deleted) shard.RaiseFloor(change_.after_row.view());
  if (change_.deleted || live_ == nullptr) {
    if (const std::optional<RowRef> ref = shard.Find(hash, change_.id)) shard.Remove(*ref);
    return true;
  }
  if (live_->id != stored.id) return RestoreInNewLayout(hash);
  if (!record.is_edit) sharer_.Share(change_.after_row.row(), *live_);
  const RowRef ref = partition_.Restore(hash, live_, change_.id, change_.after_row.view());
  if (!is_saved) ref.table->unsaved.Set(ref.handle.row, true);
  return true;
}

bool ShardLoader::RestoreInNewLayout(uint64_t hash) {
  const Definition& stored = *change_.definition;
  const RowView row = change_.after_row.view();
  partition_.AdvanceNow(change_.time);
  Stepper& stepper = partition_.BeginDraft(*live_, change_.id);
  const auto [matches, is_new] = correspondences_.try_emplace(stored.id);
  if (is_new) matches->second = Correspondence::ByName(stored.layout(), live_->machine->parts());
  stepper.Migrate(row, matches->second, Value());
  if (stepper.context().failed()) {
    problem_ = absl::FailedPreconditionError(
        absl::StrCat("this program cannot carry over the stored instance ", Quote(change_.id), ": ",
                     stepper.context().error().message()));
    return false;
  }
  sharer_.Share(stepper.context().row(), *live_);
  const RowRef ref = partition_.Restore(hash, live_, change_.id, stepper.context().row());
  ref.table->unsaved.Set(ref.handle.row, true);
  in_stored_layout_[change_.id] = std::move(change_.after_row);
  return true;
}

}  // namespace statehive
