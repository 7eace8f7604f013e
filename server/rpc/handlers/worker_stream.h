// The server's end of one worker's StreamTasks call, which a broker drives.
#ifndef STATEHIVE_SERVER_RPC_HANDLERS_WORKER_STREAM_H_
#define STATEHIVE_SERVER_RPC_HANDLERS_WORKER_STREAM_H_

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "proto/mapping/instances.h"
#include "server/rpc/handlers/stream.h"
#include "server/rpc/handlers/task_board.h"

namespace statehive {

inline constexpr size_t kTaskResponseBytes = 256 << 10;
inline constexpr Micros kSignOfLifePeriod = 3 * kSecond;

// Wakes a broker's thread.
class Bell {
 public:
  void Ring() {
    const std::lock_guard lock(mutex_);
    if (!std::exchange(has_rung_, true)) rung_.notify_one();
  }
  void Wait(Micros timeout) {
    std::unique_lock lock(mutex_);
    rung_.wait_for(lock, std::chrono::microseconds(timeout), [&] { return has_rung_; });
    has_rung_ = false;
  }

  std::atomic<bool> awaits_feed = false;

 private:
  std::mutex mutex_;
  std::condition_variable rung_;
  bool has_rung_ = false;
};

// One worker's stream. Only its broker's thread uses it, apart from the callbacks that it sets.
class WorkerStream final : public TaskBoard::Listener,
                           public std::enable_shared_from_this<WorkerStream> {
 public:
  WorkerStream(const v1::StreamTasksRequest& request, Micros lease, std::shared_ptr<Stream> stream)
      : task_(request.task()),
        name_(request.worker()),
        concurrency_(std::max(request.concurrency(), 1)),
        stream_(std::move(stream)) {
    if (lease > 0) extras_ = std::make_shared<Command::Extras>(Command::Extras{.lease = lease});
  }

  const std::string& name() const { return name_; }
  TaskBoard::Worker& worker() const { return *worker_; }

  void Join(TaskBoard& board, const std::shared_ptr<Bell>& bell) {
    bell_ = bell;
    worker_ = &board.Join(name_, *this);
    stream_->OnEnd([self = shared_from_this()] {
      self->is_gone_ = true;
      self->bell_->Ring();
    });
  }

  // A worker that is slow to read gets nothing more for now.
  bool has_room() const {
    return ending_.ok() && !is_gone_ && full_responses_.empty() &&
           worker_->tasks - worker_->frozen < concurrency_;
  }

  Command ClaimOf(const TaskBoard::Key& key) const {
    return {Command::Kind::kClaim, key.instance_id, name_, Value(), key.task_id, extras_};
  }

  void OnClaimed(absl::string_view instance_id, const PendingTask& task) override {
    Add(v1::StreamTasksResponse::kTasksFieldNumber, instance_id, task);
  }

  void OnCancelled(absl::string_view instance_id, int64_t task_id, bool lease_ran_out) override {
    Add(v1::StreamTasksResponse::kCancelledFieldNumber, instance_id, {.id = task_id, .attempt = 0});
    // The worker may be dead, and would then hold up one task after another.
    if (lease_ran_out)
      End(absl::UnavailableError("this worker let a lease run out; connect again"));
  }

  void End(const absl::Status& why) { ending_.Update(why); }

  void Leave(TaskBoard& board) {
    if (worker_ != nullptr) board.Leave(*std::exchange(worker_, nullptr));
  }

  // Writes what is due. Gives false once the stream is finished.
  bool Flush(Micros now, TaskBoard& board) {
    if (is_gone_) End(absl::CancelledError());
    if (is_writing_) return true;
    const bool has_news = !full_responses_.empty() || bytes_.size() > 0;
    if (is_gone_ || (!ending_.ok() && !has_news)) {
      Leave(board);
      stream_->Finish(ending_);
      return false;
    }
    if (!has_news && now < next_sign_of_life_) return true;
    next_sign_of_life_ = now + kSignOfLifePeriod;
    is_writing_ = true;
    stream_->Write(full_responses_.empty() ? bytes_.view() : full_responses_.front(),
                   [self = shared_from_this()](bool ok) {
                     if (!ok) self->is_gone_ = true;
                     self->is_writing_ = false;
                     self->bell_->Ring();
                   });
    full_responses_.empty() ? bytes_.Clear() : full_responses_.pop_front();
    return true;
  }

 private:
  void Add(int field, absl::string_view instance_id, const PendingTask& task) {
    WireWriter out(bytes_);
    out.Message(field, [&] {
      out.Text(v1::HeldTask::kInstanceIdFieldNumber, instance_id);
      WriteTask(v1::HeldTask::kTaskFieldNumber, task,
                task.attempt == 0 ? "" : absl::string_view(task_), out);
    });
    if (bytes_.size() < kTaskResponseBytes) return;
    full_responses_.push_back(bytes_.ToString());
    bytes_ = {};
  }

  const std::string task_;
  const std::string name_;
  const int concurrency_;
  const std::shared_ptr<Stream> stream_;
  std::shared_ptr<const Command::Extras> extras_;
  std::shared_ptr<Bell> bell_;
  TaskBoard::Worker* worker_ = nullptr;
  std::deque<std::string> full_responses_;
  ByteWriter bytes_;
  Micros next_sign_of_life_ = 0;
  absl::Status ending_;
  std::atomic<bool> is_writing_ = false;
  std::atomic<bool> is_gone_ = false;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_RPC_HANDLERS_WORKER_STREAM_H_
