// The calls that are neither one batch nor a long stream, as plain blocking functions. Nothing in
// this folder knows of gRPC, so it compiles quickly and can be tested without a network.
//
// Thread-safe.
#ifndef STATEHIVE_SERVER_RPC_HANDLERS_HANDLERS_H_
#define STATEHIVE_SERVER_RPC_HANDLERS_HANDLERS_H_

#include <functional>
#include <memory>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "server/access/caller.h"
#include "server/hive/hive.h"
#include "server/metrics/rpc_stats.h"
#include "statehive/v1/statehive.pb.h"

namespace statehive {

struct Call {
  const AccessScope* scope() const { return caller->scope().get(); }
  // Sleeps until the caller's rate allows that many commands.
  absl::Status AwaitTurn(size_t commands) const {
    return caller->AwaitTurn(commands, [this] {
      return is_cancelled != nullptr && is_cancelled() ? absl::CancelledError() : hive->status();
    });
  }

  std::shared_ptr<Hive> hive;
  RpcStats& stats;
  std::function<bool()> is_cancelled;  // Also once the deadline has passed.
  Value trace;
  const Caller* caller = &Caller::Anyone();
};

// The filter, bounded by the scope of the call.
absl::StatusOr<Filter> ScopedFilter(const Call& call, const v1::Filter& filter);

// Sends one response. It blocks while the client is not reading, and returns false once it is gone.
template <typename Response>
using Send = absl::FunctionRef<bool(const Response&)>;
// For a response that is written straight to bytes, which is quicker.
using SendBytes = Send<absl::string_view>;

absl::Status Handle(const Call& call, const v1::PutDefinitionRequest& request,
                    v1::PutDefinitionResponse& response);
absl::Status Handle(const Call& call, const v1::GetDefinitionRequest& request,
                    v1::GetDefinitionResponse& response);
absl::Status Handle(const Call& call, const v1::ListDefinitionsRequest& request,
                    v1::ListDefinitionsResponse& response);
absl::Status Handle(const Call& call, const v1::DeleteDefinitionRequest& request,
                    v1::DeleteDefinitionResponse& response);
absl::Status Handle(const Call& call, const v1::FinishRolloutRequest& request,
                    v1::FinishRolloutResponse& response);
absl::Status Handle(const Call& call, const v1::CountInstancesRequest& request,
                    v1::CountInstancesResponse& response);
absl::Status Handle(const Call& call, const v1::AdvanceClockRequest& request,
                    v1::AdvanceClockResponse& response);
absl::Status Handle(const Call& call, const v1::AcceptClockRequest& request,
                    v1::AcceptClockResponse& response);
absl::Status Handle(const Call& call, const v1::ReadHistoryRequest& request,
                    v1::ReadHistoryResponse& response);
absl::Status Handle(const Call& call, const v1::ExplainChangeRequest& request,
                    v1::ExplainChangeResponse& response);
absl::Status Handle(const Call& call, const v1::PutSubscriptionRequest& request,
                    v1::PutSubscriptionResponse& response);
absl::Status Handle(const Call& call, const v1::ListSubscriptionsRequest& request,
                    v1::ListSubscriptionsResponse& response);
absl::Status Handle(const Call& call, const v1::DeleteSubscriptionRequest& request,
                    v1::DeleteSubscriptionResponse& response);
absl::Status Handle(const Call& call, const v1::PullChangesRequest& request,
                    v1::PullChangesResponse& response);
absl::Status Handle(const Call& call, const v1::ImportInstancesRequest& request,
                    v1::ImportInstancesResponse& response);
// The figures of this node alone, without the rest of its cluster.
absl::Status FillNodeStats(const Call& call, const std::string& definition,
                           const AccessScope* scope, v1::GetStatsResponse& response);
absl::Status Handle(const Call& call, const v1::GetStatsRequest& request,
                    v1::GetStatsResponse& response);
absl::Status Handle(const Call& call, const v1::GetClusterRequest& request,
                    v1::GetClusterResponse& response);
absl::Status Handle(const Call& call, const v1::GetCallerRequest& request,
                    v1::GetCallerResponse& response);

absl::Status Handle(const Call& call, const v1::BroadcastCommandRequest& request,
                    Send<v1::BroadcastCommandResponse> send);
absl::Status Handle(const Call& call, const v1::ExportInstancesRequest& request,
                    Send<v1::ExportInstancesResponse> send);
absl::Status Handle(const Call& call, const v1::BackupRequest& request,
                    Send<v1::BackupResponse> send);

absl::Status Handle(const Call& call, const v1::ListInstancesRequest& request, SendBytes send);

}  // namespace statehive

#endif  // STATEHIVE_SERVER_RPC_HANDLERS_HANDLERS_H_
