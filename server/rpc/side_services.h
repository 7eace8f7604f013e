// The services beside the API: the one between nodes, and reflection. Both are thread-safe.
#ifndef STATEHIVE_SERVER_RPC_SIDE_SERVICES_H_
#define STATEHIVE_SERVER_RPC_SIDE_SERVICES_H_

#include <memory>
#include <string>
#include <vector>

#include "server/hive/supervisor.h"
#include "server/metrics/rpc_stats.h"

namespace grpc {
class Service;
}

namespace statehive {

// `supervisor` and `stats` outlive it. It serves only those who give `secret` over TLS.
std::unique_ptr<grpc::Service> MakePeerService(const Supervisor& supervisor, RpcStats& stats,
                                               const std::string& secret);

// Both v1 and v1alpha, of which gRPC's own plugin has only the latter.
std::vector<std::unique_ptr<grpc::Service>> MakeReflectionServices();

}  // namespace statehive

#endif  // STATEHIVE_SERVER_RPC_SIDE_SERVICES_H_
