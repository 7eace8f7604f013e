// The newest entries of the journal, so that watchers who keep up never reach the store. There may
// be gaps between them. Thread-safe.
#ifndef STATEHIVE_SERVER_JOURNAL_RECENT_ENTRIES_H_
#define STATEHIVE_SERVER_JOURNAL_RECENT_ENTRIES_H_

#include <cstdint>
#include <mutex>
#include <vector>

#include "absl/container/btree_map.h"
#include "server/store/store.h"

namespace statehive {

class RecentEntries {
 public:
  static constexpr uint64_t kBytes = 8 << 20;

  void Add(absl::Span<const JournalEntry> entries);
  // As Store::ReadJournal, but it stops at a gap.
  std::vector<JournalEntry> Read(Position from, size_t max_bytes);

 private:
  std::mutex mutex_;
  absl::btree_map<Position, JournalEntry> by_end_;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_JOURNAL_RECENT_ENTRIES_H_
