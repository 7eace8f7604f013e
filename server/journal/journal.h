// The one ordered log of every worker's commits. Its thread writes all that is waiting in one
// synced write while the workers go on stepping, then runs the callbacks in order.
//
// On a shared store, other servers' entries come between this one's, so where an entry lies is
// known only once it is written. Until then it has a Ticket.
//
// Once a write has failed, or after Stop, every callback gets UNAVAILABLE. Thread-safe.
#ifndef STATEHIVE_SERVER_JOURNAL_JOURNAL_H_
#define STATEHIVE_SERVER_JOURNAL_JOURNAL_H_

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "engine/instances/stats.h"
#include "engine/time/clock.h"
#include "server/hive/options.h"
#include "server/journal/recent_entries.h"
#include "server/store/store.h"

namespace statehive {

// An entry is the time of its commit, in this many bytes, and then records.
inline constexpr size_t kEntryHeaderBytes = 8;
Micros TimeOfEntry(const JournalEntry& entry);

// Counts the bytes that this server has appended. Without a shared store it is a Position.
using Ticket = uint64_t;

inline constexpr absl::string_view kCheckpointPrefix = "checkpoint/";
// The blob's bytes are a position, a time, and records.
std::string CheckpointKey(int shard);

struct CheckpointInfo {
  Position position = 0;  // It holds all that entries before this one did to its shard.
  size_t bytes = 0;
};

class Journal {
 public:
  using Done = absl::AnyInvocable<void(const absl::Status&)>;

  // Keeps the journal from being trimmed while it lives.
  class Pin {
   public:
    explicit Pin(Journal& journal);
    Pin(const Pin&) = delete;
    Pin& operator=(const Pin&) = delete;
    ~Pin();
    Position position() const { return *entry_; }

   private:
    Journal& journal_;
    std::multiset<Position>::iterator entry_;
  };

  Journal(Store& store, const Clock& clock, Retention retention,
          std::function<void(const absl::Status&)> on_failure);
  ~Journal() { Stop(); }

  // Trims what is past the retention, which on a full disk makes room for the first write.
  absl::Status Open(Position end, std::vector<CheckpointInfo> checkpoints);
  void Start() {
    thread_ = std::thread([this] { Run(); });
  }
  // Writes what is waiting first.
  void Stop();

  // Ends the journal as a failed write would.
  void Fail(const absl::Status& failure);

  // It blocks while the store is far behind.
  Ticket Append(Micros time, absl::string_view records, Done done);
  void PutBlobs(std::vector<Blob> blobs, Done done);
  void PutCheckpoint(int shard, Position position, Blob blob, Done done);
  // May call `done` before it returns.
  void WhenDurable(Ticket ticket, Done done);
  // A position after that entry, and before any that the caller appends later. On a shared store
  // it waits for the entry to be written.
  Position PositionAfter(Ticket ticket);
  // Returns once that entry has been written, or never can be.
  void WaitUntilWritten(Ticket ticket);
  // No entry that is appended from now on lies before this.
  Position next_position() const { return shared_ == nullptr ? appended_.load() : durable(); }
  uint64_t unwritten_bytes() const {
    const Ticket written = written_;
    return appended_ - written;
  }
  // Brings durable() up to what other servers have written.
  absl::Status CatchUp();

  // Only entries that are durable. OUT_OF_RANGE when the one at `from` is gone.
  absl::StatusOr<std::vector<JournalEntry>> Read(Position from, size_t max_bytes);
  // Returns when the durable end is past `position`, the time is up, or the journal has ended.
  void WaitPast(Position position, Micros timeout);

  absl::Status status() const;
  // OK while what this server holds in memory is the truth.
  absl::Status CheckServing() const { return status().ok() ? CheckLease() : status(); }
  Position durable() const { return durable_.load(); }
  // What ends at or before this is past retention, even if the store still has it.
  Position trimmed() const { return trimmed_.load(); }
  // A shard whose checkpoint is before this should write a new one.
  Position checkpoint_target() const { return checkpoint_target_.load(std::memory_order_relaxed); }
  LatencyHistogram commit_durations() const;

 private:
  struct Group {
    bool empty() const { return callbacks.empty(); }

    std::vector<JournalEntry> entries;
    std::vector<Blob> blobs;
    std::vector<std::pair<int, CheckpointInfo>> checkpoints;
    std::vector<Done> callbacks;
  };
  struct AgeMark {
    Position end;
    Micros time;  // Of the newest entry up to `end`.
  };

  // Queues `done` behind what `add` puts in the waiting group.
  void Enqueue(Done done, absl::FunctionRef<void(Group&)> add);
  void Run();
  absl::Status Write(Group& group);
  absl::StatusOr<Position> WriteShared(Group& group);
  void RaiseDurable(Position end);
  absl::Status LookAtOtherServers(bool knows_end);
  absl::Status CheckLease() const;
  void NoteAge(Position end, Micros time);
  absl::Status Trim();
  void End(const absl::Status& reason);

  Store& store_;
  SharedStore* const shared_ = store_.shared();
  const Clock& clock_;
  const Retention retention_;
  const std::function<void(const absl::Status&)> on_failure_;
  RecentEntries recent_;
  std::mutex fetching_;  // So that watchers share what is read of other servers' entries.

  mutable std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable has_progressed_;
  Group waiting_;
  std::atomic<Ticket> appended_ = 0;
  std::atomic<Ticket> written_ = 0;
  Ticket answered_ = 0;  // The callbacks of entries up to here have returned.
  bool stopping_ = false;
  absl::Status status_;
  absl::Status ordered_failure_;
  std::multiset<Position> pins_;
  LatencyHistogram commit_durations_;

  std::atomic<Position> durable_ = 0;
  std::atomic<Position> trimmed_ = 0;
  std::atomic<Position> checkpoint_target_ = 0;

  // Only the journal's thread uses these.
  std::vector<CheckpointInfo> checkpoints_;
  std::deque<AgeMark> age_marks_;
  Position too_old_ = 0;
  Micros next_look_ = 0;
  std::thread thread_;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_JOURNAL_JOURNAL_H_
