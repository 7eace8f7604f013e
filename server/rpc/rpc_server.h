// The gRPC server: the API, with health and reflection, and its HTTP side. Thread-safe once
// started.
#ifndef STATEHIVE_SERVER_RPC_RPC_SERVER_H_
#define STATEHIVE_SERVER_RPC_RPC_SERVER_H_

#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "http/callers.h"
#include "server/access/gate.h"
#include "server/hive/supervisor.h"
#include "server/metrics/rpc_stats.h"
#include "server/rpc/tls.h"

namespace statehive {

struct RpcOptions {
  std::string address;
  std::string socket;  // A path to serve on as well, without TLS; may be empty.
  TlsOptions tls;

  int threads = 1;
  std::string node_secret;   // What the other nodes of a cluster prove themselves with, if any.
  TlsOptions node_tls;       // For those nodes, on the same port, when clients come without TLS.
  std::string http_address;  // Empty for no HTTP.
  AllowedCallers http_callers;
  std::function<void(absl::string_view line)> warn = [](absl::string_view) {};
};

// Stop the supervisor first, which ends the watches and answers the calls under way. Destroying the
// server then hangs up on all clients, whose remaining calls end with UNAVAILABLE.
class RpcServer {
 public:
  // `supervisor`, `stats` and `gate` outlive the server.
  static absl::StatusOr<std::unique_ptr<RpcServer>> Start(const RpcOptions& options,
                                                          const Supervisor& supervisor,
                                                          RpcStats& stats, Gate& gate);
  virtual ~RpcServer() = default;
  virtual int port() const = 0;
  virtual int http_port() const = 0;  // 0 with no HTTP.
  virtual void SetServing(bool serving) = 0;
  // For new connections, on a server that began with TLS. After an error it keeps what it had.
  virtual absl::Status ReplaceTls(const TlsOptions& tls) = 0;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_RPC_RPC_SERVER_H_
