// Writes the trace of a violation as a scenario, and plays that in a real World to confirm it.
#ifndef STATEHIVE_CLIENT_CLI_VERIFY_COUNTEREXAMPLE_H_
#define STATEHIVE_CLIENT_CLI_VERIFY_COUNTEREXAMPLE_H_

#include <string>
#include <vector>

#include "client/cli/verify/subject.h"
#include "engine/verify/violation.h"

namespace statehive::cli {

struct Counterexample {
  std::string scenario;
  // In the words of `statehive run`, with what each command changed as comments. Printable.
  std::vector<std::string> lines;
  bool is_confirmed = false;  // Whether the scenario fails at its last step, and no sooner.
};

// The scenario names the definitions by their paths from the folder of `path`.
Counterexample MakeCounterexample(const Subject& subject, const verify::Violation& violation,
                                  const std::string& path);

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_VERIFY_COUNTEREXAMPLE_H_
