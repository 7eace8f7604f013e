// The watches that `statehive bench` keeps open while it measures.
#ifndef STATEHIVE_CLIENT_CLI_BENCH_WATCHERS_H_
#define STATEHIVE_CLIENT_CLI_BENCH_WATCHERS_H_

#include <atomic>
#include <cstdint>
#include <thread>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "client/lib/client.h"

namespace statehive::cli {

class BenchWatchers {
 public:
  explicit BenchWatchers(const client::Client& client)
      : interrupt_(client.cancellation()), client_(client.WithCancellation(stop_)) {}
  ~BenchWatchers();

  // Opens a watch, and returns once the server has confirmed it.
  absl::Status Add(const v1::Filter& filter);
  // The same through a subscription, which lasts as long as this object.
  absl::Status Subscribe(const v1::Subscription& subscription);
  // Waits until the watches have received this many changes in total. More is an error.
  absl::Status Await(int64_t changes);

 private:
  absl::Status AwaitCount(const std::atomic<int64_t>& count, int64_t goal);

  const client::Cancellation interrupt_;
  const client::Cancellation stop_;
  const client::Client client_;
  std::vector<std::thread> threads_;
  std::atomic<int64_t> begun_ = 0;
  std::atomic<int64_t> changes_ = 0;
  absl::Mutex mutex_;
  absl::Status failure_;
};

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_BENCH_WATCHERS_H_
