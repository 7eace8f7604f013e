// `statehive bridge`: runs the routes of a file, each on a thread of its own.

#include <mutex>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "client/cli/bridge/bridge_file.h"
#include "client/cli/command_context.h"
#include "client/cli/commands.h"
#include "client/cli/output/text.h"
#include "http/connect.h"

namespace statehive::cli {
namespace {

struct BridgeOptions {
  std::string path;
  bool only_checks = false;
  std::string metrics_address;
};

std::string BridgeMetrics(const std::vector<Route>& routes) {
  std::string messages =
      "# HELP statehive_bridge_messages_total Messages that a route has settled.\n"
      "# TYPE statehive_bridge_messages_total counter\n";
  std::string retries =
      "# HELP statehive_bridge_retries_total Failures of a broker or a web server that were waited "
      "out.\n"
      "# TYPE statehive_bridge_retries_total counter\n";
  for (const Route& route : routes) {
    const RouteLog& log = *route.log;
    const std::string label = absl::StrCat("{route=\"", log.route(), "\"");
    for (const auto& [outcome, count] :
         {std::pair("delivered", &log.delivered), std::pair("repeated", &log.repeated),
          std::pair("skipped", &log.skipped), std::pair("refused", &log.refused)}) {
      absl::StrAppend(&messages, "statehive_bridge_messages_total", label, ",outcome=\"", outcome,
                      "\"} ", count->load(), "\n");
    }
    absl::StrAppend(&retries, "statehive_bridge_retries_total", label, "} ", log.retries.load(),
                    "\n");
  }
  return messages + retries;
}

absl::StatusOr<std::unique_ptr<HttpServer>> ServeBridgeMetrics(const std::string& address,
                                                               const std::vector<Route>& routes) {
  const auto answer = [&routes](const HttpRequest& request) -> std::optional<HttpResponse> {
    if (request.path != "/metrics")
      return ConnectError(absl::NotFoundError("there is only /metrics"));
    return HttpResponse{.headers = {{"Content-Type", "text/plain; version=0.0.4"}},
                        .body = BridgeMetrics(routes)};
  };
  auto server = HttpServer::Start({.address = address,
                                   .aside_threads = 1,
                                   .screen = answer,
                                   .refuse = ConnectError,
                                   .add_headers = [](auto&, auto&) {}});
  if (server.ok()) return server;
  return absl::UnavailableError(
      absl::StrCat("cannot serve metrics on ", address, ": ", server.status().message()));
}

// Runs until the client is cancelled, or a route fails. That stops the others too.
absl::Status RunRoutes(std::vector<Route>& routes, const client::Client& client) {
  const client::Cancellation stop;
  const auto on_interrupt = client.cancellation().OnCancel([&] { stop.Cancel(); });
  std::mutex mutex;
  absl::Status status;
  std::vector<std::jthread> threads;
  threads.reserve(routes.size());
  for (Route& route : routes) {
    threads.emplace_back([&] {
      const absl::Status ended = route.Run(stop);
      stop.Cancel();
      const std::lock_guard lock(mutex);
      status.Update(ended);
    });
  }
  threads.clear();
  return status;
}

absl::Status Bridge(const BridgeOptions& options, CommandContext& context) {
  const RouteLog::Writer note = [&](absl::string_view line) { context.Note(line); };
  absl::StatusOr<std::vector<Route>> routes =
      ReadBridgeFile(options.path, context.client().WithTimeout(absl::InfiniteDuration()), note);
  if (!routes.ok()) {
    for (const absl::string_view line : absl::StrSplit(routes.status().message(), '\n')) note(line);
    return absl::InvalidArgumentError("the bridge's file cannot be used");
  }
  if (options.only_checks) {
    context.Print(Figures({{"routes", routes->size()}}),
                  absl::StrCat(Printable(options.path), " is sound, and has ",
                               Plural(routes->size(), "route"), "\n"));
    return absl::OkStatus();
  }
  // Make one call first, to report a wrong address or token before any message is taken.
  if (const auto cluster = context.client().GetCluster(); !cluster.ok()) return cluster.status();
  absl::StatusOr<std::unique_ptr<HttpServer>> metrics = nullptr;
  if (const std::string& address = options.metrics_address; !address.empty()) {
    metrics = ServeBridgeMetrics(address, *routes);
    if (!metrics.ok()) return metrics.status();
    note(absl::StrCat("serving metrics on ", address.substr(0, address.rfind(':') + 1),
                      (*metrics)->port()));
  }
  return RunRoutes(*routes, context.client());
}

}  // namespace

void DeclareBridge(CommandLine& cli) {
  const CommandSpec bridge =
      cli.Add("bridge", "Connect machines to MQTT and to webhooks",
              "bridge fleet.yaml --check\nbridge fleet.yaml --metrics-listen 127.0.0.1:9466");
  BridgeOptions& options = bridge.Handle(Bridge);
  bridge.Text("FILE", "The routes", options.path).Required();
  bridge.Switch("--check", "Only read the file and its secrets", options.only_checks);
  bridge
      .Parsed("--metrics-listen", "Serve /metrics here",
              [&](const std::string& address) {
                options.metrics_address = address;
                return address.find(':') != std::string::npos
                           ? absl::OkStatus()
                           : absl::InvalidArgumentError("give a host and a port");
              })
      .ValueName("HOST:PORT");
}

}  // namespace statehive::cli
