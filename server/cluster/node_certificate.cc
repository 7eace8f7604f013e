#include "server/cluster/node_certificate.h"

#include <openssl/ec.h>
#include <openssl/pem.h>
#include <openssl/x509.h>

#include <memory>

#include "absl/functional/function_ref.h"

namespace statehive {
namespace {

// Empty if `write` fails.
std::string ToPem(absl::FunctionRef<int(BIO*)> write) {
  const std::unique_ptr<BIO, int (*)(BIO*)> memory(BIO_new(BIO_s_mem()), BIO_free);
  if (memory == nullptr || write(memory.get()) != 1) return "";
  char* bytes = nullptr;
  const size_t size = BIO_get_mem_data(memory.get(), &bytes);
  return {bytes, size};
}

bool FillAndSign(X509* certificate, EVP_PKEY* key) {
  X509_NAME* name = X509_get_subject_name(certificate);
  return X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC,
                                    reinterpret_cast<const unsigned char*>(kNodeCertificateName),
                                    -1, -1, 0) == 1 &&
         X509_set_issuer_name(certificate, name) == 1 &&
         ASN1_INTEGER_set(X509_get_serialNumber(certificate), 1) == 1 &&
         ASN1_TIME_set_string_X509(X509_getm_notBefore(certificate), "19700101000000Z") == 1 &&
         ASN1_TIME_set_string_X509(X509_getm_notAfter(certificate), "99991231235959Z") == 1 &&
         X509_set_pubkey(certificate, key) == 1 && X509_sign(certificate, key, EVP_sha256()) > 0;
}

}  // namespace

absl::StatusOr<NodeCertificate> MakeNodeCertificate() {
  const std::unique_ptr<EVP_PKEY, void (*)(EVP_PKEY*)> key(EVP_EC_gen("P-256"), EVP_PKEY_free);
  const std::unique_ptr<X509, void (*)(X509*)> certificate(X509_new(), X509_free);
  NodeCertificate made;
  if (key != nullptr && certificate != nullptr && FillAndSign(certificate.get(), key.get())) {
    made.certificate = ToPem([&](BIO* out) { return PEM_write_bio_X509(out, certificate.get()); });
    made.key = ToPem([&](BIO* out) {
      return PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
    });
  }
  if (!made.certificate.empty() && !made.key.empty()) return made;
  return absl::InternalError("OpenSSL could not make the nodes' certificate; give --tls-cert");
}

}  // namespace statehive
