// The commands about the server itself.

#ifndef STATEHIVE_CLIENT_CLI_DECLARE_SERVER_H_
#define STATEHIVE_CLIENT_CLI_DECLARE_SERVER_H_

#include "client/cli/command_line.h"
#include "client/cli/commands.h"

namespace statehive::cli {

absl::Status AcceptClock(const Arguments& arguments, Session& session);
absl::Status ShowCluster(const Arguments& arguments, Session& session);

inline void DeclareServerCommands(CommandLine& cli) {
  cli.AddRemote("advance", Advance, "Move the clock of a server with --clock manual", "advance 50s")
      .Duration("DURATION", "How far", [&cli](auto duration) { cli.arguments.advance = duration; })
      ->required();
  cli.AddRemote("accept-clock", AcceptClock, "Let timers that are held after a long downtime go on",
                "accept-clock");
  cli.AddRemote("backup", Backup, "Save the store, for `statehive-server --restore`",
                "backup hive.backup")
      .Text("FILE", "Replaced only once the backup is whole", cli.arguments.file)
      ->required();
  cli.AddRemote("cluster", ShowCluster, "Show the nodes, and the shards that each serves",
                "cluster");
  cli.AddRemote("health", Health, "Exit 0 if the server is serving",
                "health\nhealth --wait --timeout 10s");
}

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_DECLARE_SERVER_H_
