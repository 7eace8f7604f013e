// How a node takes part in a cluster.
#ifndef STATEHIVE_SERVER_CLUSTER_OPTIONS_H_
#define STATEHIVE_SERVER_CLUSTER_OPTIONS_H_

#include <functional>
#include <string>

#include "absl/strings/string_view.h"
#include "server/runtime/clock.h"

namespace statehive {

struct ClusterOptions {
  std::string address;  // Where the other nodes reach this one.
  Micros lease = 3 * kSecond;
  std::string secret;  // What nodes know each other by.
  // The contents of PEM files. Without a certificate, nodes talk without TLS.
  std::string certificate;
  std::string key;
  std::string authorities;
  // A node that could not be reached yet, and may never be, must not be handed shards.
  std::function<bool()> is_listening = [] { return true; };
  std::function<void(absl::string_view line)> log = [](absl::string_view) {};
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_CLUSTER_OPTIONS_H_
