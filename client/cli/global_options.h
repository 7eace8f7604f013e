// The flags that every command accepts: the server's address, credentials, timeout and --json.

#ifndef STATEHIVE_CLIENT_CLI_GLOBAL_OPTIONS_H_
#define STATEHIVE_CLIENT_CLI_GLOBAL_OPTIONS_H_

#include <optional>
#include <string>

#include "absl/time/time.h"
#include "client/cli/command_line.h"
#include "client/lib/options.h"

namespace statehive::cli {

struct GlobalOptions {
  std::string server = client::ClientOptions().address;
  std::string token;
  std::optional<client::TlsOptions> tls;
  bool plaintext = false;
  std::optional<absl::Duration> timeout;
  bool wait = false;
  bool json = false;
};

// Parsing fills in `options`, which must still be alive then.
void AddGlobalFlags(const CommandSpec& program, GlobalOptions& options);

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_GLOBAL_OPTIONS_H_
