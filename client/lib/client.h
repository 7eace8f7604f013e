// A typed client for a statehive server. Calls block and have deadlines. While the server is
// UNAVAILABLE they are retried, and each command is still applied only once.
//
//   const Client client({.address = "127.0.0.1:50051"});
//   v1::SendEventRequest request;
//   request.set_instance_id("light-1");
//   request.set_event("cycle");
//   absl::StatusOr<v1::SendEventResponse> response = client.SendEvent(request);
//
// After UNAVAILABLE, DEADLINE_EXCEEDED or CANCELLED a command may or may not have been applied.
// After any other error it was not. See also bulk_writer.h and worker.h.

#ifndef STATEHIVE_CLIENT_LIB_CLIENT_H_
#define STATEHIVE_CLIENT_LIB_CLIENT_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "client/lib/cancellation.h"
#include "client/lib/options.h"
#include "statehive/v1/statehive.pb.h"

namespace statehive::client {

class BatchIds;
class BatchPipeline;
class Connection;

// Receives the items of a stream or listing on the calling thread. An error ends the call and
// becomes its result.
template <typename Item>
using Visitor = absl::FunctionRef<absl::Status(const Item&)>;

// Thread-safe. Copies are cheap and share one connection.
class Client {
 public:
  // Connects on first use.
  explicit Client(ClientOptions options = {});

  // A copy with another ClientOptions::timeout.
  Client WithTimeout(absl::Duration timeout) const;
  // A copy whose calls end with CANCELLED once `cancellation` is cancelled.
  Client WithCancellation(Cancellation cancellation) const;
  const Cancellation& cancellation() const { return cancellation_; }

  absl::StatusOr<v1::PutDefinitionResponse> PutDefinition(
      const v1::PutDefinitionRequest& request) const;
  // Version 0 is the newest.
  absl::StatusOr<v1::GetDefinitionResponse> GetDefinition(const std::string& name,
                                                          int32_t version = 0) const;
  // Reads every page.
  absl::StatusOr<std::vector<v1::Definition>> ListDefinitions() const;
  // Version 0 deletes every version. Not retried.
  absl::Status DeleteDefinition(const std::string& name, int32_t version = 0) const;
  // Retried only if the request has a canary_version.
  absl::StatusOr<v1::FinishRolloutResponse> FinishRollout(
      const v1::FinishRolloutRequest& request) const;

  // These add a BatchId, unless the request has a batch_id or request_id of its own. The time that
  // an event may wait for its `until` is added to the timeout.
  absl::StatusOr<v1::Instance> CreateInstance(v1::CreateInstanceRequest request) const;
  absl::StatusOr<v1::SendEventResponse> SendEvent(v1::SendEventRequest request) const;
  absl::StatusOr<v1::ApplyCommandsResponse> ApplyCommands(v1::ApplyCommandsRequest request) const;

  // Runs one command. The result has the instance; any outcome but APPLIED is an error.
  absl::StatusOr<v1::Result> Apply(v1::Command command) const;

  // Keeps up to `in_flight` events going from this one thread. `next` fills in a request, or
  // returns false when there are no more. `answered` gets each response with its latency. Events
  // that are ready together share a batch, so this is several times faster than calls from many
  // threads. The first error ends them all. A request may not have `until`.
  absl::Status SendEvents(
      size_t in_flight, absl::FunctionRef<bool(v1::SendEventRequest&)> next,
      absl::FunctionRef<void(const v1::SendEventResponse&, absl::Duration)> answered) const;

  // Not retried, since part of it may have been applied.
  absl::Status Broadcast(const v1::BroadcastCommandRequest& request,
                         Visitor<v1::BroadcastCommandResponse> progress) const;

