// Reads and checks a scenario file. docs/testing.md describes the format.
#ifndef STATEHIVE_CLIENT_CLI_SCENARIO_SCENARIO_FILE_H_
#define STATEHIVE_CLIENT_CLI_SCENARIO_SCENARIO_FILE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/formats/loader.h"
#include "engine/lifecycle/stepper.h"

namespace statehive::cli {

struct LineAndColumn {
  int line = 0;
  int column = 0;
};

// One key under `expect`.
struct Expectation {
  std::string id;  // Empty for the instance that its step acts on.
  std::string key;
  Value value;  // As ReadExpectations() read it; the form depends on the key.
  LineAndColumn place;
};

struct ScenarioStep {
  enum class Verb : uint8_t {
    kCreate,
    kSend,
    kSet,
    kTag,
    kClaim,
    kComplete,
    kFail,
    kControl,
    kAdvance,
    kTick,
    kFire,
    kDeliver,
    kOnlyExpect,
  };

  Verb verb = Verb::kOnlyExpect;
  std::string text;  // For messages, such as `send: open`.
  LineAndColumn place;
  std::string id;    // Empty for the instance that was created last.
  std::string name;  // The definition, event or task; or the reason for a control.
  Value data;        // As in Command::data.
  Control control = Control::kPause;
  Micros duration = 0;  // How far to advance, or how long the added tags or a claim last.
  std::string date;     // To advance to, in place of `duration`.
  std::string sender;
  std::string source;
  int64_t sequence = 0;
  bool no_retry = false;
  int nth = 1;  // Among the pending tasks of that name, oldest first.
  int ticks = 0;
  std::optional<int64_t> seed;
  std::vector<double> chances;
  std::vector<Expectation> expectations;
};

struct ScenarioFile {
  struct Use {
    std::string name;  // Empty to use the name in the definition's file.
    std::string path;
    std::vector<std::string> with_paths;
    LineAndColumn place;
    DefinitionSource held;  // If the scenario file holds the files itself.
  };
  struct Scenario {
    std::string name;
    LineAndColumn place;
    std::vector<ScenarioStep> steps;
  };

  // Such as `door.test.yaml:4:7`.
  std::string Where(LineAndColumn place) const;

  std::string path;
  std::vector<Use> definitions;
  std::optional<int> tick_rate;
  Micros start_time = 0;
  bool alone = false;
  bool by_hand = false;
  VerifySpec verify;
  std::vector<ScenarioStep> setup;
  std::vector<Scenario> scenarios;
};

// Whether it is meant as a scenario file, and not as a definition.
bool IsScenarioFile(const SourceFile& file);
// An error has a "path:line:column: cause" line for each problem.
absl::StatusOr<ScenarioFile> ReadScenarioFile(const SourceFile& file);

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_SCENARIO_SCENARIO_FILE_H_
