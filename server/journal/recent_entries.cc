#include "server/journal/recent_entries.h"

namespace statehive {

void RecentEntries::Add(absl::Span<const JournalEntry> entries) {
  const std::lock_guard lock(mutex_);
  for (const JournalEntry& entry : entries) by_end_.try_emplace(entry.end(), entry);
  while (!by_end_.empty() && by_end_.begin()->first + kBytes <= by_end_.rbegin()->first) {
    by_end_.erase(by_end_.begin());
  }
}

std::vector<JournalEntry> RecentEntries::Read(Position from, size_t max_bytes) {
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

}  // namespace statehive
