// Serves /metrics only to those who show a token. The Prometheus library's own server knows neither
// bearer tokens nor a certificate that changes.
#ifndef STATEHIVE_SERVER_METRICS_GUARDED_EXPOSER_H_
#define STATEHIVE_SERVER_METRICS_GUARDED_EXPOSER_H_

#include <prometheus/collectable.h>

#include <memory>

#include "server/metrics/metrics_server.h"

namespace statehive {

absl::StatusOr<std::unique_ptr<MetricsServer>> StartGuardedExposer(
    const MetricsOptions& options, std::shared_ptr<prometheus::Collectable> collector, Gate& gate);

}  // namespace statehive

#endif  // STATEHIVE_SERVER_METRICS_GUARDED_EXPOSER_H_
