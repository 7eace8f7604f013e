// Decides how much of the journal to keep, and when shards should be checkpointed so that the rest
// can go.
//
// Only the journal's thread may use it, except where a method says otherwise.
#ifndef STATEHIVE_SERVER_JOURNAL_RETENTION_H_
#define STATEHIVE_SERVER_JOURNAL_RETENTION_H_

#include <atomic>
#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/time/clock.h"
#include "server/journal/entry.h"

namespace statehive {

// How much history to keep. Whichever bound is reached first applies.
struct Retention {
  Micros age = kNever;
  uint64_t bytes = UINT64_MAX;
};

// Reads `24h`, `1GiB` or `24h,1GiB`.
absl::StatusOr<Retention> ParseRetention(absl::string_view text);

class RetentionPolicy {
 public:
  // Keeps the journal from being trimmed while it lives. Any thread may make one.
  class Pin {
   public:
    explicit Pin(RetentionPolicy& policy);
    Pin(const Pin&) = delete;
    Pin& operator=(const Pin&) = delete;
    ~Pin();
    Position position() const { return *entry_; }

   private:
    RetentionPolicy& policy_;
    std::multiset<Position>::iterator entry_;
  };

  RetentionPolicy(Store& store, const Clock& clock, Retention retention)
      : store_(store), clock_(clock), retention_(retention) {}

  // Learns how old the stored entries up to `end` are.
  absl::Status Open(Position end, std::vector<CheckpointInfo> checkpoints);
  void NoteEntry(Position end, Micros time);
  void NoteCheckpoint(int shard, CheckpointInfo checkpoint) { checkpoints_[shard] = checkpoint; }
  // Learns of the entries up to `end`, and the checkpoints, that other nodes have written.
  absl::Status NoteOtherNodes(SharedStore& store, Position end);
  // Drops from the store what is past the retention and no longer needed for recovery.
  absl::Status Trim(Position end);

  // These two are thread-safe.
  // Entries that end at or before this are past retention, even if the store still has them.
  Position trimmed() const { return trimmed_.load(); }
  // A shard whose checkpoint is before this should write a new one.
  Position checkpoint_target() const { return checkpoint_target_.load(std::memory_order_relaxed); }

 private:
  struct AgeMark {
    Position end;
    Micros time;  // Of the newest entry up to `end`.
  };

  Store& store_;
  const Clock& clock_;
  const Retention retention_;
  std::vector<CheckpointInfo> checkpoints_;  // By shard.
  std::deque<AgeMark> age_marks_;
  Position too_old_ = 0;
  std::atomic<Position> trimmed_ = 0;
  std::atomic<Position> checkpoint_target_ = 0;

  std::mutex mutex_;  // Guards `pins_`, and changes to `trimmed_`.
  std::multiset<Position> pins_;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_JOURNAL_RETENTION_H_
