// Limits how many commands, and how many bytes of them, wait in the server.
//
// Thread-safe.
#ifndef STATEHIVE_SERVER_DISPATCH_ADMISSION_H_
#define STATEHIVE_SERVER_DISPATCH_ADMISSION_H_

#include <atomic>
#include <cstddef>

#include "engine/instances/options.h"
#include "server/dispatch/submission.h"

namespace statehive {

class Admission {
 public:
  explicit Admission(const WorldOptions& options) : options_(options) {}

  // An overload error if the batch does not fit. Otherwise it counts until Release.
  absl::Status Admit(Submission& batch);
  void Release(const Submission& batch);

 private:
  const WorldOptions& options_;
  std::atomic<size_t> queued_commands_ = 0;
  std::atomic<size_t> queued_bytes_ = 0;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_DISPATCH_ADMISSION_H_
