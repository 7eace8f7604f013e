// Reads a bridge's file into its routes. docs/bridge.md describes the file.
#ifndef STATEHIVE_CLIENT_CLI_BRIDGE_BRIDGE_FILE_H_
#define STATEHIVE_CLIENT_CLI_BRIDGE_BRIDGE_FILE_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/bridge/route.h"

namespace statehive::cli {

// It reads the secrets too, and connects to nothing. An error has a line for each mistake.
absl::StatusOr<std::vector<Route>> ReadBridgeFile(const std::string& path,
                                                  const client::Client& client,
                                                  const RouteLog::Writer& write);

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_BRIDGE_BRIDGE_FILE_H_
