#include "client/lib/retry.h"

#include <algorithm>

#include "absl/random/random.h"
#include "absl/time/clock.h"
#include "client/lib/messages.h"

namespace statehive::client {

Backoff::Backoff(Connection& connection, absl::Duration timeout, const Cancellation& cancellation)
    : connection_(connection), timeout_(timeout), cancellation_(cancellation) {
  Reset();
}

void Backoff::Reset() {
  deadline_ = absl::Now() + timeout_;
  pause_ = absl::Milliseconds(20);
  outage_ = absl::OkStatus();
}

absl::Status Backoff::Pause(const absl::Status& failure) {
  // After an outage, retry on overload too: an overloaded server rejects a retry without checking
  // whether the first attempt was applied.
  if (absl::IsUnavailable(failure)) {
    outage_ = failure;
  } else if (outage_.ok() || !IsOverload(failure)) {
    return failure;
  }
  if (absl::Now() + pause_ >= deadline_) return outage_;
  if (connection_.options().on_retry) connection_.options().on_retry(failure);
  // Jitter keeps the clients of a restarted server from all coming back at once.
  const double jitter = absl::Uniform(absl::BitGen(), 0.5, 1.0);
  if (!cancellation_.SleepFor(pause_ * jitter)) return absl::CancelledError("cancelled");
  pause_ = std::min(pause_ * 2, absl::Seconds(1));
  return absl::OkStatus();
}

BatchIds::BatchIds() : client_id_(RandomId()) {}

void BatchIds::Open(v1::BatchId& id) {
  id.set_client_id(client_id_);
  const absl::MutexLock lock(&mutex_);
  open_.insert(++last_sequence_);
  id.set_sequence(last_sequence_);
  id.set_answered_through(*open_.begin() - 1);
}

void BatchIds::Close(int64_t sequence) {
  const absl::MutexLock lock(&mutex_);
  open_.erase(sequence);
}

absl::Status CheckSettled(const google::protobuf::RepeatedPtrField<v1::Result>& results,
                          bool retry) {
  for (const v1::Result& result : results) {
    if (result.code() == 0) continue;
    absl::Status error = ToStatus(result);
    if (absl::IsUnavailable(error) || (retry && IsOverload(error))) return error;
  }
  return absl::OkStatus();
}

}  // namespace statehive::client
