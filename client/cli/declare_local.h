// The commands that need no server.

#ifndef STATEHIVE_CLIENT_CLI_DECLARE_LOCAL_H_
#define STATEHIVE_CLIENT_CLI_DECLARE_LOCAL_H_

#include "client/cli/command_line.h"
#include "client/cli/commands.h"

namespace statehive::cli {

inline void DeclareLocalCommands(CommandLine& cli) {
  cli.AddSourceFlags(
      cli.AddLocal("validate", ValidateFile, "Check a definition", "validate door.yaml"));
  const Flags run = cli.AddLocal("run", RunFile, "Try a definition, on commands from stdin",
                                 "run door.yaml\nrun guard.yaml --explain < steps.txt");
  run.app()->footer(run.app()->get_footer() +
                    "\n\nCommands, one a line:\n"
                    "  send EVENT [JSON]    set JSON    complete TASK success|failure [JSON]\n"
                    "  advance DURATION     tick [N]");
  cli.AddSourceFlags(run);
  run.Text("--vars", "Starting variables", cli.arguments.variables_json)->type_name("JSON");
  run.Seed("For its random choices", [&cli](auto seed) { cli.arguments.seed = seed; });
  run.Switch("--explain", "Show the conditions tried and the transitions that lost",
             cli.arguments.explain);
}

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_DECLARE_LOCAL_H_
