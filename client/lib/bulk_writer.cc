#include "client/lib/bulk_writer.h"

#include <algorithm>
#include <deque>
#include <optional>
#include <string>
#include <utility>

#include "client/lib/retry.h"
#include "client/lib/transport.h"
#include "engine/base/check.h"

namespace statehive::client {

class BulkWriter::Pipeline {
 public:
  Pipeline(const Client& client, OnResponse on_response, size_t window)
      : client_(client),
        on_response_(std::move(on_response)),
        window_(std::max<size_t>(window, 1)),
        backoff_(*client.connection_, client.timeout_, client.cancellation_) {}

  absl::Status Write(const v1::StreamCommandsRequest& batch) {
    if (batch.has_batch_id()) {
      return absl::InvalidArgumentError("a BulkWriter numbers its batches; leave batch_id unset");
    }
    if (absl::Status room = Settle(window_ - 1); !room.ok()) return room;
    // Protobuf parses concatenated messages as one, so this adds the id without changing the
    // caller's batch.
    batch_ids_.Open(*stamp_.mutable_batch_id());
    std::string bytes = stamp_.SerializeAsString();
    batch.AppendToString(&bytes);
    unanswered_.push_back(
        {stamp_.batch_id().sequence(), std::make_shared<const std::string>(std::move(bytes))});
    return Settle(window_);
  }

  // Sends every unsent batch, then reads answers until at most `limit` batches are unanswered.
  absl::Status Settle(size_t limit) {
    backoff_.Reset();
    while (failure_.ok()) {
      if (!stream_.has_value()) {
        if (unanswered_.empty()) break;
        failure_ = Reconnect();
        continue;
      }
      const absl::Status status = Exchange(limit);
      if (status.ok()) break;
      stream_.reset();
      failure_ = backoff_.Pause(status);
    }
    return failure_;
  }

 private:
  struct Batch {
    int64_t sequence;
    Payload payload;
  };

  absl::Status Reconnect() {
    if (absl::Status up = backoff_.AwaitServer(); !up.ok()) return up;
    stream_.emplace(*client_.connection_, MethodPath("StreamCommands"), client_.cancellation_);
    sent_ = 0;
    return absl::OkStatus();
  }

  absl::Status Exchange(size_t limit) {
    while (sent_ < unanswered_.size()) {
      stream_->Write(unanswered_[sent_++].payload, backoff_.deadline());
    }
    while (unanswered_.size() > limit || (!unanswered_.empty() && stream_->readable())) {
      const absl::StatusOr<bool> more = stream_->Read(response_, backoff_.deadline());
      if (!more.ok()) return more.status();
      if (!*more) return absl::UnavailableError("the server ended the stream of commands");
      if (absl::Status settled = CheckSettled(response_.results()); !settled.ok()) return settled;
      Check(sent_ > 0, "only a batch that was sent is taken as answered");
      batch_ids_.Close(unanswered_.front().sequence);
      unanswered_.pop_front();
      --sent_;
      on_response_(response_);
      backoff_.Reset();
    }
    return absl::OkStatus();
  }

  const Client& client_;
  const OnResponse on_response_;
  const size_t window_;
  Backoff backoff_;
  // Separate from the client's ids. If they were shared, an idle writer's open batch would stop the
  // server from forgetting the client's later requests.
  BatchIds batch_ids_;
  std::optional<Stream> stream_;
  std::deque<Batch> unanswered_;
  size_t sent_ = 0;  // How many of unanswered_ went out on stream_.
  absl::Status failure_;
  // Reused, to keep their allocations.
  v1::StreamCommandsRequest stamp_;
  v1::StreamCommandsResponse response_;
};

BulkWriter::BulkWriter(const Client& client, OnResponse on_response, size_t window)
    : client_(client),
      pipeline_(std::make_unique<Pipeline>(client_, std::move(on_response), window)) {}

BulkWriter::~BulkWriter() = default;

absl::Status BulkWriter::Write(const v1::StreamCommandsRequest& batch) {
  return pipeline_->Write(batch);
}

absl::Status BulkWriter::Flush() { return pipeline_->Settle(0); }

}  // namespace statehive::client
