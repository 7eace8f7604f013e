// Turns callbacks into a blocking wait. Thread-safe.
#ifndef STATEHIVE_SERVER_JOURNAL_COUNTDOWN_H_
#define STATEHIVE_SERVER_JOURNAL_COUNTDOWN_H_

#include <condition_variable>
#include <mutex>

#include "server/journal/journal.h"

namespace statehive {

// Waits for a number of callbacks, and keeps the first error.
class Countdown {
 public:
  explicit Countdown(int count) : left_(count) {}

  Journal::Done Callback() {
    return [this](const absl::Status& status) {
      const std::lock_guard lock(mutex_);
      status_.Update(status);
      if (--left_ == 0) finished_.notify_one();
    };
  }
  absl::Status Wait() {
    std::unique_lock lock(mutex_);
    finished_.wait(lock, [&] { return left_ == 0; });
    return status_;
  }

 private:
  std::mutex mutex_;  // Guards `left_` and `status_`.
  std::condition_variable finished_;
  int left_;
  absl::Status status_;
};

// Runs `start`, and waits for the callback that it is given to be called.
inline absl::Status Await(absl::FunctionRef<void(Journal::Done)> start) {
  Countdown countdown(1);
  start(countdown.Callback());
  return countdown.Wait();
}

}  // namespace statehive

#endif  // STATEHIVE_SERVER_JOURNAL_COUNTDOWN_H_
