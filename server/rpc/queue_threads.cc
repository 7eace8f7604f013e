#include "server/rpc/queue_threads.h"

#include <chrono>
#include <utility>

#include "server/rpc/handlers/errands.h"

namespace statehive {
namespace {

constexpr std::chrono::milliseconds kPatience(2);
// Under a flood the queue is never empty.
constexpr int kMaxEventsBeforeErrands = 256;
constexpr auto kGotEvent = grpc::CompletionQueue::GOT_EVENT;

}  // namespace

void* TagOf(absl::AnyInvocable<void(bool ok)> done) {
  struct Operation final : QueuedCall {
    explicit Operation(absl::AnyInvocable<void(bool)> callback) : done(std::move(callback)) {}
    void Proceed(bool ok) override {
      done(ok);
      delete this;
    }
    absl::AnyInvocable<void(bool)> done;
  };
  return static_cast<QueuedCall*>(new Operation(std::move(done)));
}

void QueueThreads::TakeCalls() {
  Errands errands;
  void* tag = nullptr;
  bool ok = false;
  const auto proceed = [&] { static_cast<QueuedCall*>(tag)->Proceed(ok); };
  while (queue_.Next(&tag, &ok)) {
    ++phase_;
    phase_.notify_one();
    proceed();
    while (!errands.empty()) {
      for (int events = 0;
           events < kMaxEventsBeforeErrands &&
           queue_.AsyncNext(&tag, &ok, gpr_inf_past(GPR_CLOCK_MONOTONIC)) == kGotEvent;
           ++events) {
        proceed();
        phase_ += 2;
      }
      errands.Run();
      phase_ += 2;
    }
    ++phase_;
  }
  has_ended_ = true;
  phase_ += 2;
  phase_.notify_one();
}

void QueueThreads::StandBy() {
  for (uint32_t seen = phase_; !has_ended_; seen = phase_) {
    std::this_thread::sleep_for(kPatience);
    while (seen % 2 == 1 && phase_ == seen) {
      void* tag = nullptr;
      bool ok = false;
      if (queue_.AsyncNext(&tag, &ok, std::chrono::system_clock::now() + kPatience) == kGotEvent)
        static_cast<QueuedCall*>(tag)->Proceed(ok);
    }
    if (seen % 2 == 0) phase_.wait(seen);
  }
}

}  // namespace statehive
