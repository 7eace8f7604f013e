// Threads for the work of calls that have none of their own. A thread starts when a task finds none
// idle, and ends when it has been idle for a while.
//
// Thread-safe.
#ifndef STATEHIVE_SERVER_RPC_HANDLERS_TASK_POOL_H_
#define STATEHIVE_SERVER_RPC_HANDLERS_TASK_POOL_H_

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <mutex>

#include "absl/functional/any_invocable.h"

namespace statehive {

class TaskPool {
 public:
  using Task = absl::AnyInvocable<void()>;

  explicit TaskPool(size_t max_threads) : max_threads_(max_threads) {}
  // Finishes the tasks first.
  ~TaskPool();

  void Post(Task task);

 private:
  void Work();

  const size_t max_threads_;
  std::mutex mutex_;  // Guards the rest.
  std::condition_variable has_work_;
  std::condition_variable thread_ended_;
  std::deque<Task> tasks_;
  size_t threads_ = 0;
  size_t idle_threads_ = 0;
  bool stopping_ = false;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_RPC_HANDLERS_TASK_POOL_H_
