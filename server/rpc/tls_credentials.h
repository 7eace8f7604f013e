// A gRPC server's TLS, which can be replaced while it runs. Thread-safe.
#ifndef STATEHIVE_SERVER_RPC_TLS_CREDENTIALS_H_
#define STATEHIVE_SERVER_RPC_TLS_CREDENTIALS_H_

#include <grpc/grpc_security.h>
#include <grpcpp/security/server_credentials.h>

#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "server/rpc/tls.h"

namespace statehive {

// gRPC's C++ API can only poll files, so this uses its C API. Add it to one port, and keep it for
// as long as the server.
class TlsCredentials final : public grpc::ServerCredentials {
 public:
  explicit TlsCredentials(TlsOptions tls) : tls_(std::move(tls)) {}

  // For the connections to come. It cannot change whether clients need a certificate.
  void Replace(TlsOptions tls);

  void SetAuthMetadataProcessor(const std::shared_ptr<grpc::AuthMetadataProcessor>&) override {}

 private:
  int AddPortToServer(const std::string& address, grpc_server* server) override;
  // gRPC asks before each handshake.
  static grpc_ssl_certificate_config_reload_status Fetch(
      void* self, grpc_ssl_server_certificate_config** config);

  std::mutex mutex_;  // Guards the rest.
  TlsOptions tls_;
  bool is_fetched_ = false;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_RPC_TLS_CREDENTIALS_H_
