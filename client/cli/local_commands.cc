// The commands that need no server: each hands its flags over to the folder that does the work.

#include <cstdlib>
#include <iostream>
#include <optional>
#include <utility>

#include "client/cli/commands.h"
#include "client/cli/local/run_command.h"
#include "client/cli/local/validate_command.h"
#include "client/cli/output/read.h"
#include "client/cli/output/text.h"
#include "client/cli/scenario/test_command.h"

namespace statehive::cli {
namespace {

std::optional<v1::PutDefinitionRequest> ReadOrComplain(const std::string& path,
                                                       const Arguments& arguments) {
  auto definition = ReadDefinition(path, arguments.with_files);
  if (definition.ok()) return *std::move(definition);
  std::cerr << "statehive: " << Printable(definition.status().message()) << "\n";
  return std::nullopt;
}

}  // namespace

int ValidateFiles(const Arguments& arguments) {
  bool all_passed = true;
  for (const std::string& path : arguments.paths) {
    const auto definition = ReadOrComplain(path, arguments);
    all_passed &= definition.has_value() &&
                  Validate(*definition, {.strict = arguments.strict, .json = arguments.json});
  }
  return all_passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

int RunFile(const Arguments& arguments) {
  auto definition = ReadOrComplain(arguments.file, arguments);
  if (!definition.has_value()) return EXIT_FAILURE;
  return RunLocal({.definition = *std::move(definition),
                   .variables_json = arguments.variables_json,
                   .seed = arguments.seed,
                   .json = arguments.json,
                   .explain = arguments.explain});
}

int TestFiles(const Arguments& arguments) {
  return RunTests({.paths = arguments.paths,
                   .filter = arguments.scenario_filter,
                   .junit_path = arguments.junit_path,
                   .require_coverage = arguments.require_coverage,
                   .explain = arguments.explain,
                   .json = arguments.json});
}

int PrintCompletion(const Arguments& arguments) {
  return std::cout << arguments.completion_script << std::flush ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace statehive::cli
