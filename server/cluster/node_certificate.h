// Makes the certificate that a cluster's nodes share when they are given none. Thread-safe.
#ifndef STATEHIVE_SERVER_CLUSTER_NODE_CERTIFICATE_H_
#define STATEHIVE_SERVER_CLUSTER_NODE_CERTIFICATE_H_

#include <string>

#include "absl/status/statusor.h"

namespace statehive {

// The name in the certificate. It stands for any node, whatever its address.
inline constexpr char kNodeCertificateName[] = "statehive-node";

// Both are PEM.
struct NodeCertificate {
  std::string certificate;
  std::string key;
};

// Self-signed, and valid at any time, so that a wrong clock cannot make it fail.
absl::StatusOr<NodeCertificate> MakeNodeCertificate();

}  // namespace statehive

#endif  // STATEHIVE_SERVER_CLUSTER_NODE_CERTIFICATE_H_
