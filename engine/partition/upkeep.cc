// How a Partition loads, serves, drops and tidies its shards.

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "engine/partition/partition.h"

namespace statehive {

void Partition::FollowFences() {
  std::shared_ptr<Fences> fences = options_.fences();
  if (fences.get() == fences_.fences()) return;
  fences_.Reset(std::move(fences));
  for (Shard& shard : shards_) {
    if (!shard.served || !fences_.counts()) continue;
    shard.ForEachRow(
        [&](const RowRef& ref) { fences_.Count(*ref.table->definition(), ref.id(), 1); });
  }
}

bool Partition::has_senders() const {
  return std::ranges::any_of(shards_, [](const Shard& shard) {
    return std::ranges::any_of(shard.tables(), [](const std::unique_ptr<Table>& table) {
      return table != nullptr && table->size() > 0 && table->machine().parts().sends;
    });
  });
}

RowRef Partition::Restore(uint64_t hash, const DefinitionPtr& definition, absl::string_view id,
                          RowView row) {
  std::optional<RowRef> ref = ShardOf(hash).Find(hash, id);
  if (ref.has_value() && ref->table->definition() == definition) {
    ref->row().CopyFrom(row);
  } else {
    if (ref.has_value()) ref->shard->Remove(*ref);
    ref = Place(hash, definition, id, row);
  }
  const MachineParts& parts = definition->machine->parts();
  for (int slot = parts.layout.transient_slot; slot < parts.layout.variables.size(); ++slot) {
    ref->row().values()[slot] = parts.defaults[slot];
  }
  return *ref;
}

void Partition::Serve(Shard& shard, int64_t since_version) {
  CatchUpWithClock();
  AdvanceNow(clock_.Now());
  shard.served = true;
  shard.served_since = now_;
  shard.since_version = since_version;
  instance_count_ += static_cast<int64_t>(shard.size());
  LengthenTimersArmedOnHold(shard);
  shard.ForEachRow([&](const RowRef& ref) {
    meter_.Add(ref.table->account(), Footprint::Of(ref.row(), ref.table->machine().parts()));
    fences_.Count(*ref.table->definition(), ref.id(), 1);
    Schedule(ref);
  });
  outbox_.Resend(shard.number());
}

void Partition::Drop(Shard& shard) {
  if (shard.served) {
    instance_count_ -= static_cast<int64_t>(shard.size());
    shard.ForEachRow([&](const RowRef& ref) {
      meter_.Add(ref.table->account(),
                 Footprint() - Footprint::Of(ref.row(), ref.table->machine().parts()));
      fences_.Count(*ref.table->definition(), ref.id(), -1);
      SetAwake(ref, false);
      writer_.EndChain(ref);
    });
  }
  outbox_.Forget(shard.number());
  shard = Shard(shard.number());
}

void Partition::Tidy(const Catalog& catalog) {
  has_removed_rows_ = false;
  size_t rows = 0;
  for (Shard& shard : shards_) {
    shard.ShrinkTables();
    rows += shard.size();
  }
  if (wheel_.size() > 2 * rows) ResetAlarms();
  absl::flat_hash_set<const DefinitionStats*> in_use;
  for (const auto& [name, account] : accounts_.all()) account->tables.clear();
  for (const Shard& shard : shards_) {
    for (uint32_t number = 0; number < shard.tables().size(); ++number) {
      const Table* table = shard.tables()[number].get();
      if (table == nullptr) continue;
      in_use.insert(&table->stats());
      table->account().tables.emplace(shard.number(), number);
    }
  }
  stats_.Tidy(catalog, in_use);
  absl::flat_hash_set<const Account*> counted;
  for (const auto& [id, stats] : stats_.by_id()) counted.insert(stats->account);
  accounts_.Tidy([&](const Account& account) {
    return counted.contains(&account) || !catalog.List(account.name).empty();
  });
  outbox_.Tidy();
}

}  // namespace statehive
