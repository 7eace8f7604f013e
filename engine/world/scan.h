// Reads a whole shard, for counts, lists and watches. The result is bytes, so that it can be sent
// between nodes.
//
// Not thread-safe: call ScanShard on the thread that drives the world.
#ifndef STATEHIVE_ENGINE_WORLD_SCAN_H_
#define STATEHIVE_ENGINE_WORLD_SCAN_H_

#include <cstdint>
#include <string>
#include <utility>

#include "engine/instances/partition.h"
#include "engine/records/filter.h"

namespace statehive {

struct ScanRequest {
  enum class Kind : uint8_t {
    kCount,       // The number of matches, then the name and count of each leaf that has some.
    kIds,         // Each id as text, including those for which `where` fails.
    kStates,      // State records.
    kPage,        // Snapshots, in an order that depends only on their ids.
    kCheckpoint,  // The bytes of its checkpoint. Only a server can answer this.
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

inline constexpr int kMaxPieceBits = 6;
inline uint32_t PieceOfHash(uint64_t hash, int piece_bits) {
  return static_cast<uint32_t>(hash >> (64 - kMaxPieceBits)) >> (kMaxPieceBits - piece_bits);
}

// A page ends with the instance that takes it past this.
inline constexpr size_t kMaxPageBytes = 2'000'000;
// Roughly the instance's size as a protobuf message.
size_t EstimateBytes(const InstanceView& instance);

absl::StatusOr<ScanResult> ScanShard(Partition& partition, Shard& shard,
                                     const ScanRequest& request);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_WORLD_SCAN_H_
