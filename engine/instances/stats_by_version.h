// One partition's counts for each version of each definition. Those of a deleted version are kept
// under the definition's name, so that a metric does not step back.
//
// Not thread-safe.
#ifndef STATEHIVE_ENGINE_INSTANCES_STATS_BY_VERSION_H_
#define STATEHIVE_ENGINE_INSTANCES_STATS_BY_VERSION_H_

#include <cstdint>
#include <memory>
#include <string>

#include "absl/container/btree_map.h"
#include "absl/container/flat_hash_set.h"
#include "engine/instances/accounts.h"
#include "engine/instances/stats.h"
#include "engine/records/catalog.h"

namespace statehive {

class StatsByVersion {
 public:
  DefinitionStats& Of(const DefinitionPtr& definition, Accounts& accounts);
  // Drops the counts of deleted versions, except those `in_use` by a table.
  void Tidy(const Catalog& catalog, const absl::flat_hash_set<const DefinitionStats*>& in_use);

  const absl::btree_map<uint32_t, std::unique_ptr<DefinitionStats>>& by_id() const {
    return by_id_;
  }
  const absl::btree_map<std::string, NamedStats>& of_deleted() const { return of_deleted_; }

 private:
  absl::btree_map<uint32_t, std::unique_ptr<DefinitionStats>> by_id_;
  absl::btree_map<std::string, NamedStats> of_deleted_;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_INSTANCES_STATS_BY_VERSION_H_
