// Runs a broadcast and prints what came of it, for the commands that change many instances.

#ifndef STATEHIVE_CLIENT_CLI_COMMANDS_BROADCAST_REPORT_H_
#define STATEHIVE_CLIENT_CLI_COMMANDS_BROADCAST_REPORT_H_

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "client/cli/command_context.h"
#include "statehive/v1/statehive.pb.h"

namespace statehive::cli {

struct BroadcastOptions {
  v1::Filter filter;
  v1::Command command;
  bool dry_run = false;
  absl::Duration replay;
};

// `done` is the verb for the summary line, such as "migrated". FAILED_PRECONDITION if any instance
// refused the command.
absl::Status BroadcastAndReport(const BroadcastOptions& options, absl::string_view done,
                                CommandContext& context);

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_COMMANDS_BROADCAST_REPORT_H_
