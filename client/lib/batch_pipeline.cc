#include "client/lib/batch_pipeline.h"

#include <memory>
#include <string>
#include <utility>

#include "engine/base/check.h"

namespace statehive::client {

BatchPipeline::BatchPipeline(const Client& client, OnResponse on_response)
    : client_(client),
      on_response_(std::move(on_response)),
      backoff_(*client.connection_, client.timeout_, client.cancellation_),
      arena_block_(256 << 10) {}

void BatchPipeline::Add(const v1::StreamCommandsRequest& batch) {
  // Protobuf parses concatenated messages as one, so this adds the id without changing the caller's
  // batch.
  batch_ids_.Open(*stamp_.mutable_batch_id());
  std::string bytes = stamp_.SerializeAsString();
  batch.AppendToString(&bytes);
  unanswered_.push_back(
      {stamp_.batch_id().sequence(), std::make_shared<const std::string>(std::move(bytes))});
}

absl::Status BatchPipeline::Settle(size_t limit) {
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

absl::Status BatchPipeline::Reconnect() {
  if (absl::Status up = backoff_.AwaitServer(); !up.ok()) return up;
  stream_.emplace(*client_.connection_, MethodPath("StreamCommands"), client_.cancellation_);
  sent_ = 0;
  return absl::OkStatus();
}

absl::Status BatchPipeline::Exchange(size_t limit) {
  for (; sent_ < unanswered_.size(); ++sent_) {
    stream_->Write(
        unanswered_[sent_].payload, backoff_.deadline(),
        sent_ + 1 < unanswered_.size() ? Stream::Then::kMoreAtOnce : Stream::Then::kMore);
  }
  while (unanswered_.size() > limit || (!unanswered_.empty() && stream_->readable())) {
    if (absl::Status read = ReadAnswer(); !read.ok()) return read;
    backoff_.Reset();
  }
  return absl::OkStatus();
}

absl::Status BatchPipeline::ReadAnswer() {
  google::protobuf::Arena arena(arena_block_.data(), arena_block_.size());
  auto& response = *google::protobuf::Arena::CreateMessage<v1::StreamCommandsResponse>(&arena);
  const absl::StatusOr<bool> more = stream_->Read(response, backoff_.deadline());
  if (!more.ok()) return more.status();
  if (!*more) return absl::UnavailableError("the server ended the stream of commands");
  if (absl::Status settled = CheckSettled(response.results()); !settled.ok()) return settled;
  Check(sent_ > 0, "only a batch that was sent is taken as answered");
  batch_ids_.Close(unanswered_.front().sequence);
  unanswered_.pop_front();
  --sent_;
  on_response_(response);
  return absl::OkStatus();
}

}  // namespace statehive::client
