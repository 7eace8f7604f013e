#include <utility>
#include <vector>

#include "server/access/gate.h"
#include "server/cluster/peer_service.h"
#include "server/cluster/scope_counts.h"
#include "server/cluster/wire.h"
#include "server/rpc/grpc_call.h"
#include "server/rpc/handlers/handlers.h"
#include "server/rpc/side_services.h"
#include "statehive/peer/v1/peer.grpc.pb.h"

namespace statehive {
namespace {

class PeerService final : public peer::v1::PeerService::Service {
 public:
  PeerService(const Supervisor& supervisor, RpcStats& stats, const std::string& secret)
      : supervisor_(supervisor), stats_(stats), authorization_("Bearer " + secret) {}

  grpc::Status Exchange(grpc::ServerContext* context,
                        grpc::ServerReaderWriter<peer::v1::ExchangeResponse,
                                                 peer::v1::ExchangeRequest>* stream) override {
    if (!IsNode(*context)) return Stranger();
    peer::v1::ExchangeRequest request;
    peer::v1::ExchangeResponse response;
    response.set_protocol(kPeerProtocol);
    const auto read = [&](std::string& message) {
      const bool more = stream->Read(&request);
      message.swap(*request.mutable_data());
      return more;
    };
    const auto write = [&](std::string&& message) {
      response.set_data(std::move(message));
      const bool sent = stream->Write(response);
      response.clear_protocol();
      return sent;
    };
    return ToGrpc(ServePeer(*supervisor_.hive(), read, write), *context);
  }

  grpc::Status GetNodeStats(grpc::ServerContext* context,
                            const peer::v1::GetNodeStatsRequest* request,
                            peer::v1::GetNodeStatsResponse* response) override {
    if (!IsNode(*context)) return Stranger();
    v1::GetStatsResponse stats;
    ByteReader in(request->scope());
    const ScopePtr scope = in.empty() ? nullptr : ReadScope(in);
    const absl::Status status =
        FillNodeStats({supervisor_.hive(), stats_}, request->definition(), scope.get(), stats);
    response->set_stats(stats.SerializeAsString());
    return ToGrpc(status, *context);
  }

  grpc::Status CountScopes(grpc::ServerContext* context, const peer::v1::CountScopesRequest*,
                           peer::v1::CountScopesResponse* response) override {
    if (!IsNode(*context)) return Stranger();
    response->set_counts(EncodeScopeCounts(supervisor_.hive()->options().fences().get()));
    return grpc::Status::OK;
  }

  grpc::Status CheckDefinition(grpc::ServerContext* context,
                               const peer::v1::CheckDefinitionRequest* request,
                               peer::v1::CheckDefinitionResponse*) override {
    if (!IsNode(*context)) return Stranger();
    return ToGrpc(CheckStoredDefinition(request->definition(), supervisor_.hive()->options().nodes),
                  *context);
  }

 private:
  bool IsNode(const grpc::ServerContext& context) const {
    const std::shared_ptr<const grpc::AuthContext> auth = context.auth_context();
    return auth != nullptr &&
           auth->FindPropertyValues("transport_security_type") ==
               std::vector<grpc::string_ref>{"ssl"} &&
           IsSameSecret(authorization_, AuthorizationOf(context));
  }
  static grpc::Status Stranger() {
    return {grpc::UNAUTHENTICATED, "this service is only for the nodes of this cluster"};
  }

  const Supervisor& supervisor_;
  RpcStats& stats_;
  const std::string authorization_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakePeerService(const Supervisor& supervisor, RpcStats& stats,
                                               const std::string& secret) {
  return std::make_unique<PeerService>(supervisor, stats, secret);
}

}  // namespace statehive
