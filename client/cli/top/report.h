// What `statehive top` shows: two readings of a server's statistics, as lines of text.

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
  std::vector<std::string> summary;  // Ends with the heading of the rows.
  std::vector<std::string> rows;     // For each definition, one and then one for each state.
};

// Rates and times are of the span between the readings. There are none if the two are the same
// reading, or if a counter fell back because the server restarted.
TopReport MakeTopReport(const Reading& earlier, const Reading& later, bool with_color);

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_TOP_REPORT_H_
