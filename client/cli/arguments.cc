// Puts the commands together, and parses a command line with them.

#include "client/cli/arguments.h"

#include <algorithm>
#include <iostream>

#include "client/cli/declare_changes.h"
#include "client/cli/declare_completion.h"
#include "client/cli/declare_definitions.h"
#include "client/cli/declare_globals.h"
#include "client/cli/declare_load.h"
#include "client/cli/declare_local.h"
#include "client/cli/declare_queries.h"
#include "client/cli/declare_server.h"
#include "client/cli/declare_views.h"
#include "client/cli/output/text.h"

namespace statehive::cli {
namespace {

constexpr int kExitUsage = 2;

// As CLI11 takes them. It would read the -Swim of `tag ID -Swim` as flags, so that is spelled out.
std::vector<std::string> ReversedWords(int argc, char** argv) {
  std::vector<std::string> words(argv + 1, argv + argc);
  for (auto word = std::ranges::find(words, "tag"); word != words.end(); ++word) {
    const bool is_a_flags_value = word != words.begin() && word[-1] == "--seed";
    if (word->size() > 1 && (*word)[0] == '-' && (*word)[1] != '-' && *word != "-h" &&
        !is_a_flags_value) {
      *word = "--remove=" + word->substr(1);
    }
  }
  std::ranges::reverse(words);
  return words;
}

void DeclareAll(CommandLine& cli) {
  DeclareGlobalFlags(cli);
  cli.group = "Definitions";
  DeclareDefinitions(cli);
  cli.group = "Changing an instance";
  DeclareCreateSendAndSet(cli);
  DeclareTasks(cli);
  DeclareControls(cli);
  cli.group = "Changing many";
  DeclareBroadcast(cli);
  DeclareMigrate(cli);
  cli.group = "Reading";
  DeclareQueries(cli);
  DeclareWatches(cli);
  cli.group = "Seeing";
  DeclareViews(cli);
  cli.group = "The server";
  DeclareServerCommands(cli);
  DeclareDemoAndBench(cli);
  cli.group = "With no server";
  DeclareLocalCommands(cli);
  DeclareCompletion(cli);
  cli.app.footer(
      "Examples:\n"
      "  statehive put examples/traffic-light.yaml\n"
      "  statehive create traffic-light light-1\n"
      "  statehive send light-1 cycle\n"
      "  statehive watch --definition traffic-light\n\n"
      "`statehive COMMAND --help` has a command's flags. Durations are like 250ms, 50s or 2m.");
}

}  // namespace

std::variant<Arguments, int> ParseArguments(int argc, char** argv) {
  CommandLine cli;
  DeclareAll(cli);
  try {
    cli.app.parse(ReversedWords(argc, argv));
  } catch (const CLI::Success& request) {
    return cli.app.exit(request);
  } catch (const CLI::ParseError& error) {
    const std::string unknown = ExplainUnknownWord(cli.app);
    std::cerr << "statehive: " << Printable(unknown.empty() ? error.what() : unknown)
              << "\nTry --help.\n";
    return kExitUsage;
  }
  if (cli.arguments.remote || cli.arguments.local) return cli.arguments;
  std::cerr << cli.app.help();
  return kExitUsage;
}

}  // namespace statehive::cli
