// Writes and reads the chunks of the archive's segments. Not thread-safe.
#ifndef STATEHIVE_SERVER_HISTORY_SEGMENT_IO_H_
#define STATEHIVE_SERVER_HISTORY_SEGMENT_IO_H_

#include <optional>
#include <string>
#include <vector>

#include "server/history/manifest.h"

namespace statehive {

class SegmentWriter {
 public:
  // Picks the segment's id.
  SegmentWriter();

  uint64_t id() const { return segment_.id; }
  // In the order that ChunkWriter needs.
  void Add(const Item& item);
  // The chunks that are complete since the last call.
  std::vector<Blob> TakeChunks() { return std::exchange(chunks_, {}); }
  size_t chunks_waiting() const { return chunks_.size(); }
  // Completes the last chunk.
  Segment Finish();

 private:
  void EndChunk();

  Segment segment_;
  ChunkWriter chunk_;
  std::vector<Blob> chunks_;
  uint64_t last_hash_ = 0;
  uint64_t raw_bytes_ = 0;
  uint64_t stored_bytes_ = 0;
};

// Reads a segment's items in order: all of them, or those of one instance.
class SegmentReader {
 public:
  SegmentReader(Store& store, const Segment& segment, absl::string_view only_id = {});

  // The next item, or null at the end or after an error.
  const Item* Peek();
  void Pop() { ++next_; }
  // ABORTED if a chunk is missing, as when the segment has been merged away meanwhile.
  const absl::Status& status() const { return status_; }

 private:
  void ReadNextChunk();

  Store& store_;
  const std::string prefix_;
  const uint64_t chunk_count_;
  const std::string only_id_;
  std::string from_;
  std::optional<uint64_t> next_chunk_;  // Unknown until one has been found.
  bool is_at_end_ = false;
  std::vector<Item> items_;
  size_t next_ = 0;
  absl::Status status_;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_HISTORY_SEGMENT_IO_H_
