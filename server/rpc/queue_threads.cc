#include "server/rpc/queue_threads.h"

#include <chrono>

#include "server/rpc/handlers/errands.h"

namespace statehive {
namespace {

constexpr std::chrono::milliseconds kPatience(2);
// Under a flood the queue is never empty.
constexpr int kMaxEventsBeforeErrands = 256;

grpc::CompletionQueue::NextStatus ProceedWithNext(grpc::CompletionQueue& queue, auto deadline) {
  void* tag = nullptr;
  bool ok = false;
  const grpc::CompletionQueue::NextStatus status = queue.AsyncNext(&tag, &ok, deadline);
  if (status == grpc::CompletionQueue::GOT_EVENT) static_cast<QueuedCall*>(tag)->Proceed(ok);
  return status;
}

}  // namespace

void QueueThreads::TakeCalls() {
  Errands errands;
  while (ProceedWithNext(queue_, gpr_inf_future(GPR_CLOCK_MONOTONIC)) !=
         grpc::CompletionQueue::SHUTDOWN) {
    while (!errands.empty()) {
      for (int events = 0; events < kMaxEventsBeforeErrands; ++events) {
        if (ProceedWithNext(queue_, gpr_inf_past(GPR_CLOCK_MONOTONIC)) !=
            grpc::CompletionQueue::GOT_EVENT)
          break;
      }
      ++phase_;
      phase_.notify_one();
      errands.Run();
      ++phase_;
    }
  }
  has_ended_ = true;
  phase_ += 2;
  phase_.notify_one();
}

void QueueThreads::StandBy() {
  for (uint32_t seen = phase_; !has_ended_; seen = phase_) {
    std::this_thread::sleep_for(kPatience);
    while (seen % 2 == 1 && phase_ == seen)
      ProceedWithNext(queue_, std::chrono::system_clock::now() + kPatience);
    if (seen % 2 == 0) phase_.wait(seen);
  }
}

}  // namespace statehive
