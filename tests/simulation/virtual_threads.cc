#include "tests/simulation/virtual_threads.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <list>
#include <random>
#include <utility>
#include <vector>

#include "engine/base/check.h"

namespace statehive {
namespace {

using Nanos = int64_t;
constexpr Nanos kNanosInASecond = 1'000'000'000;
constexpr Nanos kNoDeadline = INT64_MAX;

Nanos ToNanos(const timespec& time) { return time.tv_sec * kNanosInASecond + time.tv_nsec; }

struct VirtualThread {
  VirtualThread() { sem_init(&turn, 0, 0); }

  sem_t turn{};
  pthread_t handle{};
  void* (*start)(void*) = nullptr;
  void* argument = nullptr;
  const void* awaited = nullptr;  // Null while it can run.
  Nanos deadline = kNoDeadline;
  bool finished = false;
  bool detached = false;
};

thread_local VirtualThread* this_virtual_thread = nullptr;

// Only the thread whose turn it is uses this, so it needs no lock.
class ThreadScheduler {
 public:
  explicit ThreadScheduler(uint64_t seed) : random_(seed) {}

  // Reading a clock takes time, so that a loop which waits for a time to come ends.
  Nanos Now() { return now_ += 1000 * (1 + static_cast<Nanos>(random_() % 4)); }

  void MaybeYield() {
    if (random_() % 32 == 0) Wait(nullptr, kNoDeadline);
  }
  // Gives false if the deadline came first.
  bool Wait(const void* object, Nanos deadline) {
    VirtualThread& self = *this_virtual_thread;
    self.awaited = object;
    self.deadline = deadline;
    if (VirtualThread& next = PickNext(); &next != &self) {
      sem_post(&next.turn);
      AwaitTurn();
    }
    return std::exchange(self.awaited, nullptr) == nullptr;
  }
  void Wake(const void* object, size_t most = SIZE_MAX) {
    for (VirtualThread& thread : threads) {
      if (thread.awaited != object || most == 0) continue;
      thread.awaited = nullptr;
      --most;
    }
  }
  void Exit() {
    VirtualThread& self = *std::exchange(this_virtual_thread, nullptr);
    self.finished = true;
    Wake(&self);
    sem_post(&PickNext().turn);
  }
  static void AwaitTurn() {
    while (sem_wait(&this_virtual_thread->turn) != 0) {
    }
  }

  std::list<VirtualThread> threads;

 private:
  VirtualThread& PickNext() {
    for (std::vector<VirtualThread*> ready;;) {
      Nanos earliest = kNoDeadline;
      for (VirtualThread& thread : threads) {
        if (thread.finished) continue;
        if (thread.awaited == nullptr || thread.deadline <= now_) ready.push_back(&thread);
        earliest = std::min(earliest, thread.deadline);
      }
      if (!ready.empty()) return *ready[random_() % ready.size()];
      Check(earliest != kNoDeadline, "some thread can go on; this is a deadlock");
      now_ = earliest;
    }
  }

