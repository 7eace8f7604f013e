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
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "engine/time/clock.h"
#include "server/journal/checkpoint_format.h"
#include "server/journal/entry.h"

namespace statehive {

// How much history to keep. Whichever bound is reached first applies.
struct Retention {
  Micros age = kNever;
  uint64_t bytes = UINT64_MAX;
};

// Reads `24h`, `1GiB` or `24h,1GiB`.
absl::StatusOr<Retention> ParseRetention(absl::string_view text);

// A blob with this prefix begins with a word: a position from which the journal must be kept.
inline constexpr absl::string_view kReaderPrefix = "reader/";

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

  RetentionPolicy(Store& store, const Clock& clock, Retention retention);

  // Learns how old the stored entries up to `end` are, and trims.
  absl::Status Open(Position end, std::vector<CheckpointInfo> checkpoints);
  void NoteEntry(Position end, Micros time);
  // Learns of all nodes' entries up to `end`, and of their checkpoints. What this node writes from
  // the offset `own_end` on will lie after `end`.
  absl::Status NoteOtherNodes(SharedStore& store, Position end, uint64_t own_end);
  // Brings the answers below up to date. Gives how far to trim the store, when that is worth doing.
  std::optional<Position> Review(Position end);

  // The rest is thread-safe.
  void NoteCheckpoint(int shard, CheckpointInfo checkpoint);
  // Takes in those of the blobs that are readers'.
  void NoteReaders(absl::Span<const Blob> blobs, bool only_lower);
  // The history up to `position` counts as too old from now on.
  void Expire(Position position) { expired_ = std::max(expired_.load(), position); }
  // How far the history would be trimmed, were it not for checkpoints and readers.
  Position wanted() const { return wanted_.load(); }
  // From now on, the entries that edits may build on are kept somewhat past the retention.
  void NoteEdits() { has_edits_.store(true, std::memory_order_relaxed); }
  bool has_edits() const { return has_edits_.load(std::memory_order_relaxed); }
  // Entries that end at or before this are past retention, even if the store still has them.
  Position trimmed() const { return trimmed_.load(); }
  // The store has all entries from here on. It is before trimmed() only for the sake of edits.
  Position kept() const { return kept_.load(); }
  // An edit that is written at `own_end` may build on the records from this offset on.
  uint64_t OldestBase(uint64_t own_end) const;
  // A shard whose checkpoint is before this should write a new one, so that history can be trimmed.
  Position checkpoint_target() const { return checkpoint_target_.load(std::memory_order_relaxed); }
  // How much of its own log a server should let recovery replay, given the size of its checkpoints.
  uint64_t ReplayLimit(uint64_t checkpoint_bytes) const;

 private:
  // Finds where the entries end that are older than some age.
  struct AgeBound {
    struct Mark {
      Position end;
      Micros time;  // Of the newest entry up to `end`.
    };

    void Note(Position entry_end, Micros time);
    void Follow(const Clock& clock, Position trimmed);

    Micros age = kNever;
    Position end = 0;
    std::deque<Mark> marks;
  };

  Store& store_;
  const Clock& clock_;
  const Retention retention_;
  AgeBound too_old_;
  AgeBound too_old_to_build_on_;
  AgeBound too_old_to_keep_;
  Position noted_ = 0;
  std::deque<std::pair<Position, uint64_t>> own_offsets_;  // As given to NoteOtherNodes.
  std::atomic<bool> has_edits_ = false;
  std::atomic<Position> trimmed_ = 0;
  std::atomic<Position> kept_ = 0;
  std::atomic<Position> wanted_ = 0;
  std::atomic<Position> expired_ = 0;
  std::atomic<Position> checkpoint_target_ = 0;
  std::atomic<uint64_t> oldest_base_ = 0;
  std::atomic<uint64_t> base_reach_ = 0;
  std::mutex mutex_;  // Guards the rest, and changes to `trimmed_` and `kept_`.
  std::vector<CheckpointInfo> checkpoints_;  // By shard.
  std::multiset<Position> pins_;
  absl::flat_hash_map<std::string, Position> readers_;
  uint64_t readers_lowered_ = 0;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_JOURNAL_RETENTION_H_
