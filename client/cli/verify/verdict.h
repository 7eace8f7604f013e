// Turns the report of a search into what `statehive verify` says.
#ifndef STATEHIVE_CLIENT_CLI_VERIFY_VERDICT_H_
#define STATEHIVE_CLIENT_CLI_VERIFY_VERDICT_H_

#include <cstdint>
#include <string>
#include <vector>

#include "client/cli/verify/counterexample.h"
#include "engine/verify/search.h"

namespace statehive::cli {

struct Verdict {
  enum class Kind : uint8_t { kHolds = 0, kViolated = 1, kIncomplete = 3 };  // The exit codes.
  struct Finding {
    std::string message;
    Counterexample counterexample;  // Empty if it has no trace.
  };

  std::string ToText() const;
  std::string ToJsonLine() const;

  Kind kind = Kind::kHolds;
  verify::Counts counts;
  uint64_t dead_ends = 0;
  std::vector<Finding> violations;
  std::vector<Finding> suspicions;  // Their traces did not fail when they were played.
  std::vector<std::string> gaps;
  std::vector<std::string> fixed;
  std::vector<std::string> unreachable;  // Known only after a complete search.
};

// `scenario_path` is where a counterexample will be written.
Verdict MakeVerdict(const Subject& subject, const verify::Report& report,
                    const std::string& scenario_path);
std::string FormatCounts(const verify::Counts& counts);

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_VERIFY_VERDICT_H_
