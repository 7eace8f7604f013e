// The threads of one completion queue. The first takes its calls, and runs their errands when none
// is ready. The second stands by, and takes calls only while the first is held up, as by a costly
// step or a stalled disk.
#ifndef STATEHIVE_SERVER_RPC_QUEUE_THREADS_H_
#define STATEHIVE_SERVER_RPC_QUEUE_THREADS_H_

#include <grpcpp/completion_queue.h>

#include <atomic>
#include <cstdint>
#include <thread>

#include "absl/functional/any_invocable.h"

namespace statehive {

// The tag of an operation on a completion queue, which owns it meanwhile.
class QueuedCall {
 public:
  virtual ~QueuedCall() = default;
  virtual void Proceed(bool ok) = 0;
};

// A tag that calls `done` once.
void* TagOf(absl::AnyInvocable<void(bool ok)> done);

class QueueThreads {
 public:
  explicit QueueThreads(grpc::CompletionQueue& queue) : queue_(queue) {}
  // Shuts the queue down, and waits until it is empty.
  ~QueueThreads() { queue_.Shutdown(); }

 private:
  void TakeCalls();
  void StandBy();

  grpc::CompletionQueue& queue_;
  std::atomic<uint32_t> phase_ = 0;  // Odd while the first thread is busy. Moves as that goes on.
  std::atomic<bool> has_ended_ = false;
  std::jthread first_{[this] { TakeCalls(); }};
  std::jthread second_{[this] { StandBy(); }};
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_RPC_QUEUE_THREADS_H_
