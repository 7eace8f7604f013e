// Lists the commands of the program, in the order of --help. Each function is defined in the file
// named beside it, with the flags and handlers of its commands.

#ifndef STATEHIVE_CLIENT_CLI_COMMANDS_H_
#define STATEHIVE_CLIENT_CLI_COMMANDS_H_

#include "client/cli/command_line.h"

namespace statehive::cli {

void DeclarePutCommands(CommandLine& cli);           // commands/put_commands.cc
void DeclareDefinitionCommands(CommandLine& cli);    // commands/definition_commands.cc
void DeclareInstanceCommands(CommandLine& cli);      // commands/instance_commands.cc
void DeclareBroadcastCommands(CommandLine& cli);     // commands/broadcast_commands.cc
void DeclareSnapshotCommands(CommandLine& cli);      // commands/snapshot_commands.cc
void DeclareQueryCommands(CommandLine& cli);         // commands/query_commands.cc
void DeclareHistoryCommands(CommandLine& cli);       // commands/history_commands.cc
void DeclareSubscriptionCommands(CommandLine& cli);  // commands/subscription_commands.cc
void DeclareGraph(CommandLine& cli);                 // diagram/graph_command.cc
void DeclareInspect(CommandLine& cli);               // inspector/inspect_command.cc
void DeclareTop(CommandLine& cli);                   // top/top_command.cc
void DeclareServerCommands(CommandLine& cli);        // commands/server_commands.cc
void DeclareBridge(CommandLine& cli);                // bridge/bridge_command.cc
void DeclareDemo(CommandLine& cli);                  // demo/demo_command.cc
void DeclareBench(CommandLine& cli);                 // bench/bench_command.cc
void DeclareValidate(CommandLine& cli);              // commands/validate_command.cc
void DeclareRun(CommandLine& cli);                   // commands/run_command.cc
void DeclareTest(CommandLine& cli);                  // commands/test_command.cc
void DeclareVerify(CommandLine& cli);                // commands/verify_command.cc
void DeclareTypes(CommandLine& cli);                 // commands/types_command.cc
void DeclareCompletion(CommandLine& cli);            // commands/completion_command.cc

inline void DeclareAllCommands(CommandLine& cli) {
  cli.StartGroup("Definitions");
  DeclarePutCommands(cli);
  DeclareDefinitionCommands(cli);
  cli.StartGroup("Changing an instance");
  DeclareInstanceCommands(cli);
  cli.StartGroup("Changing many");
  DeclareBroadcastCommands(cli);
  DeclareSnapshotCommands(cli);
  cli.StartGroup("Reading");
  DeclareQueryCommands(cli);
  DeclareHistoryCommands(cli);
  DeclareSubscriptionCommands(cli);
  cli.StartGroup("Seeing");
  DeclareGraph(cli);
  DeclareInspect(cli);
  DeclareTop(cli);
  cli.StartGroup("The server");
  DeclareServerCommands(cli);
  DeclareBridge(cli);
  DeclareDemo(cli);
  DeclareBench(cli);
  cli.StartGroup("With no server");
  DeclareValidate(cli);
  DeclareRun(cli);
  DeclareTest(cli);
  DeclareVerify(cli);
  DeclareTypes(cli);
  DeclareCompletion(cli);
}

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_COMMANDS_H_
