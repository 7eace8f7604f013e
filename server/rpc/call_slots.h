// Counts the calls that each hold a thread of gRPC's pool, so that those of one kind cannot take
// them all. Thread-safe.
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

  // Runs `call` if there is a slot for it.
  absl::Status Run(auto call) {
    absl::Status status =
        ++used_ <= limit_
            ? call()
            : OverloadError(absl::StrCat("the server has its limit of ", limit_,
                                         " streams and slow calls; try again shortly"));
    --used_;
    return status;
  }
  bool idle() const { return used_ == 0; }

 private:
  const int limit_;
  std::atomic<int> used_ = 0;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_RPC_CALL_SLOTS_H_
