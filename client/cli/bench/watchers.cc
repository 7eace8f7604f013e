#include "client/cli/bench/watchers.h"

#include <utility>

namespace statehive::cli {

BenchWatchers::~BenchWatchers() {
  stop_.Cancel();
  for (std::thread& thread : threads_) thread.join();
}

absl::Status BenchWatchers::Add(const v1::Filter& filter) {
  v1::WatchInstancesRequest request;
  *request.mutable_filter() = filter;
  threads_.emplace_back([this, request] {
    bool has_begun = false;
    const absl::Status ended =
        client_.Watch(request, [&](const v1::WatchInstancesResponse& response) {
          if (!std::exchange(has_begun, true)) ++begun_;
          changes_ += response.changes_size();
          return absl::OkStatus();
        });
    const absl::MutexLock lock(&mutex_);
    failure_.Update(ended);
  });
  return AwaitCount(begun_, std::ssize(threads_));
}

absl::Status BenchWatchers::Subscribe(const v1::Subscription& subscription) {
  if (absl::Status made = client_.PutSubscription(subscription); !made.ok()) return made;
  threads_.emplace_back([this, name = subscription.name()] {
    v1::PullChangesRequest request;
    request.set_subscription(name);
    bool has_begun = false;

    absl::Status ended = client_.Subscribe(request, /*stop_when_caught_up=*/false,
                                           [&](const v1::PullChangesResponse& response) {
                                             if (!std::exchange(has_begun, true)) ++begun_;
                                             changes_ += response.changes_size();
                                             return absl::OkStatus();
                                           });
    client_.WithCancellation({}).DeleteSubscription(name).IgnoreError();
    const absl::MutexLock lock(&mutex_);
    failure_.Update(ended);
  });
  return AwaitCount(begun_, std::ssize(threads_));
}

absl::Status BenchWatchers::Await(int64_t changes) {
  absl::Status status = AwaitCount(changes_, changes);
  if (!status.ok() || changes_ == changes) return status;
  return absl::InternalError("the watches had more changes than there were");
}

absl::Status BenchWatchers::AwaitCount(const std::atomic<int64_t>& count, int64_t goal) {
  while (count < goal) {
    if (!interrupt_.SleepFor(absl::Microseconds(500))) return absl::CancelledError("cancelled");
    const absl::MutexLock lock(&mutex_);
    if (!failure_.ok()) return failure_;
  }
  return absl::OkStatus();
}

}  // namespace statehive::cli
