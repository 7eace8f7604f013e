#include "client/lib/bulk_writer.h"

#include <algorithm>
#include <utility>

#include "client/lib/batch_pipeline.h"

namespace statehive::client {

BulkWriter::BulkWriter(const Client& client, OnResponse on_response, size_t window)
    : client_(client),
      window_(std::max<size_t>(window, 1)),
      pipeline_(std::make_unique<BatchPipeline>(client_, std::move(on_response))) {}

BulkWriter::~BulkWriter() = default;

absl::Status BulkWriter::Write(const v1::StreamCommandsRequest& batch) {
  if (batch.has_batch_id()) {
    return absl::InvalidArgumentError("a BulkWriter numbers its batches; leave batch_id unset");
  }
  if (absl::Status room = pipeline_->Settle(window_ - 1); !room.ok()) return room;
  pipeline_->Add(batch);
  return pipeline_->Settle(window_);
}

absl::Status BulkWriter::Flush() { return pipeline_->Settle(0); }

}  // namespace statehive::client
