// Keeps a hive's clock in step with the wall clock, and stores and logs what it does about it.
//
// Thread-safe.
#ifndef STATEHIVE_SERVER_HIVE_TIMEKEEPER_H_
#define STATEHIVE_SERVER_HIVE_TIMEKEEPER_H_

#include <atomic>
#include <mutex>

#include "absl/status/status.h"
#include "server/hive/options.h"
#include "server/hive/server_clock.h"
#include "server/journal/journal.h"
#include "server/store/store.h"

namespace statehive {

class Timekeeper {
 public:
  Timekeeper(Store& store, Journal& journal, ServerClock& clock, const HiveOptions& options)
      : store_(store), journal_(journal), clock_(clock), options_(options) {}

  // Starts the clock. `latest` is the last time in the store's records, or 0. Gives the blob to
  // write before anything else is.
  absl::StatusOr<Blob> Start(Micros latest);
  // Call it a few times a second. With `accept`, held timers go on, and the gap counts as downtime.
  absl::Status Follow(bool accept = false);

  uint64_t step_count() const { return step_count_; }  // Since the start.

 private:
  void Report(const WallHistory& before, const WallHistory& after, Micros skip);

  Store& store_;
  Journal& journal_;
  ServerClock& clock_;
  const HiveOptions& options_;
  std::mutex mutex_;  // Lets one Follow at a time update the clock's history.
  std::atomic<uint64_t> step_count_ = 0;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_HIVE_TIMEKEEPER_H_
