// Runs a hive on the manual clock. Batches and advances go through it one at a time, and messages
// is delivered between them in sorted rounds, so that no result depends on how threads were timed.
#ifndef STATEHIVE_SERVER_DISPATCH_MANUAL_DRIVER_H_
#define STATEHIVE_SERVER_DISPATCH_MANUAL_DRIVER_H_

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "server/dispatch/dispatcher.h"

namespace statehive {

class ManualDriver {
 public:
  ManualDriver(Dispatcher& dispatcher, Clock& clock);
  ~ManualDriver() { Stop(); }

  void Stop();
  void Submit(Batch& batch);
  // Gives the time reached, which falls short if `is_cancelled` came to say so on the way.
  absl::StatusOr<Micros> Advance(Micros duration, absl::FunctionRef<bool()> is_cancelled);

 private:
  // Once stopped, runs `turn` at once; the workers then refuse whatever it asks.
  void Enqueue(absl::AnyInvocable<void()> turn);
  void Run();
  absl::Status MoveTo(Micros& target, absl::FunctionRef<bool()> is_cancelled);
  absl::StatusOr<Micros> NextStop(Micros target);
  absl::Status DeliverMessages();

  Dispatcher& dispatcher_;
  Clock& clock_;
  std::mutex mutex_;
  std::condition_variable has_work_;
  std::deque<absl::AnyInvocable<void()>> turns_;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_DISPATCH_MANUAL_DRIVER_H_
