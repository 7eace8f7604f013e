// Stores the blobs of checkpoints, on a thread of its own, so that no commit waits behind them.
// A write that fails ends the journal.
//
// Thread-safe.
#ifndef STATEHIVE_SERVER_JOURNAL_CHECKPOINT_WRITER_H_
#define STATEHIVE_SERVER_JOURNAL_CHECKPOINT_WRITER_H_

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "server/journal/checkpoint_format.h"
#include "server/journal/journal.h"

namespace statehive {

class CheckpointWriter {
 public:
  // Blobs of one shard. The position of `moment` is filled in, once the journal has reached it.
  struct Job {
    enum class Kind : uint8_t { kPiece, kPart, kHead };

    Kind kind = Kind::kPart;
    int shard = 0;
    std::vector<Blob> blobs;  // The piece or the head is the last.
    Journal::Moment moment;
    Journal::Moment began;  // For a head: when the checkpoint began.
    Journal::Done done;
    bool is_urgent = false;  // Someone waits for it, so it is written with no pause.
  };

  explicit CheckpointWriter(Journal& journal) : journal_(journal), thread_([this] { Run(); }) {}
  ~CheckpointWriter() { Stop(); }
  // Writes what is waiting first. Stop the worker threads before it, and the journal after.
  void Stop();

  // Jobs are written in order.
  void Post(Job job);

 private:
  void Run();
  absl::Status Write(Job& job);
  // Gives whether it may go on with no pause.
  bool SpendCredit(const Job& job);

  Journal& journal_;
  uint64_t credit_ = 0;  // In bytes.
  Ticket credited_until_ = 0;
  std::mutex mutex_;  // Guards `jobs_` and `stopping_`.
  std::condition_variable has_work_;
  std::deque<Job> jobs_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_JOURNAL_CHECKPOINT_WRITER_H_
