// All that a scrape of the metrics shows. What can be read off the rows is counted only here, so
// that stepping pays nothing for it.
#ifndef STATEHIVE_SERVER_RUNTIME_CENSUS_H_
#define STATEHIVE_SERVER_RUNTIME_CENSUS_H_

#include <array>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/btree_map.h"
#include "server/runtime/hive.h"

namespace statehive {

// By Outcome.
inline constexpr std::array<const char*, 5> kOutcomeNames = {"", "applied", "unhandled",
                                                             "guard_refused", "error"};

struct Census {
  struct Leaf {
    int64_t instances = 0;
    Micros longest_stay = 0;  // Among those that are running.
  };
  // Of all the versions of one name.
  struct OfDefinition {
    std::array<int64_t, kRunStatusCount> by_status{};
    absl::btree_map<std::string, Leaf> leaves;
    absl::btree_map<std::string, int64_t> by_tag;
    absl::btree_map<std::pair<std::string, std::string>, uint64_t> transitions;
    absl::btree_map<std::string, StateHistogram> time_in_state;
    std::array<uint64_t, 5> events{};  // By Outcome.
    uint64_t faults = 0;
    uint64_t deferred_steps = 0;
    uint64_t undelivered_sends = 0;
  };

  absl::btree_map<std::string, OfDefinition> definitions;
  std::vector<InstanceSnapshot> tracked;
  ScheduleStats schedule;
  LatencyHistogram commit_duration;
};

absl::StatusOr<Census> TakeCensus(Hive& hive, const std::vector<std::string>& tracked_ids,
                                  absl::string_view only_definition = {});

}  // namespace statehive

#endif  // STATEHIVE_SERVER_RUNTIME_CENSUS_H_
