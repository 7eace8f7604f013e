#include "server/history/segment_io.h"

#include <algorithm>

#include "absl/random/random.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "server/journal/store_header.h"

namespace statehive {
namespace {

constexpr size_t kChunkBytes = 128 << 10;

// A chunk's key has the hash of its last item, so the first key from a hash on is where that
// begins.
std::string KeyFrom(absl::string_view prefix, uint64_t hash) {
  return absl::StrFormat("%s%016x/", prefix, hash);
}

}  // namespace

SegmentWriter::SegmentWriter() { segment_.id = absl::Uniform<uint64_t>(absl::BitGen()) | 1; }

void SegmentWriter::Add(const Item& item) {
  if (chunk_.size() >= kChunkBytes) EndChunk();
  const size_t before = chunk_.size();
  chunk_.Add(item);
  last_hash_ = item.hash;
  Segment::Share& share = segment_.shares[{item.definition, item.is_transition}];
  share = {share.bytes + chunk_.size() - before, std::min(share.oldest, item.time),
           std::max(share.newest, item.time)};
}

void SegmentWriter::EndChunk() {
  raw_bytes_ += chunk_.size();
  chunks_.push_back({absl::StrFormat("%s%08d", KeyFrom(Segment::Prefix(segment_.id), last_hash_),
                                     segment_.chunks++),
                     chunk_.Finish()});
  stored_bytes_ += chunks_.back().bytes.size();
}

Segment SegmentWriter::Finish() {
  if (chunk_.size() == 0) return segment_;
  last_hash_ = UINT64_MAX;  // So that every search finds a chunk.
  EndChunk();
  const double ratio = static_cast<double>(stored_bytes_) / static_cast<double>(raw_bytes_);
  for (auto& [kind, share] : segment_.shares)
    share.bytes = 1 + static_cast<uint64_t>(static_cast<double>(share.bytes) * ratio);
  return segment_;
}

SegmentReader::SegmentReader(Store& store, const Segment& segment, absl::string_view only_id)
    : store_(store),
      prefix_(Segment::Prefix(segment.id)),
      chunk_count_(segment.chunks),
      only_id_(only_id),
      from_(KeyFrom(prefix_, only_id.empty() ? 0 : HashId(only_id))) {
  if (only_id.empty()) next_chunk_ = 0;
}

const Item* SegmentReader::Peek() {
  while (next_ == items_.size() && !is_at_end_ && status_.ok()) ReadNextChunk();
  return next_ < items_.size() ? &items_[next_] : nullptr;
}

void SegmentReader::ReadNextChunk() {
  const absl::StatusOr<std::optional<Blob>> found = ReadNextBlob(store_, prefix_, from_);
  status_ = found.status();
  if (!status_.ok()) return;
  const Blob blob = found->value_or(Blob());
  uint64_t number = 0;
  if (!absl::SimpleAtoi(blob.key.substr(blob.key.rfind('/') + 1), &number) ||
      number != next_chunk_.value_or(number)) {
    status_ = absl::AbortedError("a part of the archived history is missing");
    return;
  }
  absl::StatusOr<std::vector<Item>> items = ReadChunk(blob.bytes, only_id_);
  status_ = items.status();
  if (!status_.ok()) return;
  items_ = *std::move(items);
  next_ = 0;
  next_chunk_ = number + 1;
  is_at_end_ = number + 1 == chunk_count_ ||
               (!only_id_.empty() && !blob.key.starts_with(KeyFrom(prefix_, HashId(only_id_))));
  from_ = blob.key + "!";
}

}  // namespace statehive
