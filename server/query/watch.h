// A cursor into the journal. It holds no queue, so a slow reader costs the server no memory and
// slows no writer; one that falls behind by more than the retention gets OUT_OF_RANGE.
//
// Not thread-safe.
#ifndef STATEHIVE_SERVER_QUERY_WATCH_H_
#define STATEHIVE_SERVER_QUERY_WATCH_H_

#include <memory>
#include <string>
#include <vector>

#include "engine/records/filter.h"
#include "server/hive/hive.h"

namespace statehive {

struct WatchSpec {
  // A subscription starts at `position`. Its filter was checked when it was made, and a `where`
  // that fails counts as a match, so that no change is dropped in silence.
  enum class Start : uint8_t { kNow, kToken, kWithCurrent, kOldest, kSubscribed };

  Filter filter;
  Start start = Start::kNow;
  std::string token;
  bool skip_variable_only = false;
  // Stop after the changes that were durable when the watch began.
  bool stop_when_caught_up = false;
  // Otherwise the rows of a large instance's change may lack the variables that it left alone.
  bool with_all_variables = false;
  Position position = 0;
  absl::flat_hash_set<std::string> actions;  // If there are any, a change must publish one of them.
};

// What WatchSpec::skip_variable_only leaves out.
bool ChangedOnlyVariables(const StoredChange& change);

class Watch {
 public:
  // OnCurrent and OnChange return false when the reader has enough for now.
  class Reader {
   public:
    virtual ~Reader() = default;
    virtual bool OnCurrent(const InstanceView& instance) = 0;
    virtual bool OnChange(const StoredChange& change, bool left_filter) = 0;
    // `where` failed on these, as they are now or after a change, so they count as no match.
    virtual void OnFilterErrors(FilterErrors&&) {}
  };

  static absl::StatusOr<std::unique_ptr<Watch>> Start(std::shared_ptr<Hive> hive, WatchSpec spec);
  Watch(std::shared_ptr<Hive> hive, WatchSpec spec);

  // Reads a bounded amount without waiting for more. Gives whether the watch has caught up.
  absl::StatusOr<bool> Read(Reader& reader);
  // As in Feed::Subscription. Interrupt is thread-safe.
  void NotifyOfMore(Micros timeout, Feed::Callback callback) {
    subscription_.NotifyPast(position_, timeout, std::move(callback));
  }
  void Interrupt() { subscription_.Interrupt(); }
  // Whether the next Read may take long: it waits for the worker threads, or evaluates `where`.
  bool may_be_slow() const { return reading_current() || !spec_.filter.where.empty(); }
  // During OnChange, where that change is. Otherwise, how far the watch has read.
  Position position() const { return position_; }
  // Resumes right after what has been read. Empty while current instances are still to come.
  std::string Token() const;

 private:
  absl::Status Seek();
  absl::Status SeekOldest();
  absl::Status SeekToken();
  absl::Status ReadCurrent(Reader& reader);
  void HalvePieces();
  absl::Status ReadChanges(Reader& reader, Position end);
  absl::Status ReadExcerpt(Reader& reader);
  // `record` is the one at `position_`. Its entry may be given, which spares finding it.
  absl::StatusOr<bool> Offer(const Record& record, const JournalEntry* entry, Reader& reader);
  // Reads the record into `change_`. Gives false for an edit from before the history begins.
  absl::StatusOr<bool> ReadChange(const Record& record, const JournalEntry* entry);
  bool reading_current() const { return !unread_pieces_.empty() || !unread_current_.empty(); }

  const std::shared_ptr<Hive> hive_;
  const WatchSpec spec_;
  Matcher matcher_;
  DefinitionCache definitions_;
  StoredChange change_;
  std::shared_ptr<BaseReader> bases_;  // Null until one is needed.
  Position position_ = 0;
  Position first_end_ = 0;  // What was durable when the watch began.
  Feed::Subscription subscription_;
  Feed::Excerpt excerpt_;
  absl::string_view unread_excerpt_;
  bool told_a_change_ = false;
  // The instances whose oldest edits have been told, in a watch from the oldest change.
  absl::flat_hash_set<uint64_t> told_edits_of_;
  // Current instances are read a piece of a shard at a time, so that a slow reader holds little.
  int piece_bits_ = 0;
  // By piece: the position at which its current instances were read. Earlier changes are skipped.
  std::vector<Position> skip_before_;
  std::vector<int> unread_pieces_;
  std::string current_;
  absl::string_view unread_current_;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_QUERY_WATCH_H_
