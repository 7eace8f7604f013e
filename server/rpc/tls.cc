#include "server/rpc/tls.h"

#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <memory>

#include "absl/strings/match.h"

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

// Whether `pem` has certificates, and all are whole. One that is still being written is not.
bool HoldsCertificates(const std::string& pem) {
  constexpr char kBegin[] = "-----BEGIN ";
  bool has_one = false;
  for (size_t at = pem.find(kBegin); at != std::string::npos;) {
    const size_t next = pem.find(kBegin, at + 1);
    const std::string block = pem.substr(at, next - at);
    at = next;
    if (!absl::StrContains(block, "-----END ")) return false;
    if (!absl::StrContains(block, " CERTIFICATE-----")) continue;
    if (ReadPem(block, PEM_read_bio_X509_AUX, X509_free) == nullptr) return false;
    has_one = true;
  }
  return has_one;
}

}  // namespace

absl::Status CheckTls(const TlsOptions& tls) {
  if (tls.certificate.empty()) return absl::OkStatus();
  const std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> context(SSL_CTX_new(TLS_method()),
                                                             SSL_CTX_free);
  const auto certificate = ReadPem(tls.certificate, PEM_read_bio_X509_AUX, X509_free);
  if (!HoldsCertificates(tls.certificate) ||
      SSL_CTX_use_certificate(context.get(), certificate.get()) != 1)
    return absl::InvalidArgumentError("--tls-cert is not a PEM certificate, or is too weak");
  const auto key = ReadPem(tls.key, PEM_read_bio_PrivateKey, EVP_PKEY_free);
  if (SSL_CTX_use_PrivateKey(context.get(), key.get()) != 1 ||
      SSL_CTX_check_private_key(context.get()) != 1)
    return absl::InvalidArgumentError("--tls-key is not the unencrypted PEM key of --tls-cert");
  if (!tls.client_authorities.empty() && !HoldsCertificates(tls.client_authorities))
    return absl::InvalidArgumentError("--tls-client-ca holds no PEM certificate, or a broken one");
  if (!tls.node_authorities.empty() && !HoldsCertificates(tls.node_authorities))
    return absl::InvalidArgumentError("--tls-node-ca holds no PEM certificate, or a broken one");
  return absl::OkStatus();
}

}  // namespace statehive
