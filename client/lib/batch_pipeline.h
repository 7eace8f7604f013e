// Numbered batches on one stream of commands. After a lost connection it sends the unanswered ones
// again. Internal to the library.
//
// Not thread-safe.

#ifndef STATEHIVE_CLIENT_LIB_BATCH_PIPELINE_H_
#define STATEHIVE_CLIENT_LIB_BATCH_PIPELINE_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "client/lib/client.h"
#include "client/lib/retry.h"
#include "client/lib/transport.h"

namespace statehive::client {

class BatchPipeline {
 public:
  // The response lives on an arena, until the callback returns.
  using OnResponse = std::function<void(v1::StreamCommandsResponse&)>;

  // `client` must outlive this.
  BatchPipeline(const Client& client, OnResponse on_response);

  // Only queues the batch.
  void Add(const v1::StreamCommandsRequest& batch);
  // Sends every unsent batch, then reads answers until at most `limit` batches are unanswered.
  // Once it has failed, it always returns the same error.
  absl::Status Settle(size_t limit);
  size_t unanswered() const { return unanswered_.size(); }

 private:
  struct Batch {
    int64_t sequence;
    Payload payload;
  };

  absl::Status Reconnect();
  absl::Status Exchange(size_t limit);
  absl::Status ReadAnswer();

  const Client& client_;
  const OnResponse on_response_;
  Backoff backoff_;
  // Separate from the client's ids. If they were shared, an idle writer's open batch would stop the
  // server from forgetting the client's later requests.
  BatchIds batch_ids_;
  std::optional<Stream> stream_;
  std::deque<Batch> unanswered_;
  size_t sent_ = 0;  // How many of unanswered_ went out on stream_.
  absl::Status failure_;
  v1::StreamCommandsRequest stamp_;  // Reused, to keep its allocations.
  std::vector<char> arena_block_;
};

}  // namespace statehive::client

#endif  // STATEHIVE_CLIENT_LIB_BATCH_PIPELINE_H_
