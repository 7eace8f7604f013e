// Decides what may still grow as the process nears its limit on resident memory. The more an owner
// holds, the sooner it is stopped, so what is left serves as a reserve for the small ones.
//
// Thread-safe.
#ifndef STATEHIVE_ENGINE_INSTANCES_MEMORY_LIMIT_H_
#define STATEHIVE_ENGINE_INSTANCES_MEMORY_LIMIT_H_

#include <atomic>
#include <cstdint>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "engine/instances/options.h"

namespace statehive {

class MemoryLimit {
 public:
  explicit MemoryLimit(const WorldOptions& options)
      : options_(options), limit_(static_cast<double>(options.max_memory)) {}

  // Reads the resident size again, which takes a few microseconds.
  void Measure() {
    if (options_.max_memory != UINT64_MAX && options_.resident_bytes)
      resident_ = options_.resident_bytes();
  }

  // Adjusts the memory that is set aside, beyond the resident size, for writing a checkpoint.
  void AddReserved(int64_t bytes) { reserved_.fetch_add(bytes, std::memory_order_relaxed); }

  // Until the limit is near, everything may grow.
  bool near() const { return Used() > kNear * limit_; }
  bool far() const { return Used() <= 0.9 * kNear * limit_; }
  // Whether an owner that already holds `owned` bytes of some kind may take more of that kind.
  bool MayGrow(int64_t owned) const {
    return !near() || Used() + static_cast<double>(owned) / 2 < kFull * limit_;
  }
  // Whether there is room for growth that has no single owner, or that reuses memory which an owner
  // has freed and the resident size may still include.
  bool has_slack() const { return Used() < kSlack * limit_; }
  // Whether a very small owner may grow although MayGrow says no. Storing what a large one did can
  // take the process past that line for a moment, and the small ones should not pay for it.
  bool MayUseLastRoom(int64_t owned) const {
    return static_cast<double>(owned) < limit_ / 1000 && Used() < kLast * limit_;
  }

  // RESOURCE_EXHAUSTED, saying that `what` has been refused.
  absl::Status Refusal(absl::string_view what) const {
    return absl::ResourceExhaustedError(
        absl::StrCat("the server is near its --max-memory of ", options_.max_memory >> 20,
                     " MiB, so ", what, "; delete or shrink instances, or raise the limit"));
  }

  uint64_t resident() const { return resident_.load(std::memory_order_relaxed); }

 private:
  static constexpr double kNear = 0.75;
  static constexpr double kSlack = 0.85;
  static constexpr double kFull = 0.95;
  static constexpr double kLast = 0.99;

  double Used() const {
    return static_cast<double>(resident()) +
           static_cast<double>(reserved_.load(std::memory_order_relaxed));
  }

  const WorldOptions& options_;
  const double limit_;

  std::atomic<uint64_t> resident_ = 0;
  std::atomic<int64_t> reserved_ = 0;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_INSTANCES_MEMORY_LIMIT_H_
