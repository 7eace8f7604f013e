// The API's gRPC service. The calls that are one batch, and those that stay open for long, run on
// completion queues (queued_calls.h). The rest are here, and each blocks a thread of gRPC's pool.
//
// Thread-safe.
#ifndef STATEHIVE_SERVER_RPC_API_SERVICE_H_
#define STATEHIVE_SERVER_RPC_API_SERVICE_H_

#include <atomic>
#include <utility>

#include "server/access/gate.h"
#include "server/hive/supervisor.h"
#include "server/rpc/call_slots.h"
#include "server/rpc/grpc_call.h"
#include "server/rpc/handlers/stream.h"
#include "server/rpc/handlers/task_stream.h"
#include "statehive/v1/statehive.grpc.pb.h"

namespace statehive {

// A raw method takes and gives bytes, on a completion queue.
using GeneratedApi = v1::StateHiveService;
using ApiBase = GeneratedApi::WithRawMethod_SendEvent<GeneratedApi::WithRawMethod_CreateInstance<
    GeneratedApi::WithRawMethod_GetInstance<GeneratedApi::WithRawMethod_ApplyCommands<
        GeneratedApi::WithRawMethod_ListInstances<GeneratedApi::WithRawMethod_WatchInstances<
            GeneratedApi::WithRawMethod_StreamCommands<GeneratedApi::WithRawMethod_WaitInstance<
                GeneratedApi::WithRawMethod_StreamTasks<GeneratedApi::Service>>>>>>>>>;

class ApiService final : public ApiBase {
 public:
  ApiService(const Supervisor& served, RpcStats& counted, Gate& gate, int cores)
      : supervisor(served), stats(counted), threads(cores), gate_(gate) {}

  grpc::Status PutDefinition(grpc::ServerContext* context, const v1::PutDefinitionRequest* request,
                             v1::PutDefinitionResponse* response) override {
    return Serve("PutDefinition", *context, *request, *response);
  }
  grpc::Status GetDefinition(grpc::ServerContext* context, const v1::GetDefinitionRequest* request,
                             v1::GetDefinitionResponse* response) override {
    return Serve("GetDefinition", *context, *request, *response);
  }
  grpc::Status ListDefinitions(grpc::ServerContext* context,
                               const v1::ListDefinitionsRequest* request,
                               v1::ListDefinitionsResponse* response) override {
    return Serve("ListDefinitions", *context, *request, *response);
  }
  grpc::Status DeleteDefinition(grpc::ServerContext* context,
                                const v1::DeleteDefinitionRequest* request,
                                v1::DeleteDefinitionResponse* response) override {
    return Serve("DeleteDefinition", *context, *request, *response);
  }
  grpc::Status FinishRollout(grpc::ServerContext* context, const v1::FinishRolloutRequest* request,
                             v1::FinishRolloutResponse* response) override {
    return Serve("FinishRollout", *context, *request, *response);
  }
  grpc::Status CountInstances(grpc::ServerContext* context,
                              const v1::CountInstancesRequest* request,
                              v1::CountInstancesResponse* response) override {
    return Serve("CountInstances", *context, *request, *response);
  }
  grpc::Status AdvanceClock(grpc::ServerContext* context, const v1::AdvanceClockRequest* request,
                            v1::AdvanceClockResponse* response) override {
    return Serve("AdvanceClock", *context, *request, *response);
  }
  grpc::Status AcceptClock(grpc::ServerContext* context, const v1::AcceptClockRequest* request,
                           v1::AcceptClockResponse* response) override {
    return Serve("AcceptClock", *context, *request, *response);
  }
  grpc::Status GetStats(grpc::ServerContext* context, const v1::GetStatsRequest* request,
                        v1::GetStatsResponse* response) override {
    return Serve("GetStats", *context, *request, *response);
  }
  grpc::Status GetCluster(grpc::ServerContext* context, const v1::GetClusterRequest* request,
                          v1::GetClusterResponse* response) override {
    return Serve("GetCluster", *context, *request, *response);
  }
  grpc::Status GetCaller(grpc::ServerContext* context, const v1::GetCallerRequest* request,
                         v1::GetCallerResponse* response) override {
    return Serve("GetCaller", *context, *request, *response);
  }
  grpc::Status ReadHistory(grpc::ServerContext* context, const v1::ReadHistoryRequest* request,
                           v1::ReadHistoryResponse* response) override {
    return Serve("ReadHistory", *context, *request, *response);
  }
  grpc::Status ExplainChange(grpc::ServerContext* context, const v1::ExplainChangeRequest* request,
                             v1::ExplainChangeResponse* response) override {
    return Serve("ExplainChange", *context, *request, *response);
  }
  grpc::Status PutSubscription(grpc::ServerContext* context,
                               const v1::PutSubscriptionRequest* request,
                               v1::PutSubscriptionResponse* response) override {
    return Serve("PutSubscription", *context, *request, *response);
  }
  grpc::Status ListSubscriptions(grpc::ServerContext* context,
                                 const v1::ListSubscriptionsRequest* request,
                                 v1::ListSubscriptionsResponse* response) override {
    return Serve("ListSubscriptions", *context, *request, *response);
  }
  grpc::Status DeleteSubscription(grpc::ServerContext* context,
                                  const v1::DeleteSubscriptionRequest* request,
                                  v1::DeleteSubscriptionResponse* response) override {
    return Serve("DeleteSubscription", *context, *request, *response);
  }
  grpc::Status PullChanges(grpc::ServerContext* context, const v1::PullChangesRequest* request,
                           v1::PullChangesResponse* response) override {
    // Pulls wait, so they get only some of the slots.
    return RunCounted("PullChanges", *context, [&](const Call& call) {
      return pulls_.Run([&] { return Handle(call, *request, *response); });
    });
  }
  grpc::Status BroadcastCommand(grpc::ServerContext* context,
                                const v1::BroadcastCommandRequest* request,
                                grpc::ServerWriter<v1::BroadcastCommandResponse>* writer) override {
    return ServeStream("BroadcastCommand", *context, *request, *writer);
  }
  grpc::Status ExportInstances(grpc::ServerContext* context,
                               const v1::ExportInstancesRequest* request,
                               grpc::ServerWriter<v1::ExportInstancesResponse>* writer) override {
    return ServeStream("ExportInstances", *context, *request, *writer);
  }
  grpc::Status ImportInstances(grpc::ServerContext* context,
                               const v1::ImportInstancesRequest* request,
                               v1::ImportInstancesResponse* response) override {
    return Serve("ImportInstances", *context, *request, *response);
  }
  grpc::Status Backup(grpc::ServerContext* context, const v1::BackupRequest* request,
                      grpc::ServerWriter<v1::BackupResponse>* writer) override {
    return ServeStream("Backup", *context, *request, *writer);
  }

