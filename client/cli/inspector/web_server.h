// Serves the inspector's page and its calls on loopback. The calls act with the user's token, so
// they need a key, and requests that name another host or come from another site are refused.

#ifndef STATEHIVE_CLIENT_CLI_INSPECTOR_WEB_SERVER_H_
#define STATEHIVE_CLIENT_CLI_INSPECTOR_WEB_SERVER_H_

#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "client/lib/cancellation.h"

namespace statehive::cli {

struct WebServerOptions {
  int port = 0;  // 0 takes any free port.
  std::string key;
  // Answers POST /api/NAME, from JSON to JSON. Several threads call it at once.
  std::function<absl::StatusOr<std::string>(const std::string& name, const std::string& body)> call;
  std::function<void(int port)> on_listening;
};

// Runs until `stop` is cancelled.
absl::Status ServeInspector(const WebServerOptions& options, const client::Cancellation& stop);

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_INSPECTOR_WEB_SERVER_H_
