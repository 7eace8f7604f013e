// The commands of the `statehive` program. To add one, declare it here and its flags in
// one of the declare_*.h headers.

#ifndef STATEHIVE_CLIENT_CLI_COMMANDS_H_
#define STATEHIVE_CLIENT_CLI_COMMANDS_H_

#include "absl/status/status.h"
#include "client/cli/arguments.h"
#include "client/cli/session.h"

namespace statehive::cli {

// definition_commands.cc
absl::Status Put(const Arguments& arguments, Session& session);
absl::Status ListDefinitions(const Arguments& arguments, Session& session);
absl::Status ShowDefinition(const Arguments& arguments, Session& session);
absl::Status DeleteDefinition(const Arguments& arguments, Session& session);

// instance_commands.cc
absl::Status Create(const Arguments& arguments, Session& session);
absl::Status Send(const Arguments& arguments, Session& session);
// `set` and the controls, whose flags make a whole command.
absl::Status ApplyCommand(const Arguments& arguments, Session& session);
absl::Status ClaimOrComplete(const Arguments& arguments, Session& session);
absl::Status Broadcast(const Arguments& arguments, Session& session);
absl::Status Migrate(const Arguments& arguments, Session& session);

// query_commands.cc
absl::Status Get(const Arguments& arguments, Session& session);
absl::Status List(const Arguments& arguments, Session& session);
absl::Status Count(const Arguments& arguments, Session& session);
absl::Status Watch(const Arguments& arguments, Session& session);
absl::Status History(const Arguments& arguments, Session& session);

// server_commands.cc
absl::Status Advance(const Arguments& arguments, Session& session);
absl::Status Backup(const Arguments& arguments, Session& session);
absl::Status Health(const Arguments& arguments, Session& session);

// local_commands.cc. These need no server, and return the exit code.
int ValidateFiles(const Arguments& arguments);
int RunFile(const Arguments& arguments);
int TestFiles(const Arguments& arguments);
int PrintCompletion(const Arguments& arguments);

// bench.cc and demo.cc
absl::Status Bench(const Arguments& arguments, Session& session);
absl::Status Demo(const Arguments& arguments, Session& session);

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_COMMANDS_H_
