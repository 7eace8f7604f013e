// `statehive run`: runs one instance with no server, taking a command from each line of stdin.

#include <unistd.h>

#include <cstdlib>
#include <iostream>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "client/cli/commands.h"
#include "client/cli/global_options.h"
#include "client/cli/local/console.h"
#include "client/cli/output/print.h"
#include "client/cli/output/read.h"
#include "client/cli/output/text.h"
#include "client/cli/shared_flags.h"
#include "proto/mapping/requests.h"

namespace statehive::cli {
namespace {

struct RunOptions {
  std::string file;
  std::vector<std::string> with_files;
  std::string variables_json;
  std::string start_time = "1970-01-01";
  std::optional<int64_t> seed;
  bool explain = false;
};

int Complain(absl::string_view message) {
  std::cerr << PrintableLines(message) << '\n';
  return EXIT_FAILURE;
}

void PrintStep(const v1::SendEventResponse& response, bool json) {
  if (json) {
    std::cout << ToJsonLine(response) << '\n';
  } else {
    for (const v1::Change& change : response.changes()) std::cout << FormatChange(change);
    if (!response.message().empty()) {
      std::cout << PrintableLines(response.message()) << '\n';
    } else if (response.changes().empty()) {
      std::cout << "no change\n";
    }
  }
  std::cout.flush();
}

int RunLocal(const RunOptions& options, const GlobalOptions& globals) {
  const auto definition = ReadDefinition(options.file, options.with_files);
  if (!definition.ok()) return FailWith(definition.status().message());
  // With --json, explanations go to stderr, so that stdout has only JSON.
  std::ostream& reasons = globals.json ? std::cerr : std::cout;
  WorldOptions world;
  if (options.explain) {
    world.explain = [&](absl::string_view line) { reasons << "  " << Printable(line) << '\n'; };
  }
  const auto console = Console::Open(definition->name(), ToSource(*definition), world);
  if (!console.ok()) return Complain(console.status().message());
  for (const v1::Diagnostic& warning : (*console)->loaded().warnings()) {
    std::cerr << FormatDiagnostic(warning);
  }
  const absl::Status started = (*console)->playground().AdvanceTo(options.start_time).status();
  if (!started.ok()) return Complain(absl::StrCat("--start-time: ", started.message()));
  absl::StatusOr<v1::SendEventResponse> response =
      (*console)->Start(options.variables_json, options.seed);
  if (!response.ok()) return Complain(absl::StrCat("--vars: ", response.status().message()));
  PrintStep(*response, globals.json);

  const bool interactive = isatty(STDIN_FILENO) != 0;
  if (interactive) std::cerr << Console::kCommandsHelp << "; Ctrl-D ends\n";
  int exit_code = EXIT_SUCCESS;
  std::string text;
  for (int number = 1; std::cout && std::getline(std::cin, text); ++number) {
    const absl::string_view line =
        absl::StripAsciiWhitespace(absl::StripPrefix(text, "\xef\xbb\xbf"));
    if (line.empty() || line.front() == '#') continue;
    if (options.explain && !interactive) reasons << "> " << Printable(line) << '\n';
    response = (*console)->Do(line);
    if (!response.ok()) {
      const std::string message = absl::StrCat("line ", number, ": ", response.status().message());
      exit_code = Complain(message);
      if (!globals.json) continue;
      response.emplace().set_outcome(v1::OUTCOME_ERROR);
      response->set_message(message);
    }
    PrintStep(*response, globals.json);
  }
  return exit_code;
}

}  // namespace

void DeclareRun(CommandLine& cli) {
  const CommandSpec run = cli.Add("run", "Try a definition, on commands from stdin",
                                  "run door.yaml\nrun guard.yaml --explain < steps.txt");
  run.AppendHelp(
      "Commands, one a line:\n"
      "  send EVENT [JSON]    set JSON    complete TASK success|failure [JSON]\n"
      "  advance DURATION     tick [N]    tag +ADD -REMOVE\n"
      "  pause, resume, stop or restart [REASON]");
  RunOptions& options = run.Handle(RunLocal);
  run.Text("FILE", "The definition", options.file).Required();
  AddWithFiles(run, options.with_files);
  run.Text("--vars", "Starting variables", options.variables_json).ValueName("JSON");
  run.Text("--start-time", "Where the clock starts, such as 2030-01-31T08:00Z", options.start_time)
      .ValueName("DATE");
  AddSeed(run, "For its random choices", [&](int64_t seed) { options.seed = seed; });
  run.Switch("--explain", "Show the conditions tried and the transitions that lost",
             options.explain);
}

}  // namespace statehive::cli
