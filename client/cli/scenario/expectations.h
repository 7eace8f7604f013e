// Reads the keys under a scenario's `expect`, and compares them with what happened.
#ifndef STATEHIVE_CLIENT_CLI_SCENARIO_EXPECTATIONS_H_
#define STATEHIVE_CLIENT_CLI_SCENARIO_EXPECTATIONS_H_

#include <string>
#include <vector>

#include "client/cli/local/playground.h"
#include "client/cli/scenario/scenario_file.h"
#include "engine/formats/native/native_reader.h"

namespace statehive::cli {

// Reads one map under `expect`. Errors go to the reader's diagnostics.
std::vector<Expectation> ReadExpectations(NativeReader& reader, const DocumentNode& map);

struct Difference {
  std::string what;  // Such as `state` or `variables.hp`.
  std::string expected;
  std::string got;
  std::string hint;
};

// Returns nothing if the expectation holds. `response` answers the latest command, and has the
// changes of all instances.
std::vector<Difference> CheckExpectation(const Expectation& expectation, const std::string& id,
                                         const v1::SendEventResponse& response,
                                         Playground& playground);

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_SCENARIO_EXPECTATIONS_H_
