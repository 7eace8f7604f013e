// Serves /metrics to Prometheus. Each scrape takes a census. Thread-safe.
#ifndef STATEHIVE_SERVER_METRICS_METRICS_SERVER_H_
#define STATEHIVE_SERVER_METRICS_METRICS_SERVER_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "http/http_server.h"
#include "server/access/gate.h"
#include "server/hive/supervisor.h"
#include "server/metrics/rpc_stats.h"

namespace statehive {

struct MetricsOptions {
  std::string address;  // HOST:PORT.
  std::vector<std::string> tracked_ids;
  bool needs_token = false;
  HttpTls tls;  // Used only with `needs_token`.
};

class MetricsServer {
 public:
  // `supervisor`, `rpc_stats` and `gate` outlive the server.
  static absl::StatusOr<std::unique_ptr<MetricsServer>> Start(const MetricsOptions& options,
                                                              const Supervisor& supervisor,
                                                              const RpcStats& rpc_stats,
                                                              Gate& gate);
  virtual ~MetricsServer() = default;
  virtual int port() const = 0;
  virtual absl::Status ReplaceTls(const HttpTls&) { return absl::OkStatus(); }
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_METRICS_METRICS_SERVER_H_
