#include "server/metrics/guarded_exposer.h"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <optional>
#include <utility>

#include "http/connect.h"

namespace statehive {
namespace {

class GuardedExposer final : public MetricsServer {
 public:
  explicit GuardedExposer(std::unique_ptr<HttpServer> server) : server_(std::move(server)) {}
  int port() const override { return server_->port(); }
  absl::Status ReplaceTls(const HttpTls& tls) override { return server_->ReplaceTls(tls); }

 private:
  const std::unique_ptr<HttpServer> server_;
};

std::optional<HttpResponse> ScreenScrape(const HttpRequest& request, Gate& gate) {
  if (request.method != "GET" || request.path != kMetricsPath)
    return ConnectError(absl::NotFoundError("this port serves only GET /metrics"));
  const absl::Status entered =
      gate.Enter(kMetricsPath, request.header("Authorization"), [] { return "HTTP"; }).status();
  return entered.ok() ? std::nullopt : std::optional(ConnectError(entered));
}

}  // namespace

absl::StatusOr<std::unique_ptr<MetricsServer>> StartGuardedExposer(
    const MetricsOptions& options, std::shared_ptr<prometheus::Collectable> collector, Gate& gate) {
  const auto scrape = [collector =
                           std::move(collector)](const std::shared_ptr<HttpExchange>& exchange) {
    exchange->RunAside([collector, exchange] {
      exchange->Respond({.headers = {{"Content-Type", "text/plain; version=0.0.4; charset=utf-8"}},
                         .body = prometheus::TextSerializer().Serialize(collector->Collect())});
    });
  };
  absl::StatusOr<std::unique_ptr<HttpServer>> server = HttpServer::Start({
      .address = options.address,
      .tls = options.tls,
      .screen = [&gate](const HttpRequest& request) { return ScreenScrape(request, gate); },
      .handle = scrape,
      .refuse = ConnectError,
      .add_headers = [](const HttpRequest&, HttpHeaders&) {},
  });
  if (!server.ok()) return server.status();
  return std::make_unique<GuardedExposer>(*std::move(server));
}

}  // namespace statehive
