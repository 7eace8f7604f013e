#include "server/rpc/handlers/task_pool.h"

#include <chrono>
#include <system_error>
#include <thread>
#include <utility>

namespace statehive {

TaskPool::~TaskPool() {
  std::unique_lock lock(mutex_);
  stopping_ = true;
  has_work_.notify_all();
  thread_ended_.wait(lock, [&] { return threads_ == 0; });
}

void TaskPool::Post(Task task) {
  const std::lock_guard lock(mutex_);
  tasks_.push_back(std::move(task));
  if (tasks_.size() > idle_threads_ && threads_ < max_threads_) {
    try {
      std::thread([this] { Work(); }).detach();
      ++threads_;
    } catch (const std::system_error&) {
      if (threads_ == 0) throw;  // Otherwise the task waits for one of the threads that there are.
    }
  }
  // A thread that has been woken wakes the next, if it leaves work behind.
  if (tasks_.size() == 1) has_work_.notify_one();
}

void TaskPool::Work() {
  constexpr std::chrono::seconds kLongestIdle(2);
  std::unique_lock lock(mutex_);
  for (;;) {
    ++idle_threads_;
    has_work_.wait_for(lock, kLongestIdle, [&] { return stopping_ || !tasks_.empty(); });
    --idle_threads_;
    if (tasks_.empty()) break;
    Task task = std::move(tasks_.front());
    tasks_.pop_front();
    if (!tasks_.empty()) has_work_.notify_one();
    lock.unlock();
    std::exchange(task, nullptr)();
    lock.lock();
  }
  --threads_;
  thread_ended_.notify_all();
}

}  // namespace statehive
