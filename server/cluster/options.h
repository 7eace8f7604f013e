// How a node takes part in a cluster. Read-only once the node runs, so threads can share it.
#ifndef STATEHIVE_SERVER_CLUSTER_OPTIONS_H_
#define STATEHIVE_SERVER_CLUSTER_OPTIONS_H_

#include <functional>
#include <string>

#include "absl/strings/string_view.h"
#include "engine/time/clock.h"

namespace statehive {

// The contents of PEM files.
struct NodeTls {
  std::string certificate;
  std::string key;
  std::string authorities;
};

struct ClusterOptions {
  std::string address;  // Where the other nodes reach this one.
  Micros lease = 3 * kSecond;
  std::string secret;   // Nodes authenticate each other with this.
  std::string program;  // Equal for nodes that run the same build.
  std::function<NodeTls()> tls = [] { return NodeTls(); };  // Asked for each new link.
  std::string certificate_name;  // To expect of other nodes. If empty, the host of their address.
  // Whether this node accepts connections yet. Until it does, it is given no shards.
  std::function<bool()> is_listening = [] { return true; };
  // Told whether this node can reach none of the others that serve, so that clients go elsewhere.
  std::function<void(bool cut_off)> on_cut_off = [](bool) {};
  std::function<void(absl::string_view line)> log = [](absl::string_view) {};
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_CLUSTER_OPTIONS_H_
