// Sends batches of commands as fast as the server takes them. Each command is applied once, even if
// the connection or the server goes down meanwhile.
//
//   BulkWriter writer(client, [&](const v1::StreamCommandsResponse& response) { ... });
//   while (FillBatch(batch)) {
//     if (absl::Status status = writer.Write(batch); !status.ok()) return status;
//   }
//   return writer.Flush();
//
// Not thread-safe: give each thread its own writer. They may share a Client.

#ifndef STATEHIVE_CLIENT_LIB_BULK_WRITER_H_
#define STATEHIVE_CLIENT_LIB_BULK_WRITER_H_

#include <cstddef>
#include <functional>
#include <memory>

#include "absl/status/status.h"
#include "client/lib/client.h"
#include "statehive/v1/statehive.pb.h"

namespace statehive::client {

class BulkWriter {
 public:
  // Called once for each batch, in the order of writing, from inside Write() and Flush().
  // The response is freed afterwards.
  using OnResponse = std::function<void(const v1::StreamCommandsResponse&)>;

  // At most `window` batches are unanswered at a time.
  BulkWriter(const Client& client, OnResponse on_response, size_t window = 8);
  // Abandons the unanswered batches, which may or may not be applied. Call Flush() first.
  ~BulkWriter();

  // Sends a batch of up to 10,000 commands, after waiting for room in the window. The batch is
  // serialized at once, so the caller may reuse it. Leave its batch_id unset.
  // Once sending has failed for good, every later call returns the same error.
  absl::Status Write(const v1::StreamCommandsRequest& batch);

  // Waits until every batch has been answered.
  absl::Status Flush();

 private:
  const Client client_;
  const size_t window_;
  const std::unique_ptr<BatchPipeline> pipeline_;
};

}  // namespace statehive::client

#endif  // STATEHIVE_CLIENT_LIB_BULK_WRITER_H_
