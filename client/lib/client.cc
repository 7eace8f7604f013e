#include "client/lib/client.h"

#include <array>
#include <future>
#include <type_traits>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/time/clock.h"
#include "client/lib/messages.h"
#include "client/lib/retry.h"
#include "client/lib/transport.h"
#include "google/protobuf/empty.pb.h"
#include "google/protobuf/wrappers.pb.h"

namespace statehive::client {
namespace {

constexpr int kLargestPage = 10'000;

template <typename Request>
bool IsSafeToResend(const Request& request) {
  if constexpr (requires { request.request_id(); }) {
    if (!request.request_id().empty()) return true;
  }
  return request.has_batch_id();
}

absl::Duration TimeToWait(const v1::Until& until) {
  return until.has_timeout() ? absl::Seconds(until.timeout().seconds() + 1) : absl::Hours(1);
}

}  // namespace

Client::Client(ClientOptions options)
    : connection_(std::make_shared<Connection>(std::move(options))),
      batch_ids_(std::make_shared<BatchIds>()),
      timeout_(connection_->options().timeout) {}

Client Client::WithTimeout(absl::Duration timeout) const {
  Client copy = *this;
  copy.timeout_ = timeout;
  return copy;
}

Client Client::WithCancellation(Cancellation cancellation) const {
  Client copy = *this;
  copy.cancellation_ = std::move(cancellation);
  return copy;
}

absl::Status Client::CallOnce(const std::string& path, const Message& request,
                              Message& response) const {
  const absl::Time deadline = absl::Now() + timeout_;
  if (absl::Status up = connection_->AwaitServer(deadline, cancellation_); !up.ok()) return up;
  return AttemptCall(*connection_, cancellation_, path, request, response, deadline);
}

template <typename Response>
absl::Status Client::CallInto(absl::string_view method, const Message& request,
                              Response& response) const {
  const std::string path = MethodPath(method);
  Backoff backoff(*connection_, timeout_, cancellation_);
  for (bool retry = false;; retry = true) {
    if (absl::Status up = backoff.AwaitServer(); !up.ok()) return up;
    absl::Status status =
        AttemptCall(*connection_, cancellation_, path, request, response, backoff.deadline());
    if constexpr (std::is_same_v<Response, v1::ApplyCommandsResponse>) {
      if (status.ok()) status = CheckSettled(response.results(), retry);
    }
    if (status.ok()) return status;
    if (absl::Status again = backoff.Pause(status); !again.ok()) return again;
  }
}

template <typename Response>
absl::StatusOr<Response> Client::Call(absl::string_view method, const Message& request) const {
  Response response;
  if (absl::Status status = CallInto(method, request, response); !status.ok()) return status;
  return response;
}

template <typename Response, typename Request>
absl::StatusOr<Response> Client::CallWithBatchId(absl::string_view method, Request& request) const {
  if (IsSafeToResend(request)) return Call<Response>(method, request);
  batch_ids_->Open(*request.mutable_batch_id());
  const absl::Cleanup close = [&] { batch_ids_->Close(request.batch_id().sequence()); };
  return Call<Response>(method, request);
}

template <typename Response>
absl::Status Client::ReadStream(absl::string_view method, const Message& request,
                                Visitor<Response> visit) const {
  const absl::Time deadline = absl::Now() + timeout_;
  if (absl::Status up = connection_->AwaitServer(deadline, cancellation_); !up.ok()) return up;
  Stream stream(*connection_, MethodPath(method), cancellation_);
  stream.Write(Serialize(request), deadline, Stream::Then::kEnd);
  Response response;
  while (true) {
    const absl::StatusOr<bool> more = stream.Read(response, absl::Now() + timeout_);
    if (!more.ok() || !*more) return more.status();
    if (absl::Status status = visit(response); !status.ok()) return status;
  }
}

absl::StatusOr<v1::PutDefinitionResponse> Client::PutDefinition(
    const v1::PutDefinitionRequest& request) const {
  return Call<v1::PutDefinitionResponse>("PutDefinition", request);
}

absl::StatusOr<v1::GetDefinitionResponse> Client::GetDefinition(const std::string& name,
                                                                int32_t version) const {
  v1::GetDefinitionRequest request;
  request.set_name(name);
  request.set_version(version);
  return Call<v1::GetDefinitionResponse>("GetDefinition", request);
}

absl::StatusOr<std::vector<v1::Definition>> Client::ListDefinitions() const {
  std::vector<v1::Definition> definitions;
  v1::ListDefinitionsRequest request;
  request.set_page_size(kLargestPage);
  do {
    const auto page = Call<v1::ListDefinitionsResponse>("ListDefinitions", request);
    if (!page.ok()) return page.status();
    definitions.insert(definitions.end(), page->definitions().begin(), page->definitions().end());
    request.set_page_token(page->next_page_token());
  } while (!request.page_token().empty());
  return definitions;
}

absl::Status Client::DeleteDefinition(const std::string& name, int32_t version) const {
  v1::DeleteDefinitionRequest request;
  request.set_name(name);
  request.set_version(version);
  v1::DeleteDefinitionResponse response;
  return CallOnce(MethodPath("DeleteDefinition"), request, response);
}

absl::StatusOr<v1::FinishRolloutResponse> Client::FinishRollout(
    const v1::FinishRolloutRequest& request) const {
  if (request.canary_version() != 0)
    return Call<v1::FinishRolloutResponse>("FinishRollout", request);
  v1::FinishRolloutResponse response;
  if (absl::Status called = CallOnce(MethodPath("FinishRollout"), request, response); !called.ok())
    return called;
  return response;
}

absl::StatusOr<v1::Instance> Client::CreateInstance(v1::CreateInstanceRequest request) const {
  auto response = CallWithBatchId<v1::CreateInstanceResponse>("CreateInstance", request);
  if (!response.ok()) return response.status();
  return std::move(*response->mutable_instance());
}

absl::StatusOr<v1::SendEventResponse> Client::SendEvent(v1::SendEventRequest request) const {
  if (!request.has_until()) return CallWithBatchId<v1::SendEventResponse>("SendEvent", request);
  return WithTimeout(timeout_ + TimeToWait(request.until()))
      .CallWithBatchId<v1::SendEventResponse>("SendEvent", request);
}

absl::StatusOr<v1::WaitInstanceResponse> Client::WaitInstance(
    const v1::WaitInstanceRequest& request) const {
  return WithTimeout(timeout_ + TimeToWait(request.until()))
      .Call<v1::WaitInstanceResponse>("WaitInstance", request);
}

absl::StatusOr<v1::ApplyCommandsResponse> Client::ApplyCommands(
    v1::ApplyCommandsRequest request) const {
  const int count = request.commands_size();
  auto response = CallWithBatchId<v1::ApplyCommandsResponse>("ApplyCommands", request);
  if (response.ok() && response->results_size() != count) {
    return absl::InternalError("the server did not send one result for each command");
  }
  return response;
}

absl::StatusOr<v1::Result> Client::Apply(v1::Command command) const {
  v1::ApplyCommandsRequest request;
  *request.add_commands() = std::move(command);
  request.set_return_instances(true);
  absl::StatusOr<v1::ApplyCommandsResponse> response = ApplyCommands(std::move(request));
  if (!response.ok()) return response.status();
  if (absl::Status status = ToStatus(response->results(0)); !status.ok()) return status;
  return std::move(*response->mutable_results(0));
}

absl::Status Client::Broadcast(const v1::BroadcastCommandRequest& request,
                               Visitor<v1::BroadcastCommandResponse> progress) const {
  return ReadStream<v1::BroadcastCommandResponse>("BroadcastCommand", request, progress);
}

absl::StatusOr<v1::Instance> Client::GetInstance(const std::string& id) const {
  v1::GetInstanceRequest request;
  request.set_instance_id(id);
  auto response = Call<v1::GetInstanceResponse>("GetInstance", request);
  if (!response.ok()) return response.status();
  return std::move(*response->mutable_instance());
}

absl::StatusOr<v1::ListInstancesResponse> Client::ListInstances(
    const v1::ListInstancesRequest& request) const {
  return Call<v1::ListInstancesResponse>("ListInstances", request);
}

absl::Status Client::ForEachPage(
    const v1::Filter& filter,
    absl::FunctionRef<absl::Status(v1::ListInstancesResponse&)> visit) const {
  v1::ListInstancesRequest request;
  *request.mutable_filter() = filter;
  request.set_page_size(kLargestPage);
  return ForEachPage(std::move(request), visit);
}

absl::Status Client::ForEachPage(
    v1::ListInstancesRequest request,
    absl::FunctionRef<absl::Status(v1::ListInstancesResponse&)> visit) const {
  // A page has some 100,000 small parts. Without an arena, half the time would go to malloc.
  google::protobuf::ArenaOptions large_blocks;
  large_blocks.max_block_size = 1 << 20;
  std::array<google::protobuf::Arena, 2> arenas{google::protobuf::Arena(large_blocks),
                                                google::protobuf::Arena(large_blocks)};
  const auto fetch =
      [&](google::protobuf::Arena* arena) -> absl::StatusOr<v1::ListInstancesResponse*> {
    arena->Reset();
    auto* page = google::protobuf::Arena::CreateMessage<v1::ListInstancesResponse>(arena);
    if (absl::Status status = CallInto("ListInstances", request, *page); !status.ok())
      return status;
    return page;
  };
  absl::StatusOr<v1::ListInstancesResponse*> page = fetch(arenas.data());
  for (size_t number = 1; page.ok() && !(*page)->next_page_token().empty(); ++number) {
    request.set_page_token((*page)->next_page_token());
    auto next = std::async(std::launch::async, fetch, &arenas[number % 2]);
    if (absl::Status status = visit(**page); !status.ok()) return status;
    page = next.get();
  }
  return page.ok() ? visit(**page) : page.status();
}

absl::Status Client::ForEachInstance(const v1::Filter& filter, Visitor<v1::Instance> visit) const {
  return ForEachPage(filter, [&](const v1::ListInstancesResponse& page) {
    for (const v1::Instance& instance : page.instances()) {
      if (absl::Status status = visit(instance); !status.ok()) return status;
    }
    return absl::OkStatus();
  });
}

absl::StatusOr<v1::CountInstancesResponse> Client::CountInstances(
    const v1::Filter& filter, const std::string& group_by) const {
  v1::CountInstancesRequest request;
  request.set_group_by(group_by);
  *request.mutable_filter() = filter;
  return Call<v1::CountInstancesResponse>("CountInstances", request);
}

absl::StatusOr<v1::ReadHistoryResponse> Client::ReadHistory(
    const v1::ReadHistoryRequest& request) const {
  return Call<v1::ReadHistoryResponse>("ReadHistory", request);
}

absl::StatusOr<v1::ExplainChangeResponse> Client::ExplainChange(const std::string& id,
                                                                int64_t revision) const {
  v1::ExplainChangeRequest request;
  request.set_instance_id(id);
  request.set_revision(revision);
  return Call<v1::ExplainChangeResponse>("ExplainChange", request);
}

absl::Status Client::PutSubscription(const v1::Subscription& subscription) const {
  v1::PutSubscriptionRequest request;
  *request.mutable_subscription() = subscription;
  return Call<v1::PutSubscriptionResponse>("PutSubscription", request).status();
}

absl::StatusOr<v1::ListSubscriptionsResponse> Client::ListSubscriptions() const {
  return Call<v1::ListSubscriptionsResponse>("ListSubscriptions", v1::ListSubscriptionsRequest());
}

absl::Status Client::DeleteSubscription(const std::string& name) const {
  v1::DeleteSubscriptionRequest request;
  request.set_name(name);
  v1::DeleteSubscriptionResponse response;
  return CallOnce(MethodPath("DeleteSubscription"), request, response);
}

absl::Status Client::AcceptClock() const {
  v1::AcceptClockResponse response;
  return CallOnce(MethodPath("AcceptClock"), v1::AcceptClockRequest(), response);
}

absl::StatusOr<v1::AdvanceClockResponse> Client::AdvanceClock(absl::Duration duration) const {
  v1::AdvanceClockRequest request;
  *request.mutable_duration() = ToProto(duration);
  v1::AdvanceClockResponse response;
  absl::Status status = CallOnce(MethodPath("AdvanceClock"), request, response);
  if (!status.ok()) return status;
  return response;
}

absl::Status Client::ExportInstances(const v1::Filter& filter,
                                     Visitor<v1::ExportInstancesResponse> write) const {
  v1::ExportInstancesRequest request;
  *request.mutable_filter() = filter;
  return ReadStream<v1::ExportInstancesResponse>("ExportInstances", request, write);
}

absl::StatusOr<v1::ImportInstancesResponse> Client::ImportInstances(std::string snapshot) const {
  v1::ImportInstancesRequest request;
  request.set_snapshot(std::move(snapshot));
  v1::ImportInstancesResponse response;
  absl::Status status = CallOnce(MethodPath("ImportInstances"), request, response);
  if (!status.ok()) return status;
  return response;
}

absl::Status Client::Backup(Visitor<absl::string_view> write) const {
  return ReadStream<v1::BackupResponse>(
      "Backup", v1::BackupRequest(),
      [&](const v1::BackupResponse& piece) { return write(piece.data()); });
}

absl::StatusOr<v1::GetStatsResponse> Client::GetStats(const std::string& definition) const {
  v1::GetStatsRequest request;
  request.set_definition(definition);
  return Call<v1::GetStatsResponse>("GetStats", request);
}

absl::StatusOr<v1::GetClusterResponse> Client::GetCluster() const {
  return Call<v1::GetClusterResponse>("GetCluster", v1::GetClusterRequest());
}

absl::StatusOr<v1::GetCallerResponse> Client::GetCaller() const {
  return Call<v1::GetCallerResponse>("GetCaller", v1::GetCallerRequest());
}

absl::Status Client::CheckHealth() const {
  // These encode the same as grpc.health.v1's request for service "" and its response.
  const google::protobuf::Empty request;
  google::protobuf::Int32Value response;
  constexpr int kServing = 1;
  absl::Status status = CallOnce("/grpc.health.v1.Health/Check", request, response);
  if (!status.ok() || response.value() == kServing) return status;
  return absl::UnavailableError("the server is up but not serving; its log says why");
}

}  // namespace statehive::client
