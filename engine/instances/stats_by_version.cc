#include "engine/instances/stats_by_version.h"

namespace statehive {

DefinitionStats& StatsByVersion::Of(const DefinitionPtr& definition, Accounts& accounts) {
  std::unique_ptr<DefinitionStats>& stats = by_id_[definition->id];
  if (stats == nullptr)
    stats = std::make_unique<DefinitionStats>(definition, accounts.Of(definition->name));
  return *stats;
}

void StatsByVersion::Tidy(const Catalog& catalog,
                          const absl::flat_hash_set<const DefinitionStats*>& in_use) {
  absl::erase_if(by_id_, [&](const auto& entry) {
    const DefinitionStats& stats = *entry.second;
    const DefinitionPtr current = catalog.FindById(entry.first);
    if (in_use.contains(&stats) || (current != nullptr && current->machine != nullptr))
      return false;
    of_deleted_[stats.definition->name].Add(stats);
    return true;
  });
  absl::erase_if(of_deleted_, [&](const auto& entry) { return catalog.List(entry.first).empty(); });
}

}  // namespace statehive
