// Completes an edit record, by following its links back to a whole row. It remembers the rows that
// it has built, so a reader who goes through the journal in order follows one link for each edit.
//
// Thread-safe.
#ifndef STATEHIVE_SERVER_JOURNAL_BASE_READER_H_
#define STATEHIVE_SERVER_JOURNAL_BASE_READER_H_

#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <utility>

#include "absl/container/btree_map.h"
#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "engine/records/records.h"
#include "server/journal/journal.h"

namespace statehive {

class BaseReader {
 public:
  // It keeps about `memory` bytes of rows.
  BaseReader(Journal& journal, size_t memory)
      : journal_(journal), latest_{memory}, superseded_{memory / 16} {}

  // Gives `change`, which is an edit in `entry`, its base. OUT_OF_RANGE if that is trimmed.
  absl::Status Complete(const JournalEntry& entry, DefinitionCache& definitions,
                        StoredChange& change);

 private:
  using Place = std::pair<int64_t, uint64_t>;  // A log, and an offset in it.
  using Row = std::shared_ptr<const OwnedRow>;
  struct Known {
    Place place;
    Row row;
    DefinitionPtr definition;  // Keeps the row's layout alive.
    size_t bytes = 0;
    bool is_superseded = false;
  };
  // Oldest first.
  struct Queue {
    size_t max_bytes = 0;
    size_t bytes = 0;
    std::list<Known> rows;
  };

  absl::StatusOr<Row> Build(Place place, DefinitionCache& definitions);
  absl::StatusOr<JournalEntry> EntryAt(Place place);
  Row Recall(Place place);
  // Only a slower reader will want the row that a later one was built from, so that goes first.
  void Remember(Known known, Place built_from);
  void Shorten(Queue& queue);

  Journal& journal_;
  std::mutex mutex_;  // Guards the rest.
  Queue latest_;
  Queue superseded_;
  absl::flat_hash_map<Place, std::list<Known>::iterator> rows_;
  absl::btree_map<Place, JournalEntry> entries_;  // By their end.
  std::list<Place> entry_order_;
  size_t entry_bytes_ = 0;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_JOURNAL_BASE_READER_H_
