#include "server/query/backup.h"

#include <xxhash.h>

#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"

namespace statehive {
namespace {

constexpr absl::string_view kBackupMagic = "statehive backup\n";
constexpr size_t kBackupChunkBytes = 1 << 20;

// A frame is its length, its kind and contents, and a hash of those seeded with the last frame's.
enum class FrameKind : uint8_t { kHeader, kBlob, kEntry, kEnd };

class FrameWriter {
 public:
  explicit FrameWriter(absl::FunctionRef<bool(absl::string_view)> write) : write_(write) {
    out_.Raw(kBackupMagic);
  }

  absl::Status AddBlob(FrameKind kind, const Blob& blob) {
    ByteWriter head;
    head.Text(blob.key);
    return Add(kind, head.view(), blob.bytes);
  }
  absl::Status AddEntry(const JournalEntry& entry) {
    ByteWriter head;
    head.Varint(entry.start);
    return Add(FrameKind::kEntry, head.view(), *entry.bytes);
  }
  absl::Status Add(FrameKind kind, absl::string_view head, absl::string_view rest) {
    out_.Word(1 + head.size() + rest.size());
    const size_t begin = out_.size();
    out_.Byte(static_cast<uint8_t>(kind));
    out_.Raw(head);
    out_.Raw(rest);
    out_.Word(hash_ = XXH3_64bits_withSeed(out_.view().data() + begin, out_.size() - begin, hash_));
    if (out_.size() < kBackupChunkBytes && kind != FrameKind::kEnd) return absl::OkStatus();
    for (size_t sent = 0; sent < out_.size(); sent += kBackupChunkBytes) {
      if (!write_(out_.view().substr(sent, kBackupChunkBytes))) {
        return absl::CancelledError("the backup was cancelled");
      }
    }
    out_.Clear();
    return absl::OkStatus();
  }

 private:
  absl::FunctionRef<bool(absl::string_view)> write_;
  ByteWriter out_;
  uint64_t hash_ = 0;
};

absl::Status WriteCheckpoint(Hive& hive, int shard, FrameWriter& frames) {
  const Filter everything;
  Head head{.info = {.position = UINT64_MAX, .has_edits = hive.journal().retention().has_edits()}};
  for (int bucket = 0;;) {
    const absl::StatusOr<std::vector<ScanResult>> copies =
        hive.scanner().Scan({shard}, {.kind = ScanRequest::Kind::kCheckpoint,
                                      .filter = &everything,
                                      .piece = static_cast<uint32_t>(bucket)});
    if (!copies.ok()) return copies.status();
    const ScanResult& copy = copies->front();
    head.info.position = std::min(head.info.position, copy.position);
    head.info.bytes += copy.bytes.size();
    absl::Status status;
    if (bucket == kBuckets) {
      ByteReader in(copy.bytes);
      head.time = static_cast<Micros>(in.Word());
      head.rest_position = copy.position;
      head.records = in.rest();
      uint64_t next_part = 0;
      for (const Blob& blob : head.Encode(shard, hive.options().piece_bytes, next_part)) {
        if (status.ok()) status = frames.AddBlob(FrameKind::kBlob, blob);
      }
      return status;
    }
    std::optional<Piece> piece = Piece::Decode(copy.bytes);
    if (!piece.has_value()) return absl::InternalError("a bad piece of a checkpoint");
    piece->position = copy.position;
    bucket = piece->contents.buckets.end;
    status = frames.AddBlob(FrameKind::kBlob, {PieceKey(shard, bucket), piece->Encode()});
    if (!status.ok()) return status;
  }
}

// A backup has one log, so the links of a cluster's edits must become positions in the journal.
class Relinker {
 public:
  JournalEntry Relink(const JournalEntry& entry) {
    if (entry.log == 0) return entry;
    auto& shifts = shifts_[entry.log];
    if (shifts.empty() || shifts.rbegin()->second != entry.start - entry.offset)
      shifts[entry.offset] = entry.start - entry.offset;
    const auto bytes = std::make_shared<std::string>(*entry.bytes);
    for (ByteReader in = RecordsOf(entry); !in.empty();) {
      const Record record = ReadRecord(in);
      const absl::string_view word = record.is_edit ? BaseLinkBytes(record) : "";
      const BaseLink link = BaseLink::FromWord(ByteReader(word).Word());
      if (word.empty() || link.in_same_entry) continue;
      const auto after = shifts.upper_bound(link.offset);
      // No record is at 0, which stands for a base from before the backup's history.
      const uint64_t moved =
          BaseLink{after == shifts.begin() ? 0 : link.offset + std::prev(after)->second}.word();
      std::memcpy(bytes->data() + (word.data() - entry.bytes->data()), &moved, sizeof(moved));
    }
    return {entry.start, bytes};
  }

