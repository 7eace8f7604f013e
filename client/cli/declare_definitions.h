// The commands that store, list and delete definitions.

#ifndef STATEHIVE_CLIENT_CLI_DECLARE_DEFINITIONS_H_
#define STATEHIVE_CLIENT_CLI_DECLARE_DEFINITIONS_H_

#include "client/cli/command_line.h"
#include "client/cli/commands.h"

namespace statehive::cli {

inline void DeclareDefinitions(CommandLine& cli) {
  const Flags put = cli.AddRemote("put", Put, "Store a definition, or a new version of one",
                                  "put door.yaml\nput export.json --with guards.yaml --name order");
  cli.AddSourceFlags(put);
  put.Text("--name", "Default: the file's `id`, or else its name", cli.arguments.name);
  cli.AddDryRun(put);

  CLI::App& parent =
      *cli.AddRemote("definitions", ListDefinitions, "List, show or delete definitions",
                     "definitions\ndefinitions show guard --source")
           .app();
  cli.AddRemote(parent, "list", ListDefinitions, "List them (the default)", "definitions list");
  const auto add_name = [&cli](const Flags& flags, const std::string& version_help) {
    flags.Text("NAME", "The definition", cli.arguments.name)->required();
    flags.Number<int32_t>("--version", version_help, [&cli](auto n) { cli.arguments.version = n; });
  };
  const Flags show = cli.AddRemote(parent, "show", ShowDefinition, "Show its states and events",
                                   "definitions show guard --version 2");
  add_name(show, "Default: the newest");
  show.Switch("--source", "Show its files instead", cli.arguments.source);
  add_name(cli.AddRemote(parent, "delete", DeleteDefinition, "Delete one that no instance runs on",
                         "definitions delete guard --version 1"),
           "Default: every version");
}

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_DECLARE_DEFINITIONS_H_
