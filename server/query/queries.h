// Lists, counts and broadcasts. Each goes a shard at a time, between commands, so it sees every
// instance that lives throughout exactly once, but not all at one moment.
//
// Thread-safe. The calls block.
#ifndef STATEHIVE_SERVER_QUERY_QUERIES_H_
#define STATEHIVE_SERVER_QUERY_QUERIES_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/btree_map.h"
#include "engine/records/filter.h"
#include "server/hive/hive.h"

namespace statehive {

struct InstancePage {
  std::vector<InstanceSnapshot> instances;  // By id, though pages are not in order of id.
  FilterErrors errors;                      // Another page may have the same ones.
  std::string next_token;                   // Empty after the last page.
};
// With a key in the filter, the instances and the pages are in the order of that key.
// A page may hold fewer than `size`, when instances are large. A token is good for ever, on any
// node.
absl::StatusOr<InstancePage> ListInstances(Hive& hive, const Filter& filter, size_t size,
                                           absl::string_view token);

struct InstanceCount {
  int64_t total = 0;
  FilterErrors errors;
  absl::btree_map<std::string, int64_t> by_leaf;
  absl::btree_map<std::string, int64_t> by_group;  // By the text of the filter's key.
};
absl::StatusOr<InstanceCount> CountInstances(Hive& hive, const Filter& filter);

// Applies `command`, in batches, to each instance that still matches when its turn comes.
// `on_batch` sees each finished batch, and returns false to stop. If `where` fails on an instance,
// the command fails for it.
absl::Status Broadcast(Hive& hive, const Filter& filter, const Command& command, bool dry_run,
                       absl::FunctionRef<bool(const Submission&)> on_batch, const Value& trace = {},
                       absl::string_view caller = {});

// The shards in which a match can be.
std::vector<int> ShardsFor(const Filter& filter, int shard_count);

}  // namespace statehive

#endif  // STATEHIVE_SERVER_QUERY_QUERIES_H_
