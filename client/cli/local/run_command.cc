#include "client/cli/local/run_command.h"

#include <unistd.h>

#include <cstdlib>
#include <iostream>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "client/cli/local/console.h"
#include "client/cli/output/print.h"
#include "client/cli/output/text.h"
#include "proto/mapping/requests.h"

namespace statehive::cli {
namespace {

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

}  // namespace

int RunLocal(const RunOptions& options) {
  // With --json, standard output is only for the lines that programs read.
  std::ostream& reasons = options.json ? std::cerr : std::cout;
  WorldOptions world;
  if (options.explain) {
    world.explain = [&](absl::string_view line) { reasons << "  " << Printable(line) << '\n'; };
  }
  const auto console =
      Console::Open(options.definition.name(), ToSource(options.definition), world);
  if (!console.ok()) return Complain(console.status().message());
  for (const v1::Diagnostic& warning : (*console)->loaded().warnings()) {
    std::cerr << FormatDiagnostic(warning);
  }
  absl::StatusOr<v1::SendEventResponse> response =
      (*console)->Start(options.variables_json, options.seed);
  if (!response.ok()) return Complain(absl::StrCat("--vars: ", response.status().message()));
  PrintStep(*response, options.json);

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
      if (!options.json) continue;
      response.emplace().set_outcome(v1::OUTCOME_ERROR);
      response->set_message(message);
    }
    PrintStep(*response, options.json);
  }
  return exit_code;
}

}  // namespace statehive::cli
