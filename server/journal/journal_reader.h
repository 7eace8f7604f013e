// Reads the journal's entries. It keeps the newest in memory, so that watchers who keep up never
// reach the store.
//
// Thread-safe.
#ifndef STATEHIVE_SERVER_JOURNAL_JOURNAL_READER_H_
#define STATEHIVE_SERVER_JOURNAL_JOURNAL_READER_H_

#include <cstdint>
#include <mutex>
#include <vector>

#include "absl/container/btree_map.h"
#include "server/store/store.h"

namespace statehive {

class JournalReader {
 public:
  explicit JournalReader(Store& store) : store_(store) {}

  void Remember(absl::Span<const JournalEntry> entries);
  // As Store::ReadJournal, but only up to `end`. OUT_OF_RANGE when the entry at `from` is gone.
  absl::StatusOr<std::vector<JournalEntry>> Read(Position from, Position end, size_t max_bytes);

 private:
  static constexpr uint64_t kBytes = 8 << 20;

  // Stops at a gap, which is where a shared store's entries have not been read yet.
  std::vector<JournalEntry> ReadRemembered(Position from, size_t max_bytes);

  Store& store_;
  // Held while reading a shared store's newest entries, so that watchers share one read.
  std::mutex fetching_;
  std::mutex mutex_;  // Guards `by_end_`.
  absl::btree_map<Position, JournalEntry> by_end_;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_JOURNAL_JOURNAL_READER_H_
