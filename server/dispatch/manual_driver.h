// Runs a server on the manual clock. Batches and advances of the clock go through its thread one at
// a time, so that no result depends on how the threads were timed.
//
// Thread-safe.
#ifndef STATEHIVE_SERVER_DISPATCH_MANUAL_DRIVER_H_
#define STATEHIVE_SERVER_DISPATCH_MANUAL_DRIVER_H_

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "engine/world/lockstep.h"
#include "server/dispatch/dispatcher.h"
#include "server/dispatch/message_router.h"

namespace statehive {

class ManualDriver {
 public:
  ManualDriver(Clock& clock, WorkerPool& workers, const RouteTable& routes, Dispatcher& dispatcher,
               MessageRouter& messages);
  ~ManualDriver() { Stop(); }

  void Stop();
  void Submit(Submission& batch);
  // As Lockstep::Advance. It returns once the new time is durable.
  absl::StatusOr<Micros> Advance(Micros duration, absl::FunctionRef<bool()> is_cancelled);

 private:
  // After Stop, runs `turn` on the calling thread, where its work is refused.
  void Enqueue(absl::AnyInvocable<void()> turn);
  void Run();
  absl::Status RunOnWorlds(Lockstep::Job job);

  WorkerPool& workers_;
  Dispatcher& dispatcher_;
  Lockstep lockstep_;
  std::mutex mutex_;  // Guards `turns_`.
  std::condition_variable has_work_;
  std::deque<absl::AnyInvocable<void()>> turns_;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_DISPATCH_MANUAL_DRIVER_H_
