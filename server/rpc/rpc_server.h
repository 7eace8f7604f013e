// The gRPC server: the service, with health and reflection.
#ifndef STATEHIVE_SERVER_RPC_RPC_SERVER_H_
#define STATEHIVE_SERVER_RPC_RPC_SERVER_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "server/metrics/rpc_stats.h"
#include "server/rpc/access.h"
#include "server/runtime/runtime.h"

namespace statehive {

// The contents of PEM files. Without a certificate there is no TLS.
struct TlsOptions {
  std::string certificate;
  std::string key;
  std::string client_authorities;  // When set, clients need a certificate from one of them.
};

struct RpcOptions {
  std::string address;
  std::string socket;  // A path to serve on as well, without TLS; may be empty.
  TlsOptions tls;
  Access access;
  int threads = 1;
  std::string node_secret;  // What the other nodes of a cluster prove themselves with, if any.
};

// Stop the runtime first, which ends the watches and answers the calls under way. Destroying the
// server then cuts off the clients that neither read nor hang up.
class RpcServer {
 public:
  // `runtime` and `stats` outlive the server.
  static absl::StatusOr<std::unique_ptr<RpcServer>> Start(const RpcOptions& options,
                                                          const Runtime& runtime, RpcStats& stats);
  virtual ~RpcServer() = default;
  virtual int port() const = 0;
  virtual void SetServing(bool serving) = 0;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_RPC_RPC_SERVER_H_
