// The commands that show machines. Their flags are in declare_views.h.

#ifndef STATEHIVE_CLIENT_CLI_VIEW_COMMANDS_H_
#define STATEHIVE_CLIENT_CLI_VIEW_COMMANDS_H_

#include "absl/status/status.h"
#include "client/cli/arguments.h"
#include "client/cli/session.h"

namespace statehive::cli {

absl::Status Graph(const Arguments& arguments, Session& session);
absl::Status Inspect(const Arguments& arguments, Session& session);
absl::Status Top(const Arguments& arguments, Session& session);

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_VIEW_COMMANDS_H_
