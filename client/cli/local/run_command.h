// `statehive run`: one instance with no server, taking a command from each line of standard input.
#ifndef STATEHIVE_CLIENT_CLI_LOCAL_RUN_COMMAND_H_
#define STATEHIVE_CLIENT_CLI_LOCAL_RUN_COMMAND_H_

#include <cstdint>
#include <optional>
#include <string>

#include "statehive/v1/statehive.pb.h"

namespace statehive::cli {

struct RunOptions {
  v1::PutDefinitionRequest definition;
  std::string variables_json;
  std::optional<int64_t> seed;
  bool json = false;
  bool explain = false;
};

// Prints its own errors, and gives the exit code.
int RunLocal(const RunOptions& options);

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_LOCAL_RUN_COMMAND_H_
