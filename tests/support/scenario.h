// One instance in a real World on a manual clock, driven by the lines of `statehive run`.
// It is also the Report of its latest line, or of its start.
//
//   Scenario door(Example("elevator-door.yaml"));
//   EXPECT_EQ(door.Do("send open").states(), "opening");
//   EXPECT_EQ(door.actions(), "motor-open");
//
// A definition that does not load, or a line that is not understood, throws.
#ifndef STATEHIVE_TESTS_SUPPORT_SCENARIO_H_
#define STATEHIVE_TESTS_SUPPORT_SCENARIO_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "client/cli/local/console.h"
#include "tests/support/report.h"
#include "tests/support/sources.h"

namespace statehive {

struct ScenarioOptions {
  std::string variables;  // A JSON object.
  std::optional<int64_t> seed;
  bool explain = false;
  WorldOptions world;
};

class Scenario : public Report {
 public:
  explicit Scenario(DefinitionSource source, ScenarioOptions options = {});
  explicit Scenario(absl::string_view yaml, ScenarioOptions options = {})
      : Scenario(Yaml(yaml), std::move(options)) {}

  Scenario& Do(absl::string_view line);
  // What --explain printed for the latest line, with ScenarioOptions::explain.
  const std::string& explanation() const { return explanation_; }

 private:
  std::string explanation_;
  std::unique_ptr<cli::Console> console_;
};

}  // namespace statehive

#endif  // STATEHIVE_TESTS_SUPPORT_SCENARIO_H_
