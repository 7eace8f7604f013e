// Retries: backoff between attempts, and batch ids by which the server recognizes a repeat.
// Internal to the library.

#ifndef STATEHIVE_CLIENT_LIB_RETRY_H_
#define STATEHIVE_CLIENT_LIB_RETRY_H_

#include <cstdint>
#include <string>

#include "absl/container/btree_set.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "client/lib/cancellation.h"
#include "client/lib/transport.h"
#include "statehive/v1/statehive.pb.h"

namespace statehive::client {

// Paces the attempts at one call or stream.
class Backoff {
 public:
  // The timeout starts now. Both references must outlive this.
  Backoff(Connection& connection, absl::Duration timeout, const Cancellation& cancellation);

  absl::Time deadline() const { return deadline_; }

  // Call this after progress. It restarts the timeout and the pauses.
  void Reset();

  // Waits for the server before an attempt. Each error is final.
  absl::Status AwaitServer() { return connection_.AwaitServer(deadline_, cancellation_); }

  // Pauses and returns OK if `failure` is worth another attempt; otherwise returns the final error.
  absl::Status Pause(const absl::Status& failure);

 private:
  Connection& connection_;
  const absl::Duration timeout_;
  const Cancellation& cancellation_;
  absl::Time deadline_;
  absl::Duration pause_;
  absl::Status outage_;  // The last UNAVAILABLE.
};

// Gives out the BatchIds of one sender. Thread-safe.
class BatchIds {
 public:
  BatchIds();

  // Numbers a new request.
  void Open(v1::BatchId& id);
  // Says that the request will not be sent again. Later ids then let the server forget it.
  void Close(int64_t sequence);

 private:
  const std::string client_id_;
  absl::Mutex mutex_;
  int64_t last_sequence_ = 0;
  absl::btree_set<int64_t> open_;
};

// Returns an error if the batch must be sent again: when any command's result is UNAVAILABLE, or
// when this was a `retry` and the server turned a command away for overload.
absl::Status CheckSettled(const google::protobuf::RepeatedPtrField<v1::Result>& results,
                          bool retry = false);

}  // namespace statehive::client

#endif  // STATEHIVE_CLIENT_LIB_RETRY_H_
