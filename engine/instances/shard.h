// Holds the instances whose ids hash to one range. A shard is the unit of checkpoints and scans.
//
// Not thread-safe: a shard belongs to one world.
#ifndef STATEHIVE_ENGINE_INSTANCES_SHARD_H_
#define STATEHIVE_ENGINE_INSTANCES_SHARD_H_

#include <bitset>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "engine/instances/accounts.h"
#include "engine/instances/id_index.h"
#include "engine/instances/table.h"

namespace statehive {

class Shard;

// Valid until its row is removed.
struct RowRef {
  RowRef(Shard* of_shard, Table* of_table, RowHandle at)
      : shard(of_shard), table(of_table), handle(at) {}

  InstanceView view() const { return table->view(handle.row); }
  MutableRow row() const { return table->row(handle.row); }
  absl::string_view id() const { return table->id(handle.row); }
  // Tells the row from all others of its world.
  uint64_t key() const;

  Shard* shard;
  Table* table;
  RowHandle handle;
};

// The messages that have reached an instance and that it has not yet taken, oldest first.
struct Mailbox {
  std::list<Envelope> envelopes;
  int64_t bytes = 0;
  Account* account = nullptr;
  bool is_queued = false;  // In Account::mailboxes. If not, it waits for its instance to resume.
};

class Shard {
 public:
  explicit Shard(int number) : number_(number) {}

  int number() const { return number_; }
  size_t size() const { return index_.size(); }
  const IdIndex& index() const { return index_; }

  // Refuses a batch that was routed before the shard last moved to this node. Otherwise, if the
  // shard left and came back, a stream's batch could be applied after an earlier one was refused.
  bool Serves(int64_t routes_version) const { return served && since_version <= routes_version; }

  std::optional<RowRef> Find(uint64_t hash, absl::string_view id) {
    // Filled in place: copying an optional that was just written stalls the processor.
    std::optional<RowRef> found;
    index_.Find(hash, [&](RowHandle handle) {
      Table* table = tables_[handle.table].get();
      if (table->id(handle.row) == id) found.emplace(this, table, handle);
      return found.has_value();
    });
    return found;
  }
  // Prefetch what Find will read. Call them in this order, with other work in between.
  void PrefetchIndex(uint64_t hash) const { index_.Prefetch(hash); }
  void PrefetchRow(uint64_t hash) const {
    index_.Find(hash, [&](RowHandle handle) {
      tables_[handle.table]->Prefetch(handle.row);
      return true;
    });
  }

  RowRef At(RowHandle handle) { return {this, tables_[handle.table].get(), handle}; }
  bool Holds(RowHandle handle) const {
    return handle.table < tables_.size() && tables_[handle.table] != nullptr &&
           tables_[handle.table]->holds(handle.row);
  }
  // Some are null.
  const std::vector<std::unique_ptr<Table>>& tables() const { return tables_; }
  template <typename Visit>
  void ForEachRow(Visit visit) {
    for (uint32_t table = 0; table < tables_.size(); ++table) {
      for (uint32_t row = 0; tables_[table] != nullptr && row < tables_[table]->end(); ++row) {
        if (tables_[table]->holds(row)) visit(At({table, row}));
      }
    }
  }

  bool full() const;
  // Gives a clear row. The shard must not be full.
  RowRef Add(uint64_t hash, absl::string_view id, DefinitionStats& stats);
  void Remove(const RowRef& ref);
  // Frees the tables that have no rows, and what the others can spare.
  void ShrinkTables();

  void RaiseFloor(RowView deleted);
  void Reserve(size_t rows) { index_.Reserve(rows); }

  // The buckets that have lost a row since a checkpoint last took them.
  std::bitset<kBuckets> thinned;
  absl::flat_hash_map<std::string, Mailbox> mailboxes;  // By id. None is empty.
  // No revision or task id of an instance that was deleted here is above this.
  int64_t floor = 0;
  // False while it is being loaded, or another node has it. Then nothing reads or steps its rows.
  bool served = false;
  Micros served_since = 0;
  int64_t since_version = 0;  // The version of the routes when the shard moved to this node.

 private:
  int number_;
  IdIndex index_;
  std::vector<std::unique_ptr<Table>> tables_;
  absl::flat_hash_map<std::pair<uint32_t, int>, uint32_t>
      table_numbers_;  // By definition and id size.
};

inline uint64_t RowRef::key() const {
  return static_cast<uint64_t>(shard->number()) << RowHandle::kBits | handle.bits();
}

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_INSTANCES_SHARD_H_
