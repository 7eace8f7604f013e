#include "server/store/memory_store.h"

#include <algorithm>

#include "absl/strings/match.h"

namespace statehive {

absl::Status MemoryStore::Write(absl::Span<const JournalEntry> entries,
                                absl::Span<const Blob> blobs) {
  const std::lock_guard lock(mutex_);
  journal_.insert(journal_.end(), entries.begin(), entries.end());
  for (const Blob& blob : blobs) {
    if (blob.bytes.empty()) {
      blobs_.erase(blob.key);
    } else {
      blobs_[blob.key] = blob.bytes;
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<JournalEntry>> MemoryStore::ReadJournal(Position from,
                                                                   size_t max_bytes) {
  const std::lock_guard lock(mutex_);
  std::vector<JournalEntry> entries;
  size_t bytes = 0;
  for (auto next = std::ranges::upper_bound(journal_, from, {}, &JournalEntry::end);
       next != journal_.end() && bytes < max_bytes; ++next) {
    entries.push_back(*next);
    bytes += next->bytes->size();
  }
  return entries;
}

absl::Status MemoryStore::ReadBlobs(absl::string_view prefix, BlobVisitor visit) {
  std::unique_lock lock(mutex_);
  std::vector<Blob> found;
  for (const auto& [key, bytes] : blobs_) {
    if (absl::StartsWith(key, prefix)) found.push_back({key, bytes});
  }
  lock.unlock();
  for (const Blob& blob : found) {
    if (absl::Status status = visit(blob.key, blob.bytes); !status.ok()) return status;
  }
  return absl::OkStatus();
}

absl::Status MemoryStore::Trim(Position position) {
  const std::lock_guard lock(mutex_);
  while (!journal_.empty() && journal_.front().end() <= position) journal_.pop_front();
  return absl::OkStatus();
}

}  // namespace statehive
