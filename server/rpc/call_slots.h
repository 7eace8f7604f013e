// Counts open calls, so that those of one kind cannot take all the threads or memory. Thread-safe.
#ifndef STATEHIVE_SERVER_RPC_CALL_SLOTS_H_
#define STATEHIVE_SERVER_RPC_CALL_SLOTS_H_

#include <atomic>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "engine/world/command.h"

namespace statehive {

class CallSlots {
 public:
  explicit CallSlots(int limit) : limit_(limit) {}

  // After OK, the caller must call Release.
  absl::Status Take() {
    if (++used_ <= limit_) return absl::OkStatus();
    Release();
    return OverloadError(absl::StrCat("the server has its limit of ", limit_,
                                      " streams and slow calls; try again shortly"));
  }
  void Release() { --used_; }
  // Runs `call` if there is a slot for it.
  absl::Status Run(auto call) {
    absl::Status status = Take();
    if (!status.ok()) return status;
    status = call();
    Release();
    return status;
  }
  bool idle() const { return used_ == 0; }

 private:
  const int limit_;
  std::atomic<int> used_ = 0;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_RPC_CALL_SLOTS_H_
