// Decides what may still grow as the process nears its limit on resident memory. The more an owner
// holds, the sooner it is stopped, so what is left serves as a reserve for the small ones.
//
// Thread-safe.
#ifndef STATEHIVE_ENGINE_INSTANCES_MEMORY_LIMIT_H_
#define STATEHIVE_ENGINE_INSTANCES_MEMORY_LIMIT_H_

#include <atomic>
#include <cstdint>

#include "absl/status/status.h"
#include "server/hive/options.h"

namespace statehive {

// Nine tenths of the memory that this process's cgroup, or else the machine, has.
uint64_t DefaultMemoryLimit();

class MemoryLimit {
 public:
  explicit MemoryLimit(const HiveOptions& options);
  MemoryLimit(const MemoryLimit&) = delete;
  MemoryLimit& operator=(const MemoryLimit&) = delete;
  ~MemoryLimit();

  // Reads the resident size again, which takes a few microseconds.
  void Measure();
  // Measures, logs when growth begins or ceases to be refused, and gives freed memory back to the
  // system. Call it a few times a second, from one thread.
  void Review();
  // Gives back to the system what has been freed. It can take many milliseconds.
  static void ReleaseFreed();

  // What a checkpoint would need on top of the resident size, as a change from before.
  void AddReserved(int64_t bytes) { reserved_.fetch_add(bytes, std::memory_order_relaxed); }

  // Until then everything may grow.
  bool near() const { return Used() > kNear * limit_; }
  // For an owner that has this many bytes of the kind that it wants more of.
  bool MayGrow(int64_t owned) const {
    return !near() || Used() + static_cast<double>(owned) / 2 < kFull * limit_;
  }
  // Whether there is room for what cannot be put down to one owner, and for using again what an
  // owner has freed, which the resident size may still include.
  bool has_slack() const { return Used() < kSlack * limit_; }

  // RESOURCE_EXHAUSTED, saying that `what` has been refused.
  absl::Status Refusal(absl::string_view what) const;

  uint64_t resident() const { return resident_.load(std::memory_order_relaxed); }

 private:
  static constexpr double kNear = 0.75;
  static constexpr double kSlack = 0.85;
  static constexpr double kFull = 0.95;

  double Used() const {
    return static_cast<double>(resident()) +
           static_cast<double>(reserved_.load(std::memory_order_relaxed));
  }

  const HiveOptions& options_;
  const double limit_;
  const int statm_;  // Kept open, so that it can be read when descriptors have run out.
  std::atomic<uint64_t> resident_ = 0;
  std::atomic<int64_t> reserved_ = 0;
  bool told_near_ = false;
  Micros next_release_ = 0;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_INSTANCES_MEMORY_LIMIT_H_
