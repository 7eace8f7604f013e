// Formats the results of `statehive test` as text, as JSON or as JUnit XML.
#ifndef STATEHIVE_CLIENT_CLI_SCENARIO_REPORTS_H_
#define STATEHIVE_CLIENT_CLI_SCENARIO_REPORTS_H_

#include <string>
#include <vector>

#include "client/cli/scenario/coverage.h"
#include "client/cli/scenario/runner.h"

namespace statehive::cli {

// Each returns whole lines: text, or with `json` one object on each line.
std::string FormatFileResult(const FileResult& result, bool json);
std::string FormatCoverage(const Coverage::File& file, bool json);

std::string ToJunitXml(const std::vector<FileResult>& results);

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_SCENARIO_REPORTS_H_
