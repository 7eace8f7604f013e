// The series that a definition will have once its instances move. A scrape shows them at 0 until
// then, because rate() cannot see what a series had counted when it first appeared.
//
// ExpectSeries keeps no state.
#ifndef STATEHIVE_SERVER_METRICS_EXPECTED_SERIES_H_
#define STATEHIVE_SERVER_METRICS_EXPECTED_SERIES_H_

#include <utility>
#include <vector>

#include "engine/records/definition.h"

namespace statehive {

// By the numbers of the layout's states. Both are cut short for a large definition.
struct ExpectedSeries {
  std::vector<std::pair<int, int>> moves;  // From leaf to leaf. Some may never happen.
  std::vector<int> states;
};

ExpectedSeries ExpectSeries(const Definition& definition);

}  // namespace statehive

#endif  // STATEHIVE_SERVER_METRICS_EXPECTED_SERIES_H_
