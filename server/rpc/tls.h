// The server's certificate, and whom it trusts. CheckTls is thread-safe.
#ifndef STATEHIVE_SERVER_RPC_TLS_H_
#define STATEHIVE_SERVER_RPC_TLS_H_

#include <string>

#include "absl/status/status.h"

namespace statehive {

// The contents of PEM files. Without a certificate there is no TLS.
struct TlsOptions {
  std::string certificate;
  std::string key;
  std::string client_authorities;  // When set, clients need a certificate from one of them.
  std::string node_authorities;    // Whose certificates a cluster's other nodes have, if set.
};

// Checks the files early: gRPC would start with unusable ones, and fail at the first connection.
absl::Status CheckTls(const TlsOptions& tls);

}  // namespace statehive

#endif  // STATEHIVE_SERVER_RPC_TLS_H_