  std::mt19937_64 random_;
  Nanos now_ = 1'800'000'000 * kNanosInASecond;  // For every clock.
};

ThreadScheduler* scheduler = nullptr;

template <typename Function>
Function* FromTheCLibrary(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

void* RunVirtualThread(void* thread) {
  this_virtual_thread = static_cast<VirtualThread*>(thread);
  ThreadScheduler::AwaitTurn();
  void* result = this_virtual_thread->start(this_virtual_thread->argument);
  scheduler->Exit();
  return result;
}

int WaitForCondition(pthread_cond_t* condition, pthread_mutex_t* mutex, Nanos deadline) {
  Check(this_virtual_thread != nullptr, "this program waits only on virtual threads");
  pthread_mutex_unlock(mutex);
  const bool was_woken = scheduler->Wait(condition, deadline);
  pthread_mutex_lock(mutex);
  return was_woken ? 0 : ETIMEDOUT;
}

}  // namespace

void RunOnVirtualThreads(uint64_t seed, absl::FunctionRef<void()> run) {
  // A turn passes between threads soonest when they are all on one core.
  cpu_set_t usual_cores;
  cpu_set_t one_core;
  sched_getaffinity(0, sizeof(usual_cores), &usual_cores);
  CPU_ZERO(&one_core);
  CPU_SET(sched_getcpu(), &one_core);
  sched_setaffinity(0, sizeof(one_core), &one_core);

  ThreadScheduler own(seed);
  scheduler = &own;
  this_virtual_thread = &own.threads.emplace_back();
  run();
  for (VirtualThread& thread : own.threads) {
    while (thread.detached && !thread.finished) own.Wait(&thread, kNoDeadline);
  }
  own.threads.remove_if([](const VirtualThread& thread) { return thread.detached; });
  Check(own.threads.size() == 1, "every virtual thread has been joined");
  this_virtual_thread = nullptr;
  scheduler = nullptr;
  sched_setaffinity(0, sizeof(usual_cores), &usual_cores);
}

}  // namespace statehive

using statehive::scheduler;
using statehive::this_virtual_thread;

extern "C" {

int pthread_create(pthread_t* handle, const pthread_attr_t* attributes, void* (*start)(void*),
                   void* argument) noexcept {
  using Create = int(pthread_t*, const pthread_attr_t*, void* (*)(void*), void*);
  static auto* const create = statehive::FromTheCLibrary<Create>("pthread_create");
  if (this_virtual_thread == nullptr) return create(handle, attributes, start, argument);
  statehive::VirtualThread& thread = scheduler->threads.emplace_back();
  thread.start = start;
  thread.argument = argument;
  const int error = create(handle, attributes, statehive::RunVirtualThread, &thread);
  thread.handle = *handle;
  return error;
}

int pthread_join(pthread_t handle, void** result) {
  static auto* const join = statehive::FromTheCLibrary<int(pthread_t, void**)>("pthread_join");
  if (this_virtual_thread == nullptr) return join(handle, result);
  const auto thread =
      std::ranges::find(scheduler->threads, handle, &statehive::VirtualThread::handle);
  while (!thread->finished) scheduler->Wait(&*thread, statehive::kNoDeadline);
  const int error = join(handle, result);
  scheduler->threads.erase(thread);
  return error;
}

int pthread_detach(pthread_t handle) noexcept {
  static auto* const detach = statehive::FromTheCLibrary<int(pthread_t)>("pthread_detach");
  if (this_virtual_thread != nullptr) {
    const auto thread =
        std::ranges::find(scheduler->threads, handle, &statehive::VirtualThread::handle);
    thread->detached = true;
    thread->handle = {};  // A later thread may get the same handle.
  }
  return detach(handle);
}

int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  if (this_virtual_thread != nullptr) scheduler->MaybeYield();
  while (pthread_mutex_trylock(mutex) != 0) {
    this_virtual_thread != nullptr ? void(scheduler->Wait(mutex, statehive::kNoDeadline))
                                   : void(sched_yield());
  }
  return 0;
}

int pthread_mutex_unlock(pthread_mutex_t* mutex) noexcept {
  static auto* const unlock =
      statehive::FromTheCLibrary<int(pthread_mutex_t*)>("pthread_mutex_unlock");
  if (this_virtual_thread != nullptr) scheduler->Wake(mutex);
  return unlock(mutex);
}

int pthread_cond_wait(pthread_cond_t* condition, pthread_mutex_t* mutex) {
  return statehive::WaitForCondition(condition, mutex, statehive::kNoDeadline);
}

int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t,
                           const timespec* deadline) {
  return statehive::WaitForCondition(condition, mutex, statehive::ToNanos(*deadline));
}

int pthread_cond_signal(pthread_cond_t* condition) noexcept {
  if (this_virtual_thread != nullptr) scheduler->Wake(condition, 1);
  return 0;
}

int pthread_cond_broadcast(pthread_cond_t* condition) noexcept {
  if (this_virtual_thread != nullptr) scheduler->Wake(condition);
  return 0;
}

int nanosleep(const timespec* duration, timespec* left) {
  if (this_virtual_thread == nullptr)
    return static_cast<int>(syscall(SYS_nanosleep, duration, left));
  scheduler->Wait(duration, scheduler->Now() + statehive::ToNanos(*duration));
  return 0;
}

int clock_gettime(clockid_t clock, timespec* time) noexcept {
  if (this_virtual_thread == nullptr)
    return static_cast<int>(syscall(SYS_clock_gettime, clock, time));
  const statehive::Nanos now = scheduler->Now();
  *time = {now / statehive::kNanosInASecond, now % statehive::kNanosInASecond};
  return 0;
}

}  // extern "C"
