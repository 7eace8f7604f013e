// Serves the API over HTTP. It passes each call to the gRPC server within the process, so tokens,
// limits and metrics are that server's, and a new RPC needs nothing here. Thread-safe once started.
#ifndef STATEHIVE_SERVER_RPC_HTTP_GATEWAY_H_
#define STATEHIVE_SERVER_RPC_HTTP_GATEWAY_H_

#include <memory>

#include "absl/status/statusor.h"
#include "server/rpc/rpc_server.h"

namespace grpc {
class Channel;
}

namespace statehive {

class HttpGateway {
 public:
  static absl::StatusOr<std::unique_ptr<HttpGateway>> Start(const RpcOptions& options, Gate& gate,
                                                            std::shared_ptr<grpc::Channel> channel,
                                                            size_t max_request_bytes);
  // Hangs up on its clients, and cancels their calls.
  virtual ~HttpGateway() = default;
  virtual int port() const = 0;
  virtual absl::Status ReplaceTls(const TlsOptions& tls) = 0;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_RPC_HTTP_GATEWAY_H_
