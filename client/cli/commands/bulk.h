// Runs one command on many numbered instances, with progress.

#ifndef STATEHIVE_CLIENT_CLI_COMMANDS_BULK_H_
#define STATEHIVE_CLIENT_CLI_COMMANDS_BULK_H_

#include <cstdint>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "client/cli/command_context.h"

namespace statehive::cli {

// "light" and 7 give "light-7".
std::string NumberedId(absl::string_view prefix, int64_t number);

// Sends `command` to PREFIX-1 to PREFIX-count, and passes each outcome to `on_result`. If
// `on_result` returns an error, sends no more batches and returns that error.
absl::Status ApplyToNumbered(CommandContext& context, const client::Client& client,
                             const v1::Command& command, absl::string_view prefix, int64_t count,
                             absl::FunctionRef<absl::Status(const absl::Status&)> on_result);

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_COMMANDS_BULK_H_
