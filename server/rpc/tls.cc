#include "server/rpc/tls.h"

#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <memory>

namespace statehive {
namespace {

// The first object of its kind in `pem`, or null.
template <typename Object>
std::unique_ptr<Object, void (*)(Object*)> ReadPem(const std::string& pem,
                                                   Object* (*read)(BIO*, Object**, pem_password_cb*,
                                                                   void*),
                                                   void (*release)(Object*)) {
  const std::unique_ptr<BIO, int (*)(BIO*)> in(
      BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  char no_password[] = "";  // Or OpenSSL would ask for one on the terminal.
  return {read(in.get(), nullptr, nullptr, no_password), release};
}

}  // namespace

absl::Status CheckTls(const TlsOptions& tls) {
  if (tls.certificate.empty()) return absl::OkStatus();
  const std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> context(SSL_CTX_new(TLS_method()),
                                                             SSL_CTX_free);
  const auto certificate = ReadPem(tls.certificate, PEM_read_bio_X509_AUX, X509_free);
  if (SSL_CTX_use_certificate(context.get(), certificate.get()) != 1)
    return absl::InvalidArgumentError("--tls-cert is not a PEM certificate, or is too weak");
  const auto key = ReadPem(tls.key, PEM_read_bio_PrivateKey, EVP_PKEY_free);
  if (SSL_CTX_use_PrivateKey(context.get(), key.get()) != 1 ||
      SSL_CTX_check_private_key(context.get()) != 1)
    return absl::InvalidArgumentError("--tls-key is not the unencrypted PEM key of --tls-cert");
  if (!tls.client_authorities.empty() &&
      ReadPem(tls.client_authorities, PEM_read_bio_X509_AUX, X509_free) == nullptr) {
    return absl::InvalidArgumentError("--tls-client-ca holds no PEM certificate");
  }
  return absl::OkStatus();
}

}  // namespace statehive
