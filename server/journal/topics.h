// Sorts changes by what watchers ask for: ids, an id prefix, a pending task or a definition. A
// change costs a few look-ups and one copy for each of its topics, however many watchers those
// have.
//
// Not thread-safe.
#ifndef STATEHIVE_SERVER_JOURNAL_TOPICS_H_
#define STATEHIVE_SERVER_JOURNAL_TOPICS_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "engine/records/filter.h"
#include "server/journal/entry.h"

namespace statehive {

// The latest changes of one topic. An offset counts all the bytes that it has ever held.
struct Topic {
  uint64_t end_offset() const { return first_offset + changes.size(); }
  void Clear() {
    first_offset = end_offset();
    std::string().swap(changes);
  }

  std::string changes;  // For each: the varint of its position, and the record.
  uint64_t first_offset = 0;
  int watchers = 0;
  bool has_news = false;  // During Topics::Sort.
};

class Topics {
 public:
  // The narrowest topic with every change that can match `filter`. Null if there is none.
  Topic* Join(const Filter& filter);
  void Leave(const Filter& filter, Topic* topic);
  bool empty() const { return count_ == 0; }

  // Adds the changes to their topics, and gives the topics that got any. A topic keeps about
  // `bytes_for_each` of its watchers; one that falls further behind goes back to the journal.
  std::vector<const Topic*> Sort(absl::Span<const JournalEntry> entries, const Catalog& catalog,
                                 size_t bytes_for_each);

 private:
  using ByName = absl::flat_hash_map<std::string, std::unique_ptr<Topic>>;
  struct OfDefinition {
    std::vector<Topic*> always;
    std::vector<std::pair<absl::string_view, Topic*>> if_task_pending;
  };

  // The map and the key of the filter's topic. The map is null for ids, and where there is no
  // topic.
  std::pair<ByName*, absl::string_view> PlaceOf(const Filter& filter);
  OfDefinition TopicsOf(const Definition* definition, const Catalog& catalog) const;

  int count_ = 0;
  // A watcher of ids has a topic of its own.
  absl::flat_hash_map<const Filter*, std::unique_ptr<Topic>> own_;
  absl::flat_hash_map<std::string, std::vector<Topic*>> by_id_;
  ByName by_prefix_;
  absl::btree_map<size_t, int> watchers_by_prefix_length_;
  ByName by_task_;
  ByName by_definition_;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_JOURNAL_TOPICS_H_