 private:
  // By log, and by the offset from which it holds: a position minus its offset.
  absl::flat_hash_map<int64_t, absl::btree_map<uint64_t, uint64_t>> shifts_;
};

absl::Status WriteEntries(Journal& journal, Position from, Position end, FrameWriter& frames) {
  Relinker relinker;
  while (from < end) {
    const absl::StatusOr<std::vector<JournalEntry>> entries = journal.Read(from, kBackupChunkBytes);
    if (absl::IsOutOfRange(entries.status())) {
      return absl::AbortedError("the backup fell too far behind the server's writes; try again");
    }
    if (!entries.ok()) return entries.status();
    for (const JournalEntry& entry : *entries) {
      if (entry.start >= end) break;
      if (absl::Status added = frames.AddEntry(relinker.Relink(entry)); !added.ok()) return added;
      from = entry.end();
    }
  }
  return absl::OkStatus();
}

// Visits every frame before the end frame, and fails if that is missing.
absl::Status ReadFrames(std::istream& in,
                        absl::FunctionRef<absl::Status(FrameKind, ByteReader&)> visit) {
  const std::streamoff size = in.seekg(0, std::ios::end).tellg();
  in.seekg(0);
  const auto read = [&](uint64_t count) {
    std::string bytes(in && count <= static_cast<uint64_t>(size - in.tellg()) ? count : 0, '\0');
    in.read(bytes.data(), static_cast<std::streamsize>(bytes.size()));
    return bytes;
  };
  if (read(kBackupMagic.size()) != kBackupMagic) {
    return absl::InvalidArgumentError("that is not a file made by `statehive backup`");
  }
  for (uint64_t hash = 0;;) {
    const std::streamoff offset = in.tellg();
    const std::string frame = read(ByteReader(read(sizeof(uint64_t))).Word());
    hash = XXH3_64bits_withSeed(frame.data(), frame.size(), hash);
    if (frame.empty() || ByteReader(read(sizeof(uint64_t))).Word() != hash) {
      return absl::DataLossError(
          absl::StrCat("the backup is damaged or cut short at byte ", offset));
    }
    ByteReader contents(frame);
    const auto kind = static_cast<FrameKind>(contents.Byte());
    if (kind == FrameKind::kEnd) return absl::OkStatus();
    if (absl::Status visited = visit(kind, contents); !visited.ok()) return visited;
  }
}

// Whether the entry is whole and begins no earlier than `end`, which then moves past it. Recovery
// skips entries from before the checkpoints, so without this check a bad one could reach a watch.
bool EntryFollows(ByteReader& entry, Position& end) {
  const Position start = entry.Varint();
  const size_t size = entry.rest().size();
  if (!entry.ok() || start < end || start > INT64_MAX || size < kEntryHeaderBytes) return false;
  end = start + size;
  return true;
}

}  // namespace

absl::Status WriteBackup(Hive& hive, absl::FunctionRef<bool(absl::string_view)> write) {
  const RetentionPolicy::Pin pin(hive.journal().retention());
  FrameWriter frames(write);
  absl::Status status = frames.AddBlob(FrameKind::kHeader, hive.header().ToBlob());
  for (int shard = 0; shard < hive.header().shard_count && status.ok(); ++shard)
    status = WriteCheckpoint(hive, shard, frames);
  if (status.ok() && hive.keeper() != nullptr) {
    status = hive.keeper()->Copy(
        [&](const Blob& blob) { return frames.AddBlob(FrameKind::kBlob, blob); });
  }
  if (!status.ok()) return status;

  // The checkpoints are of different moments, and the journal up to `end` brings them all to one.
  const auto copy = hive.definitions().Copy();
  if (!copy.ok()) return copy.status();
  const auto& [definitions, end] = *copy;
  for (const Blob& definition : definitions) {
    if (status.ok()) status = frames.AddBlob(FrameKind::kBlob, definition);
  }
  if (status.ok()) {
    status = frames.AddBlob(FrameKind::kBlob,
                            {std::string(WallHistory::kKey), hive.clock().history()->Encode()});
  }
  if (status.ok()) status = WriteEntries(hive.journal(), pin.position(), end, frames);
  return status.ok() ? frames.Add(FrameKind::kEnd, "", "") : status;
}

absl::Status RestoreBackup(std::istream& backup, Store& store) {
  const absl::StatusOr<bool> empty = IsEmpty(store);
  if (!empty.ok()) return empty.status();
  if (!*empty) {
    return absl::FailedPreconditionError("the store is not empty; restore into a new --store");
  }
  absl::StatusOr<StoreHeader> header = absl::DataLossError("the backup has no header");
  uint64_t format = 0;  // It is kept, so that the first start can tell of an upgrade.
  Position journal_end = 0;
  absl::Status status = ReadFrames(backup, [&](FrameKind kind, ByteReader& in) {
    if (kind == FrameKind::kEntry && !EntryFollows(in, journal_end)) {
      return absl::DataLossError(
          absl::StrCat("the backup's journal is damaged after its byte ", journal_end));
    }
    if (kind == FrameKind::kHeader && in.Text() == StoreHeader::kKey) {
      header = StoreHeader::Decode(in.rest());
      format = in.Varint();
    }
    return header.status();
  });
  status.Update(header.status());
  if (!status.ok()) return status;

  std::vector<JournalEntry> entries;
  std::vector<Blob> blobs;
  size_t bytes = 0;
  bool has_entries = false;
  std::string checkpoint_head;
  status = ReadFrames(backup, [&](FrameKind kind, ByteReader& in) {
    bytes += in.rest().size();
    has_entries = has_entries || kind == FrameKind::kEntry;
    if (kind == FrameKind::kBlob) {
      const Blob& blob = blobs.emplace_back(Blob{std::string(in.Text()), std::string(in.rest())});
      if (blob.key.starts_with(std::string(kCheckpointPrefix)))
        checkpoint_head = blob.bytes.substr(0, 2 * sizeof(uint64_t));
    }
    if (kind == FrameKind::kEntry) {
      entries.push_back({in.Varint(), std::make_shared<std::string>(in.rest())});
    }
    if (bytes < 8 * kBackupChunkBytes) return absl::OkStatus();
    bytes = 0;
    return store.Write(std::exchange(entries, {}), std::exchange(blobs, {}));
  });
  // With no history left, every checkpoint is at the journal's end. A shared store knows that
  // position only from its last entry, so give it an empty one.
  ByteReader head(checkpoint_head);
  if (const Position end = head.Word(); !has_entries && end >= kEntryHeaderBytes) {
    entries.push_back({end - kEntryHeaderBytes, std::make_shared<std::string>(head.rest())});
  }
  // The header goes last, so that a restore which is cut short leaves nothing that would open.
  blobs.push_back(StoreHeader::Make(header->shard_count).ToBlob(format));
  return status.ok() ? store.Write(entries, blobs) : status;
}

absl::Status RestoreCheckpoint(std::istream& backup, int shard, Store& store) {
  absl::StatusOr<StoreHeader> header = absl::DataLossError("the backup has no header");
  std::vector<Blob> blobs;  // The head is the last.
  absl::Status status = ReadFrames(backup, [&](FrameKind kind, ByteReader& in) {
    if (kind == FrameKind::kHeader && in.Text() == StoreHeader::kKey)
      header = StoreHeader::Decode(in.rest());
    const absl::string_view key = kind == FrameKind::kBlob ? in.Text() : "";
    if (ShardOfCheckpointKey(key) == shard)
      blobs.push_back({std::string(key), std::string(in.rest())});
    return header.status();
  });
  const absl::StatusOr<StoreHeader> own = ReadHeader(store, 1);
  status.Update(header.status());
  status.Update(own.status());
  if (!status.ok()) return status;
  if (header->store_id != own->store_id || blobs.empty())
    return absl::FailedPreconditionError("the backup is of another store");
  const Position position = ByteReader(blobs.back().bytes).Word();
  const absl::StatusOr<std::vector<JournalEntry>> next = store.ReadJournal(position, 1);
  if (!next.ok()) return next.status();
  if (!next->empty() && next->front().start > position) {
    return absl::FailedPreconditionError(
        "the journal no longer reaches back to this backup; use a later one, or restore all of it "
        "into an empty database");
  }
  const absl::StatusOr<CheckpointBlobs> damaged = CheckpointBlobs::Read(store, shard);
  if (!damaged.ok()) return damaged.status();
  for (const std::vector<Blob>* old : {&damaged->pieces, &damaged->parts}) {
    for (const Blob& blob : *old) {
      if (status.ok()) status = store.Write({}, {{blob.key, ""}});
    }
  }
  for (const Blob& blob : blobs) {
    if (status.ok()) status = store.Write({}, {&blob, 1});
  }
  return status;
}

}  // namespace statehive
