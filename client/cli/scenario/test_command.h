// `statehive test`: finds scenario files, runs them, and reports.
#ifndef STATEHIVE_CLIENT_CLI_SCENARIO_TEST_COMMAND_H_
#define STATEHIVE_CLIENT_CLI_SCENARIO_TEST_COMMAND_H_

#include <string>
#include <vector>

namespace statehive::cli {

struct TestOptions {
  std::vector<std::string> paths;  // Files, and folders to search.
  std::string filter;
  std::string junit_path;
  bool require_coverage = false;
  bool explain = false;
  bool json = false;
};

// Prints its own errors, and gives the exit code.
int RunTests(const TestOptions& options);

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_SCENARIO_TEST_COMMAND_H_
