#include "engine/instances/shard.h"

#include <algorithm>

namespace statehive {
namespace {

constexpr size_t kMaxTables = 0xffff;

}  // namespace

bool Shard::full() const {
  return size() >= IdIndex::kMaxSize || table_numbers_.size() >= kMaxTables;
}

RowRef Shard::Add(uint64_t hash, absl::string_view id, DefinitionStats& stats) {
  const int id_words = Table::IdWords(id.size());
  const auto [entry, is_new] = table_numbers_.try_emplace({stats.definition->id, id_words});
  if (is_new) {
    entry->second = std::find(tables_.begin(), tables_.end(), nullptr) - tables_.begin();
    if (entry->second == tables_.size()) tables_.emplace_back();
    tables_[entry->second] = std::make_unique<Table>(stats, id_words);
  }
  const RowHandle handle{entry->second, tables_[entry->second]->Add(id)};
  index_.Insert(hash, handle);
  return At(handle);
}

void Shard::Remove(const RowRef& ref) {
  const uint64_t hash = HashId(ref.id());
  thinned.set(BucketOfHash(hash));
  index_.Erase(hash, ref.handle);
  ref.table->Remove(ref.handle.row);
}

void Shard::RaiseFloor(RowView deleted) {
  floor = std::max({floor, deleted.revision(), GetRareInteger(deleted, RareField::kLastTaskId)});
}

void Shard::ShrinkTables() {
  absl::erase_if(table_numbers_, [&](const auto& entry) {
    tables_[entry.second]->Shrink();
    if (tables_[entry.second]->size() > 0) return false;
    tables_[entry.second].reset();
    return true;
  });
}

}  // namespace statehive