  // Sets `caller` unless it refuses the call.
  absl::Status Authorize(absl::string_view method, const grpc::ServerContext& context,
                         const Caller*& caller) const {
    if (gate_.is_open()) return absl::OkStatus();
    const absl::StatusOr<const Caller*> entered =
        gate_.Enter(method, AuthorizationOf(context), [&] { return context.peer(); });
    if (entered.ok()) caller = *entered;
    return entered.status();
  }
  // Logs a call that was let in, and then met the bounds of its scope.
  void NoteOutcome(absl::string_view method, const Caller& caller,
                   const absl::Status& status) const {
    if (caller.scope() != nullptr && absl::IsPermissionDenied(status))
      gate_.NoteRefusal(caller.name(), method, status);
  }

  const Supervisor& supervisor;
  RpcStats& stats;
  CallSlots slow_calls{kMaxSlowCalls};
  std::atomic<int> queued_calls = 0;  // The calls that are alive on completion queues.
  TaskBrokers task_brokers;
  StreamThreads threads;

 private:
  Call CallOf(grpc::ServerContext& context) {
    return {supervisor.hive(), stats, [&context] { return context.IsCancelled(); },
            TraceOf(context)};
  }

  grpc::Status RunCounted(absl::string_view method, grpc::ServerContext& context, auto handle) {
    const Micros started = SteadyMicros();
    Call call = CallOf(context);
    absl::Status status = Authorize(method, context, call.caller);
    if (status.ok()) status = slow_calls.Run([&] { return handle(call); });
    NoteOutcome(method, *call.caller, status);
    stats.Count(method, status.code(), started);
    return ToGrpc(status, context);
  }

  grpc::Status Serve(absl::string_view method, grpc::ServerContext& context, const auto& request,
                     auto& out) {
    return RunCounted(method, context,
                      [&](const Call& call) { return Handle(call, request, out); });
  }

  template <typename Response>
  grpc::Status ServeStream(absl::string_view method, grpc::ServerContext& context,
                           const auto& request, grpc::ServerWriter<Response>& writer) {
    const auto write = [&](const Response& response) { return writer.Write(response); };
    const Send<Response> send(write);
    return Serve(method, context, request, send);
  }

  Gate& gate_;
  CallSlots pulls_{kMaxSlowCalls / 2};
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_RPC_API_SERVICE_H_
