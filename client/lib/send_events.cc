// Client::SendEvents. The events that are ready at one moment go out as one batch, and none waits
// for company.

#include <deque>
#include <utility>

#include "absl/time/clock.h"
#include "client/lib/batch_pipeline.h"
#include "client/lib/client.h"
#include "client/lib/messages.h"

namespace statehive::client {
namespace {

// Small enough for the server's limits on a request and on an answer, even with large instances.
constexpr int kMaxEventsInABatch = 32;
constexpr size_t kMaxBytesOfSharedBatch = 1 << 20;

void MoveToCommand(v1::SendEventRequest& request, v1::Command& command) {
  command.set_instance_id(request.instance_id());
  command.set_request_id(request.request_id());
  command.set_expected_revision(request.expected_revision());
  command.set_allocated_create_if_missing(request.release_create_if_missing());
  v1::Event& event = *command.mutable_event();
  event.set_name(request.event());
  event.set_allocated_data(request.release_data());
  event.set_source(request.source());
  event.set_sequence(request.sequence());
}

// The response is on the result's arena.
const v1::SendEventResponse& MoveToResponse(v1::Result& result) {
  auto& response =
      *google::protobuf::Arena::CreateMessage<v1::SendEventResponse>(result.GetArena());
  response.set_outcome(result.outcome());
  response.set_duplicate(result.duplicate());
  if (!result.message().empty()) response.set_message(result.message());
  response.unsafe_arena_set_allocated_instance(result.unsafe_arena_release_instance());
  response.mutable_changes()->UnsafeArenaSwap(result.mutable_changes());
  return response;
}

// Gathers events into batches.
class Batcher {
 public:
  explicit Batcher(BatchPipeline& pipeline) : pipeline_(pipeline) {
    batch_.set_return_instances(true);
    batch_.set_return_changes(true);
  }

  void Add(v1::SendEventRequest& request) {
    const size_t bytes = request.ByteSizeLong();
    if (batch_.commands_size() == kMaxEventsInABatch || bytes_ + bytes > kMaxBytesOfSharedBatch)
      Close();
    bytes_ += bytes;
    MoveToCommand(request, *batch_.add_commands());
  }
  void Close() {
    if (batch_.commands_size() > 0) pipeline_.Add(batch_);
    batch_.clear_commands();
    bytes_ = 0;
  }

 private:
  BatchPipeline& pipeline_;
  v1::StreamCommandsRequest batch_;
  size_t bytes_ = 0;
};

}  // namespace

absl::Status Client::SendEvents(
    size_t in_flight, absl::FunctionRef<bool(v1::SendEventRequest&)> next,
    absl::FunctionRef<void(const v1::SendEventResponse&, absl::Duration)> answered) const {
  if (in_flight == 0) return absl::InvalidArgumentError("in_flight must be at least 1");
  std::deque<absl::Time> starts;  // Of the unanswered events.
  absl::Status failure;
  BatchPipeline pipeline(*this, [&](v1::StreamCommandsResponse& response) {
    const absl::Time now = absl::Now();
    for (v1::Result& result : *response.mutable_results()) {
      if (starts.empty()) failure.Update(absl::InternalError("the server sent too many results"));
      if (result.outcome() == v1::OUTCOME_ERROR) failure.Update(ToStatus(result));
      if (!failure.ok()) return;
      answered(MoveToResponse(result), now - starts.front());
      starts.pop_front();
    }
  });
  Batcher batcher(pipeline);
  v1::SendEventRequest request;
  for (bool more = true; failure.ok() && (more || pipeline.unanswered() > 0);) {
    while (more && starts.size() < in_flight) {
      request.Clear();
      more = next(request);
      if (!more) break;
      if (request.has_until())
        return absl::InvalidArgumentError("SendEvents cannot wait for `until`; use SendEvent");
      const absl::Time start = absl::Now();
      if (!request.has_batch_id()) {
        starts.push_back(start);
        batcher.Add(request);
        continue;
      }
      // A batch id names a whole request, so this event goes alone.
      const absl::StatusOr<v1::SendEventResponse> response = SendEvent(request);
      if (!response.ok()) return response.status();
      answered(*response, absl::Now() - start);
    }
    batcher.Close();
    if (pipeline.unanswered() > 0) failure.Update(pipeline.Settle(pipeline.unanswered() - 1));
  }
  return failure;
}

}  // namespace statehive::client
