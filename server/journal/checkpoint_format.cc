#include "server/journal/checkpoint_format.h"

#include <cstring>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "engine/records/records.h"
#include "server/journal/store_header.h"

namespace statehive {
namespace {

// In a head: after the position, the time, and the summary record's length and kind.
constexpr size_t kRestPositionOffset = 2 * sizeof(uint64_t) + 2;

// Takes the next record if it is of that kind.
std::optional<ByteReader> TakeRecord(ByteReader& in, RecordKind kind) {
  ByteReader ahead = in;
  const Record record = ReadRecord(ahead);
  if (!ahead.ok() || record.kind != kind) return std::nullopt;
  in = ahead;
  return ByteReader(record.body);
}

}  // namespace

std::string CheckpointKey(int shard) { return absl::StrCat(kCheckpointPrefix, shard); }
std::string PieceKey(int shard, int end_bucket) {
  return absl::StrFormat("piece/%d/%04d", shard, end_bucket);
}
std::string PartKey(int shard, uint64_t number) {
  return absl::StrFormat("part/%d/%012d", shard, number);
}

int ShardOfCheckpointKey(absl::string_view key) {
  const std::vector<absl::string_view> words = absl::StrSplit(key, '/');
  const bool is_of_a_checkpoint =
      words[0] == "checkpoint" || words[0] == "piece" || words[0] == "part";
  int shard = 0;
  return is_of_a_checkpoint && words.size() > 1 && absl::SimpleAtoi(words[1], &shard) ? shard
                                                                                      : kNone;
}

std::optional<Piece> Piece::Decode(absl::string_view bytes) {
  ByteReader in(bytes);
  Piece piece{in.Word(),
              static_cast<Micros>(in.Word()),
              {{in.Below(kBuckets), in.Below(kBuckets + 1)}, static_cast<size_t>(in.Count())}};
  piece.records = in.rest();
  if (!in.ok() || piece.contents.buckets.first >= piece.contents.buckets.end) return std::nullopt;
  return piece;
}

std::string Piece::Encode() const {
  ByteWriter out;
  out.Word(position);
  out.Word(time);
  out.Varint(contents.buckets.first);
  out.Varint(contents.buckets.end);
  out.Varint(contents.rows);
  return absl::StrCat(out.view(), records);
}

std::optional<Head> Head::Decode(absl::string_view bytes, size_t size) {
  ByteReader in(bytes);
  Head head{.info = {in.Word(), size}};
  if (in.ok() && in.empty() && size > bytes.size())
    return head;  // PostgreSQL's schema 1 kept no more.
  head.time = static_cast<Micros>(in.Word());
  head.rest_position = head.info.position;
  std::optional<ByteReader> summary = TakeRecord(in, RecordKind::kCheckpointSummary);
  head.has_pieces = summary.has_value();
  if (head.has_pieces) {
    head.rest_position = summary->Word();
    head.info.bytes = summary->Varint();
    head.info.has_edits = summary->Byte() != 0;
    if (!summary->ok() || head.rest_position < head.info.position) return std::nullopt;
  }
  while (std::optional<ByteReader> part = TakeRecord(in, RecordKind::kCheckpointPart))
    head.parts.push_back(part->Varint());
  head.records = in.rest();
  return in.ok() ? std::optional(std::move(head)) : std::nullopt;
}

std::vector<Blob> Head::Encode(int shard, size_t part_bytes, uint64_t& next_part) {
  std::vector<Blob> blobs;
  absl::string_view rest = records;
  for (ByteReader in(rest); !in.empty();) {
    ReadRecord(in);
    const size_t size = rest.size() - in.rest().size();
    if (size < part_bytes) continue;
    parts.push_back(next_part++);
    blobs.push_back({PartKey(shard, parts.back()), std::string(rest.substr(0, size))});
    rest = in.rest();
  }
  ByteWriter out;
  out.Word(info.position);
  out.Word(time);
  size_t begin = BeginRecord(out, RecordKind::kCheckpointSummary);
  out.Word(rest_position);
  out.Varint(info.bytes);
  out.Byte(info.has_edits ? 1 : 0);
  EndRecord(out, begin);
  for (const uint64_t part : parts) {
    begin = BeginRecord(out, RecordKind::kCheckpointPart);
    out.Varint(part);
    EndRecord(out, begin);
  }
  blobs.push_back({CheckpointKey(shard), absl::StrCat(out.view(), rest)});
  return blobs;
}

void Head::SetPositions(std::string& bytes, Position position, Position rest_position) {
  std::memcpy(bytes.data(), &position, sizeof(position));
  std::memcpy(bytes.data() + kRestPositionOffset, &rest_position, sizeof(rest_position));
}

absl::StatusOr<CheckpointBlobs> CheckpointBlobs::Read(Store& store, int shard) {
  absl::StatusOr<std::optional<std::string>> head = ReadBlob(store, CheckpointKey(shard));
  if (!head.ok()) return head.status();
  absl::StatusOr<std::vector<Blob>> pieces =
      ReadAllBlobs(store, absl::StrCat("piece/", shard, "/"));
  if (!pieces.ok()) return pieces.status();
  absl::StatusOr<std::vector<Blob>> parts = ReadAllBlobs(store, absl::StrCat("part/", shard, "/"));
  if (!parts.ok()) return parts.status();
  return CheckpointBlobs{*std::move(head), *std::move(pieces), *std::move(parts)};
}

absl::StatusOr<std::vector<CheckpointInfo>> ReadCheckpointInfos(SharedStore& store,
                                                                int shard_count) {
  const absl::StatusOr<std::vector<BlobHead>> blobs = store.ReadBlobHeads(kCheckpointPrefix);
  if (!blobs.ok()) return blobs.status();
  std::vector<CheckpointInfo> infos(shard_count);
  for (const BlobHead& blob : *blobs) {
    const int shard = ShardOfCheckpointKey(blob.key);
    const std::optional<Head> head = Head::Decode(blob.first_bytes, blob.size);
    if (shard >= 0 && shard < shard_count && head.has_value()) infos[shard] = head->info;
  }
  return infos;
}

}  // namespace statehive
