#include "server/query/backup.h"

#include <xxhash.h>

#include <string>
#include <utility>
#include <vector>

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

absl::Status WriteCheckpoints(Hive& hive, FrameWriter& frames) {
  const Filter everything;
  for (int shard = 0; shard < hive.header().shard_count; ++shard) {
    absl::StatusOr<std::vector<ScanResult>> copy =
        hive.scanner().Scan({shard}, {ScanRequest::Kind::kCheckpoint, &everything});
    if (!copy.ok()) return copy.status();
    absl::Status added =
        frames.AddBlob(FrameKind::kBlob, {CheckpointKey(shard), std::move(copy->front().bytes)});
    if (!added.ok()) return added;
  }
  return absl::OkStatus();
}

absl::Status WriteEntries(Journal& journal, Position from, Position end, FrameWriter& frames) {
  while (from < end) {
    const absl::StatusOr<std::vector<JournalEntry>> entries = journal.Read(from, kBackupChunkBytes);
    if (absl::IsOutOfRange(entries.status())) {
      return absl::AbortedError("the backup fell too far behind the server's writes; try again");
    }
    if (!entries.ok()) return entries.status();
    for (const JournalEntry& entry : *entries) {
      if (entry.start >= end) break;
      if (absl::Status added = frames.AddEntry(entry); !added.ok()) return added;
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
  if (status.ok()) status = WriteCheckpoints(hive, frames);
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
  Blob checkpoint{CheckpointKey(shard)};
  absl::Status status = ReadFrames(backup, [&](FrameKind kind, ByteReader& in) {
    if (kind == FrameKind::kHeader && in.Text() == StoreHeader::kKey)
      header = StoreHeader::Decode(in.rest());
    if (kind == FrameKind::kBlob && in.Text() == checkpoint.key)
      checkpoint.bytes = std::string(in.rest());
    return header.status();
  });
  const absl::StatusOr<StoreHeader> own = ReadHeader(store, 1);
  status.Update(header.status());
  status.Update(own.status());
  if (!status.ok()) return status;
  if (header->store_id != own->store_id || checkpoint.bytes.empty())
    return absl::FailedPreconditionError("the backup is of another store");
  const Position position = ByteReader(checkpoint.bytes).Word();
  const absl::StatusOr<std::vector<JournalEntry>> next = store.ReadJournal(position, 1);
  if (!next.ok()) return next.status();
  if (!next->empty() && next->front().start > position) {
    return absl::FailedPreconditionError(
        "the journal no longer reaches back to this backup; use a later one, or restore all of it "
        "into an empty database");
  }
  return store.Write({}, {checkpoint});
}

}  // namespace statehive
