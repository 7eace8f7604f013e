#include "server/journal/journal_reader.h"

namespace statehive {

void JournalReader::Remember(absl::Span<const JournalEntry> entries) {
  const std::lock_guard lock(mutex_);
  for (const JournalEntry& entry : entries) by_end_.try_emplace(entry.end(), entry);
  while (!by_end_.empty() && by_end_.begin()->first + kBytes <= by_end_.rbegin()->first) {
    by_end_.erase(by_end_.begin());
  }
}

std::vector<JournalEntry> JournalReader::ReadRemembered(Position from, size_t max_bytes) {
  const std::lock_guard lock(mutex_);
  std::vector<JournalEntry> entries;
  size_t bytes = 0;
  for (auto next = by_end_.upper_bound(from);
       next != by_end_.end() && next->second.start <= from && bytes < max_bytes; ++next) {
    entries.push_back(next->second);
    bytes += next->second.bytes->size();
    from = next->first;
  }
  return entries;
}

absl::StatusOr<std::vector<JournalEntry>> JournalReader::Read(Position from, Position end,
                                                              size_t max_bytes) {
  if (from >= end) return std::vector<JournalEntry>();
  std::vector<JournalEntry> entries = ReadRemembered(from, max_bytes);
  std::unique_lock fetching(fetching_, std::defer_lock);
  if (entries.empty() && from + kBytes > end) {
    fetching.lock();
    entries = ReadRemembered(from, max_bytes);
  }
  if (entries.empty()) {
    absl::StatusOr<std::vector<JournalEntry>> stored = store_.ReadJournal(from, max_bytes);
    if (!stored.ok()) return stored;
    if (stored->empty() || stored->front().start > from) {
      return absl::OutOfRangeError("that part of the history is past --retention");
    }
    entries = *std::move(stored);
  }
  std::erase_if(entries, [&](const JournalEntry& entry) { return entry.end() > end; });
  if (fetching.owns_lock()) Remember(entries);
  return entries;
}

}  // namespace statehive
