#include "server/rpc/tls_credentials.h"

#include <grpc/grpc.h>

namespace statehive {

void TlsCredentials::Replace(TlsOptions tls) {
  const std::lock_guard lock(mutex_);
  tls_ = std::move(tls);
  is_fetched_ = false;
}

int TlsCredentials::AddPortToServer(const std::string& address, grpc_server* server) {
  const grpc_ssl_client_certificate_request_type request =
      tls_.client_authorities.empty() ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
                                      : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY;
  const std::unique_ptr<grpc_server_credentials, void (*)(grpc_server_credentials*)> credentials(
      grpc_ssl_server_credentials_create_with_options(
          grpc_ssl_server_credentials_create_options_using_config_fetcher(request, Fetch, this)),
      grpc_server_credentials_release);
  return grpc_server_add_http2_port(server, address.c_str(), credentials.get());
}

grpc_ssl_certificate_config_reload_status TlsCredentials::Fetch(
    void* self, grpc_ssl_server_certificate_config** config) {
  TlsCredentials& own = *static_cast<TlsCredentials*>(self);
  const std::lock_guard lock(own.mutex_);
  if (std::exchange(own.is_fetched_, true)) return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_UNCHANGED;
  const TlsOptions& tls = own.tls_;
  const grpc_ssl_pem_key_cert_pair pair{tls.key.c_str(), tls.certificate.c_str()};
  // gRPC aborts without authorities, even if it asks no client for a certificate.
  const std::string& authorities =
      tls.client_authorities.empty() ? tls.certificate : tls.client_authorities;
  *config = grpc_ssl_server_certificate_config_create(authorities.c_str(), &pair, 1);
  return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW;
}

}  // namespace statehive