  absl::StatusOr<v1::Instance> GetInstance(const std::string& id) const;
  // The time that it may wait is added to the timeout.
  absl::StatusOr<v1::WaitInstanceResponse> WaitInstance(
      const v1::WaitInstanceRequest& request) const;
  // Reads one page.
  absl::StatusOr<v1::ListInstancesResponse> ListInstances(
      const v1::ListInstancesRequest& request) const;
  // These read every page, fetching the next while the current one is visited.
  absl::Status ForEachPage(const v1::Filter& filter,
                           absl::FunctionRef<absl::Status(v1::ListInstancesResponse&)> visit) const;
  absl::Status ForEachPage(v1::ListInstancesRequest request,
                           absl::FunctionRef<absl::Status(v1::ListInstancesResponse&)> visit) const;
  absl::Status ForEachInstance(const v1::Filter& filter, Visitor<v1::Instance> visit) const;
  absl::StatusOr<v1::CountInstancesResponse> CountInstances(const v1::Filter& filter,
                                                            const std::string& group_by = "") const;

  // Runs until cancelled, or until caught up if the request says so. After a lost connection it
  // resumes with no gap and no repeat. For that reason, the instances of with_current are held back
  // until all have arrived. The timeout limits each outage, not the whole watch.
  absl::Status Watch(v1::WatchInstancesRequest request,
                     Visitor<v1::WatchInstancesResponse> visit) const;

  // Runs until cancelled, and reconnects like Watch. After that, the tasks that the worker still
  // holds come again. Most programs want RunWorker instead.
  absl::Status StreamTasks(const v1::StreamTasksRequest& request,
                           Visitor<v1::StreamTasksResponse> visit) const;

  // Reads one page.
  absl::StatusOr<v1::ReadHistoryResponse> ReadHistory(const v1::ReadHistoryRequest& request) const;
  // Revision 0 is the latest.
  absl::StatusOr<v1::ExplainChangeResponse> ExplainChange(const std::string& id,
                                                          int64_t revision = 0) const;

  absl::Status PutSubscription(const v1::Subscription& subscription) const;
  absl::StatusOr<v1::ListSubscriptionsResponse> ListSubscriptions() const;
  // Not retried.
  absl::Status DeleteSubscription(const std::string& name) const;
  // Takes a subscription's changes as one of its members, until cancelled or caught up. A response
  // is acknowledged once `visit` has returned OK for it. The timeout limits each outage.
  absl::Status Subscribe(v1::PullChangesRequest request, bool stop_when_caught_up,
                         Visitor<v1::PullChangesResponse> visit) const;

  // Returns the new time. Not retried, since the clock would move twice.
  absl::StatusOr<v1::AdvanceClockResponse> AdvanceClock(absl::Duration duration) const;
  // Releases the timers that the server holds back after a long downtime.
  absl::Status AcceptClock() const;
  // Passes the pieces of a snapshot to `write`, in order. Neither of these two is retried.
  absl::Status ExportInstances(const v1::Filter& filter,
                               Visitor<v1::ExportInstancesResponse> write) const;
  absl::StatusOr<v1::ImportInstancesResponse> ImportInstances(std::string snapshot) const;
  // Passes the pieces of a backup file to `write`, in order. Not retried.
  absl::Status Backup(Visitor<absl::string_view> write) const;
  // If `definition` is given, the other definitions are left out.
  absl::StatusOr<v1::GetStatsResponse> GetStats(const std::string& definition = "") const;
  absl::StatusOr<v1::GetClusterResponse> GetCluster() const;
  absl::StatusOr<v1::GetCallerResponse> GetCaller() const;
  // OK if the server says that it is serving. Not retried.
  absl::Status CheckHealth() const;

 private:
  friend class BatchPipeline;
  using Message = google::protobuf::MessageLite;

  absl::Status CallOnce(const std::string& path, const Message& request, Message& response) const;
  template <typename Response>
  absl::Status CallInto(absl::string_view method, const Message& request, Response& response) const;
  template <typename Response>
  absl::StatusOr<Response> Call(absl::string_view method, const Message& request) const;
  template <typename Response, typename Request>
  absl::StatusOr<Response> CallWithBatchId(absl::string_view method, Request& request) const;
  template <typename Response>
  absl::Status ReadStream(absl::string_view method, const Message& request,
                          Visitor<Response> visit) const;

  std::shared_ptr<Connection> connection_;
  std::shared_ptr<BatchIds> batch_ids_;
  absl::Duration timeout_;
  Cancellation cancellation_;
};

}  // namespace statehive::client

#endif  // STATEHIVE_CLIENT_LIB_CLIENT_H_
