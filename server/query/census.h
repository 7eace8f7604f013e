// Gathers all the figures for one scrape of the metrics. What can be read from the rows is counted
// only here, so that it costs steps nothing. TakeCensus is thread-safe.
#ifndef STATEHIVE_SERVER_QUERY_CENSUS_H_
#define STATEHIVE_SERVER_QUERY_CENSUS_H_

#include <array>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/btree_map.h"
#include "server/hive/hive.h"

namespace statehive {

// By Outcome.
inline constexpr std::array<const char*, 6> kOutcomeNames = {
    "", "applied", "unhandled", "guard_refused", "error", "stale"};

// Of one version of a definition, or of several.
struct CensusCounts : NamedStats {
  struct Leaf {
    int64_t instances = 0;
    Micros longest_stay = 0;  // Among those that are running.
  };

  std::array<int64_t, kRunStatusCount> by_status{};
  absl::btree_map<std::string, Leaf> leaves;
  absl::btree_map<std::string, int64_t> by_tag;
};

struct Census {
  // Of all the versions of one name.
  struct OfDefinition : CensusCounts {
    absl::btree_map<int, CensusCounts> versions;  // Each one that is stored.
    Micros busy_time = 0;
    int64_t instance_bytes = 0;
    int64_t held_messages = 0;
    // Instances outside the census's scope may have added to the NamedStats.
    bool is_shared = false;
  };

  absl::btree_map<std::string, OfDefinition> definitions;
  std::vector<InstanceSnapshot> tracked;
  ScheduleStats schedule;
  LatencyHistogram commit_duration;
  int shard_count = 0;
  int shards_served = 0;  // By this node. The rest of the census covers only those shards.
  uint64_t forwarded_commands = 0;
};

// A `scope` bounds the definitions, and the counts of instances.
absl::StatusOr<Census> TakeCensus(Hive& hive, const std::vector<std::string>& tracked_ids,
                                  absl::string_view only_definition = {},
                                  const AccessScope* scope = nullptr);

}  // namespace statehive

#endif  // STATEHIVE_SERVER_QUERY_CENSUS_H_
