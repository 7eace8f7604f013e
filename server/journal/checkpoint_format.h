// The blobs of a shard's checkpoint. docs/storage-format.md gives their bytes.
//
//   pieces  Its instances, by runs of buckets. Each is of its own moment, and is replaced on its
//   own. parts   Its remembered requests, and other records that are too many for the head. head
//   Written last. It says where replay begins, names the parts, and has the other records.
//
// These functions keep no state.
#ifndef STATEHIVE_SERVER_JOURNAL_CHECKPOINT_FORMAT_H_
#define STATEHIVE_SERVER_JOURNAL_CHECKPOINT_FORMAT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/world/checkpoint.h"
#include "server/store/store.h"

namespace statehive {

inline constexpr absl::string_view kCheckpointPrefix = "checkpoint/";
std::string CheckpointKey(int shard);
std::string PieceKey(int shard, int end_bucket);
std::string PartKey(int shard, uint64_t number);
// The shard whose checkpoint has a blob with this key, or kNone.
int ShardOfCheckpointKey(absl::string_view key);

struct CheckpointInfo {
  Position position = 0;   // The checkpoint holds all that earlier entries did to its shard.
  size_t bytes = 0;        // Of all its blobs.
  bool has_edits = false;  // Whether the journal has ever had edits, as far as its writer knew.
};

struct Piece {
  // Views into `bytes`. Nothing if they are damaged.
  static std::optional<Piece> Decode(absl::string_view bytes);
  std::string Encode() const;

  Position position = 0;
  Micros time = 0;
  WrittenPiece contents;
  absl::string_view records;
};

struct Head {
  // The start of the bytes is enough for `info`, given the size of them all.
  static std::optional<Head> Decode(absl::string_view bytes, size_t size);
  // Gives the head's blob last, after any parts that it needs for its records. Those are numbered
  // from `next_part` on, and added to `parts`.
  std::vector<Blob> Encode(int shard, size_t part_bytes, uint64_t& next_part);
  // Fills in the two positions of an encoded head.
  static void SetPositions(std::string& bytes, Position position, Position rest_position);

  CheckpointInfo info;
  Micros time = 0;
  // Format 1 has no pieces. Its instances are among the head's records.
  bool has_pieces = true;
  Position rest_position = 0;  // The parts and the head's records are of this moment.
  std::vector<uint64_t> parts;
  absl::string_view records;
};

// All that is stored of one shard's checkpoint, in order of key.
struct CheckpointBlobs {
  static absl::StatusOr<CheckpointBlobs> Read(Store& store, int shard);

  std::optional<std::string> head;
  std::vector<Blob> pieces;
  std::vector<Blob> parts;
};

// What the heads say, by shard.
absl::StatusOr<std::vector<CheckpointInfo>> ReadCheckpointInfos(SharedStore& store,
                                                                int shard_count);

}  // namespace statehive

#endif  // STATEHIVE_SERVER_JOURNAL_CHECKPOINT_FORMAT_H_
