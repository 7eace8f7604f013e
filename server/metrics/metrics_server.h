// Serves /metrics to Prometheus. Each scrape takes a census. Thread-safe.
#ifndef STATEHIVE_SERVER_METRICS_METRICS_SERVER_H_
#define STATEHIVE_SERVER_METRICS_METRICS_SERVER_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/hive/supervisor.h"
#include "server/metrics/rpc_stats.h"

namespace statehive {

class MetricsServer {
 public:
  // `supervisor` and `rpc_stats` outlive the server. `address` is a host and a port.
  static absl::StatusOr<std::unique_ptr<MetricsServer>> Start(const std::string& address,
                                                              const Supervisor& supervisor,
                                                              const RpcStats& rpc_stats,
                                                              std::vector<std::string> tracked_ids);
  virtual ~MetricsServer() = default;
  virtual int port() const = 0;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_METRICS_METRICS_SERVER_H_
