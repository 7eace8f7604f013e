// Runs the scenarios of a file, each in a Playground of its own.
#ifndef STATEHIVE_CLIENT_CLI_SCENARIO_RUNNER_H_
#define STATEHIVE_CLIENT_CLI_SCENARIO_RUNNER_H_

#include <string>
#include <vector>

#include "absl/time/time.h"
#include "client/cli/scenario/coverage.h"
#include "client/cli/scenario/scenario_file.h"
#include "statehive/v1/statehive.pb.h"

namespace statehive::cli {

struct RunnerOptions {
  std::string filter;    // Run only the scenarios whose names contain this.
  bool explain = false;  // Whether a failure includes the engine's explanation of the step.
};

struct ScenarioResult {
  std::string name;
  int line = 0;
  std::string failure;  // Printable lines, starting with file and line. Empty if it passed.
  absl::Duration time;
};

struct FileResult {
  std::string path;
  std::string error;  // Printable. Why the file, or a definition that it names, did not load.
  std::vector<ScenarioResult> scenarios;
};

FileResult RunScenarioFile(const std::string& path, const RunnerOptions& options,
                           Coverage& coverage);

// The files of each of the file's definitions.
absl::StatusOr<std::vector<DefinitionSource>> ReadSourcesOf(const ScenarioFile& file);

// What happened in a scenario, up to its first step that fails.
struct Playback {
  struct Step {
    std::string text;  // Such as `send: open`.
    int line = 0;
    std::vector<v1::Change> changes;
  };
  std::vector<Step> steps;
  std::string failure;  // As in ScenarioResult.
};

absl::StatusOr<Playback> PlayFirstScenario(const ScenarioFile& file,
                                           const std::vector<DefinitionSource>& sources);

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_SCENARIO_RUNNER_H_
