// A server's tokens and certificates, from its start through each SIGHUP.
//
// Only gate and node_tls are for other threads than the main one.
#ifndef STATEHIVE_SERVER_APP_SECRETS_H_
#define STATEHIVE_SERVER_APP_SECRETS_H_

#include <mutex>
#include <string>

#include "server/app/flags.h"
#include "server/metrics/metrics_server.h"

namespace statehive {

class Secrets {
 public:
  explicit Secrets(TlsFiles tls);

  // Call it before the hive opens. An empty `file` leaves the server open.
  absl::Status UseTokens(const SecretFile& file);
  // Reads the files again. If the tokens or the certificates are broken, it logs why, and keeps the
  // old ones of that kind.
  void Reload(const Supervisor& supervisor, RpcServer& rpc, MetricsServer& metrics);

  Gate& gate() { return gate_; }
  NodeTls node_tls() const;

 private:
  absl::Status SetTokens(const SecretFile& file, absl::FunctionRef<void()> follow_fences);
  absl::Status ReloadTls(RpcServer& rpc, MetricsServer& metrics);

  Gate gate_;
  std::string tokens_path_;
  mutable std::mutex mutex_;  // Guards changes to `tls_`.
  TlsFiles tls_;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_APP_SECRETS_H_
