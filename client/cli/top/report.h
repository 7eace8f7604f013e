// Turns two readings of a server's statistics into the lines that `statehive top` shows.

#ifndef STATEHIVE_CLIENT_CLI_TOP_REPORT_H_
#define STATEHIVE_CLIENT_CLI_TOP_REPORT_H_

#include <string>
#include <vector>

#include "absl/time/time.h"
#include "statehive/v1/statehive.pb.h"

namespace statehive::cli {

struct Reading {
  v1::GetStatsResponse stats;
  absl::Time taken;  // By our own clock, since the server's may be manual.
};

struct TopReport {
  std::vector<std::string> summary;  // The last line is the column headings.
  std::vector<std::string> rows;     // One for each definition, then one for each of its states.
};

// Rates and latencies cover the time between the readings. They are left out if both are the same
// reading, or if a counter went down because the server restarted.
TopReport MakeTopReport(const Reading& earlier, const Reading& later, bool with_color);

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_TOP_REPORT_H_
