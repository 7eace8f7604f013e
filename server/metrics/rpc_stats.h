// The durations of RPCs, and the number of open watches. Thread-safe.
#ifndef STATEHIVE_SERVER_METRICS_RPC_STATS_H_
#define STATEHIVE_SERVER_METRICS_RPC_STATS_H_

#include <atomic>
#include <mutex>
#include <utility>

#include "absl/container/btree_map.h"
#include "absl/status/status.h"
#include "engine/instances/stats.h"
#include "os/clocks.h"

namespace statehive {

class RpcStats {
 public:
  using Durations =
      absl::btree_map<std::pair<absl::string_view, absl::StatusCode>, LatencyHistogram>;

  // `method` is a literal, and `started` came from SteadyMicros.
  void Count(absl::string_view method, absl::StatusCode code, Micros started) {
    const Micros duration = SteadyMicros() - started;
    const std::lock_guard lock(mutex_);
    durations_[{method, code}].Add(duration);
  }
  Durations durations() const {
    const std::lock_guard lock(mutex_);
    return durations_;
  }

  std::atomic<int> watchers = 0;
  std::atomic<int> waits = 0;

 private:
  mutable std::mutex mutex_;  // Guards `durations_`.
  Durations durations_;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_METRICS_RPC_STATS_H_
