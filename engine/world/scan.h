// Reads a whole shard, for counts, lists and watches. The result is bytes, so that it can be sent
// between nodes.
//
// Not thread-safe: call ScanShard on the thread that drives the world.
#ifndef STATEHIVE_ENGINE_WORLD_SCAN_H_
#define STATEHIVE_ENGINE_WORLD_SCAN_H_

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "engine/partition/partition.h"
#include "engine/records/filter.h"

namespace statehive {

struct ScanRequest {
  enum class Kind : uint8_t {
    kCount,   // The number of matches, then the name and count of each leaf that has some.
              // With a key in the filter, also of each group, whose name follows kGroupMark.
    kIds,     // Each id as text, including those for which `where` fails.
    kStates,  // State records.
    kPage,    // Snapshots, in an order that depends only on their ids.
    kSorted,  // The first SortKeys after the one in `after_id`, by the filter's key. In no order.
    // For a backup; only a server can answer it. A piece of a checkpoint, from the bucket `piece`
    // on. For kBuckets, the time and the shard's other records.
    kCheckpoint,
  };

  Kind kind = Kind::kCount;
  const Filter* filter = nullptr;
  std::string after_id;  // For a page; empty at the start of the shard.
  size_t max_rows = 0;   // For a page.
  // With kStates, only the ids of this one of 2^piece_bits pieces of the shard.
  int piece_bits = 0;
  uint32_t piece = 0;
};

struct ScanResult {
  std::string bytes;
  uint64_t position = 0;  // With kStates: where in the server's journal the later changes begin.
  // With kPage, it reached kMaxPageBytes. With kStates, it is empty: ask for smaller pieces.
  bool cut_short = false;
  FilterErrors errors;
};

// No state's path starts with this.
inline constexpr absl::string_view kGroupMark("\0", 1);
inline constexpr size_t kMaxGroups = 10'000;

inline constexpr int kMaxPieceBits = 6;
inline uint32_t PieceOfHash(uint64_t hash, int piece_bits) {
  return static_cast<uint32_t>(hash >> (64 - kMaxPieceBits)) >> (kMaxPieceBits - piece_bits);
}

// A page ends with the instance that takes it past this.
inline constexpr size_t kMaxPageBytes = 2'000'000;
// Roughly the instance's size as a protobuf message.
size_t EstimateBytes(const InstanceView& instance);

// Visits the matches, table by table. `with_errors` adds those for which `where` fails.
void ForEachMatch(Partition& partition, Shard& shard, Matcher& matcher,
                  absl::FunctionRef<void(const RowRef&)> visit, bool with_errors = false);

// Reads one shard. That usually takes one call. But a costly `where` would keep the shard's
// instances waiting, so then each call reads only the ids in a range of ranks, which follow from
// the ids' hashes. An instance that lives throughout is still seen exactly once.
class ShardScan {
 public:
  // The request's filter outlives it.
  explicit ShardScan(const ScanRequest& request);
  ShardScan(const ShardScan&) = delete;
  ShardScan& operator=(const ShardScan&) = delete;

  // Returns nothing while there is more to do.
  std::optional<absl::StatusOr<ScanResult>> Continue(Partition& partition, Shard& shard);

 private:
  bool MayEvaluate(absl::string_view id);
  void ReadRange(Partition& partition, Shard& shard, ByteWriter& out);
  ScanResult Finish();

  ScanRequest request_;
  Matcher matcher_;
  uint32_t from_rank_ = 0;
  uint32_t rank_count_;

  // Of the present call.
  int64_t work_limit_ = 0;
  bool passed_limit_ = false;
  size_t rows_in_range_ = 0;

  // Of the ranges that have been read.
  size_t rows_ = 0;
  ScanResult result_;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_WORLD_SCAN_H_
