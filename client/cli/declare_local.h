// The commands that need no server.
#ifndef STATEHIVE_CLIENT_CLI_DECLARE_LOCAL_H_
#define STATEHIVE_CLIENT_CLI_DECLARE_LOCAL_H_

#include <string>

#include "client/cli/command_line.h"
#include "client/cli/commands.h"

namespace statehive::cli {

inline void AddPaths(CommandLine& cli, const Flags& flags, const std::string& name,
                     const std::string& help) {
  flags.Texts(name, help, [&cli](auto& path) { cli.arguments.paths.push_back(path); })
      ->expected(1, -1)
      ->allow_extra_args()
      ->required();
}

inline void DeclareValidate(CommandLine& cli) {
  const Flags validate =
      cli.AddLocal("validate", ValidateFiles, "Check definitions, and list what they expect",
                   "validate door.yaml\nvalidate machines/*.yaml --strict");
  AddPaths(cli, validate, "FILE", "A definition");
  cli.AddWithFiles(validate);
  validate.Switch("--strict", "Exit 1 on a warning too", cli.arguments.strict);
}

inline void DeclareRun(CommandLine& cli) {
  const Flags run = cli.AddLocal("run", RunFile, "Try a definition, on commands from stdin",
                                 "run door.yaml\nrun guard.yaml --explain < steps.txt");
  run.app()->footer(run.app()->get_footer() +
                    "\n\nCommands, one a line:\n"
                    "  send EVENT [JSON]    set JSON    complete TASK success|failure [JSON]\n"
                    "  advance DURATION     tick [N]    tag +ADD -REMOVE\n"
                    "  pause, resume, stop or restart [REASON]");
  cli.AddSourceFlags(run);
  run.Text("--vars", "Starting variables", cli.arguments.variables_json)->type_name("JSON");
  run.Seed("For its random choices", [&cli](auto seed) { cli.arguments.seed = seed; });
  run.Switch("--explain", "Show the conditions tried and the transitions that lost",
             cli.arguments.explain);
}

inline void DeclareTest(CommandLine& cli) {
  Arguments& arguments = cli.arguments;
  const Flags test =
      cli.AddLocal("test", TestFiles, "Run scenario files, and list what they did not reach",
                   "test door.test.yaml\ntest machines --junit results.xml --require-coverage");
  AddPaths(cli, test, "PATH", "A scenario file, or a folder to search for *.test.yaml");
  test.Text("--filter", "Only the scenarios with this in their names", arguments.scenario_filter);
  test.Text("--junit", "Also write the results here, as JUnit XML", arguments.junit_path)
      ->type_name("FILE");
  test.Switch("--require-coverage", "Exit 1 if a state, transition or node was not reached",
              arguments.require_coverage);
  test.Switch("--explain", "Show the reasoning of a step that fails", arguments.explain);
}

inline void DeclareLocalCommands(CommandLine& cli) {
  DeclareValidate(cli);
  DeclareRun(cli);
  DeclareTest(cli);
}

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_DECLARE_LOCAL_H_
