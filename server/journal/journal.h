// The one ordered log of all worker threads' commits. The journal's thread writes all that is
// waiting in one synced write, while the worker threads go on stepping, and then runs the callbacks
// in order.
//
// A thread that would otherwise sleep can do a small write itself, which spares waking the
// journal's.
//
// On a shared store each server appends to a log of its own, and an entry gets its position only
// when the logs are merged.
//
// Once a write has failed, or after Stop, every callback gets UNAVAILABLE. Thread-safe.
#ifndef STATEHIVE_SERVER_JOURNAL_JOURNAL_H_
#define STATEHIVE_SERVER_JOURNAL_JOURNAL_H_

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "engine/instances/stats.h"
#include "engine/time/clock.h"
#include "server/journal/journal_reader.h"
#include "server/journal/retention.h"
#include "server/store/store.h"

namespace statehive {

// An offset in this server's log. Without a shared store it is a Position.
using Ticket = uint64_t;

// Whether the thread that has been given work is woken. With kNo, the caller goes on to do the work
// itself, through WorkerThread::RunHere or Journal::WriteHere.
enum class Wake : bool { kNo, kYes };

class Journal {
 public:
  using Done = absl::AnyInvocable<void(const absl::Status&)>;

  // The point between one thread's earlier entries and its later ones.
  struct Moment {
    Ticket ticket = 0;
    Position at_least = 0;
    Ticket own_end = 0;  // What all threads had appended.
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
  Ticket Append(Micros time, absl::string_view records, Done done, Wake wake = Wake::kYes);
  // Writes what is waiting, and runs its callbacks, if that is likely to be quick and no write is
  // under way. Otherwise the journal's thread will.
  void WriteHere();
  void PutBlobs(std::vector<Blob> blobs, Done done);
  // Writes blobs on the caller's thread, and not as part of a commit.
  absl::Status WriteBeside(absl::Span<const Blob> blobs);
  void NoteCheckpoint(int shard, CheckpointInfo checkpoint);
  // As WriteBeside, but ABORTED unless the store still has `expected`, whose key is a reader's; see
  // kReaderPrefix. Empty bytes stand for no blob.
  absl::Status Swap(const Blob& expected, absl::Span<const Blob> blobs);
  Store& store() { return store_; }
  // May call `done` before it returns.
  void WhenDurable(Ticket ticket, Done done, Wake wake = Wake::kYes);
  // `ticket` is that of the caller's latest entry.
  Moment MomentAfter(Ticket ticket) const { return {ticket, durable(), appended()}; }
  // Waits until the journal has reached the moment.
  absl::StatusOr<Position> Locate(Moment moment);
  // Returns once the ticket's entry has been written, or never can be.
  void WaitUntilWritten(Ticket ticket);
  // No entry that is appended from now on lies before this.
  Position next_position() const { return shared_ == nullptr ? appended_.load() : durable(); }
  Ticket appended() const { return appended_; }
  uint64_t unwritten_bytes() const {
    const Ticket written = written_;
    return appended_ - written;
  }
  // On a shared store, brings durable() up to what all servers have written.
  absl::Status CatchUp();

  // Only entries that are durable. OUT_OF_RANGE when the one at `from` is gone.
  absl::StatusOr<std::vector<JournalEntry>> Read(Position from, size_t max_bytes);
  // As Store::ReadLog.
  absl::StatusOr<std::vector<JournalEntry>> ReadLog(int64_t log, uint64_t offset);
  // Returns when the durable end is past `position`, the time is up, or the journal has ended.
  void WaitPast(Position position, Micros timeout);

  absl::Status status() const;
  // OK while this server may answer from memory: no write has failed, and it holds its lease.
  absl::Status CheckServing() const { return status().ok() ? CheckLease() : status(); }
  Position durable() const { return durable_.load(); }
  Position trimmed() const { return retention_.trimmed(); }
  RetentionPolicy& retention() { return retention_; }
  LatencyHistogram commit_durations() const;

 private:
  struct Group {
    bool empty() const { return callbacks.empty(); }

    std::vector<JournalEntry> entries;
    std::vector<Blob> blobs;

    std::vector<Done> callbacks;
  };

  // Queues `done` behind what `add` puts in the waiting group.
  void Enqueue(Done done, Wake wake, absl::FunctionRef<void(Group&)> add);
  bool has_work() const {
    return stopping_ || may_trim_more_ || !waiting_.empty() || !ordered_failure_.ok();
  }
  void Run();
  // Takes the turn to write, writes the waiting group and runs its callbacks. It releases the lock,
  // and keeps the turn.
  absl::Status Flush(std::unique_lock<std::mutex>& lock);
  absl::Status Tidy();
  absl::Status Write(Group& group);
  // Runs `change` unless an earlier one has failed. A store that is not shared gets one at a time.
  absl::Status ChangeStore(absl::FunctionRef<absl::Status()> change);
  void RaiseDurable(Position end);
  absl::Status LookAtOtherServers();
  absl::Status CheckLease() const;

  void End(const absl::Status& reason);

  Store& store_;
  SharedStore* const shared_ = store_.shared();

  const std::function<void(const absl::Status&)> on_failure_;
  RetentionPolicy retention_;
  JournalReader reader_;
  std::mutex changing_store_;  // Guards `store_failure_`.
  absl::Status store_failure_;

  // Guards `waiting_` through `commit_durations_`, and changes to `durable_`.
  mutable std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable has_progressed_;
  Group waiting_;
  std::atomic<Ticket> appended_ = 0;
  std::atomic<Ticket> written_ = 0;
  Ticket answered_ = 0;  // The callbacks of entries up to here have returned.
  bool is_turn_taken_ = false;
  bool last_write_was_quick_ = true;
  bool stopping_ = false;
  bool may_trim_more_ = false;
  absl::Status status_;
  absl::Status ordered_failure_;

  LatencyHistogram commit_durations_;

  std::atomic<Position> durable_ = 0;

  // Only the thread that has the turn uses these.
  Group writing_;
  Micros next_look_ = 0;
  Micros tidy_by_ = 0;

  std::thread thread_;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_JOURNAL_JOURNAL_H_
