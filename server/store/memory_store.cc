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

absl::Status MemoryStore::ReadBlobsFrom(absl::string_view prefix, std::string from,
                                        BlobVisitor visit) {
  for (;; from.push_back('\0')) {
    std::unique_lock lock(mutex_);
    const auto next = blobs_.lower_bound(from);
    if (next == blobs_.end() || !absl::StartsWith(next->first, prefix)) return absl::OkStatus();
    from = next->first;
    const std::string bytes = next->second;
    lock.unlock();
    if (absl::Status status = visit(from, bytes); !status.ok()) return status;
  }
}

absl::Status MemoryStore::Trim(Position position) {
  const std::lock_guard lock(mutex_);
  while (!journal_.empty() && journal_.front().end() <= position) journal_.pop_front();
  return absl::OkStatus();
}

}  // namespace statehive
