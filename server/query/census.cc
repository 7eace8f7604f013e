#include "server/query/census.h"

#include <algorithm>
#include <mutex>

namespace statehive {
namespace {

// Up to this many states, empty ones are reported too, so that their graphs drop to zero.
constexpr size_t kMaxStatesShownEmpty = 200;

// Counts for one definition version on one worker thread, by state and tag number.
struct Tally {
  DefinitionPtr definition;
  std::array<int64_t, kRunStatusCount> by_status{};
  std::vector<CensusCounts::Leaf> by_state;
  std::vector<int64_t> by_tag;
  bool has_rows_outside = false;  // Of the scope.
};

void TallyTable(const Table& table, Micros now, const AccessScope* scope, Tally& tally) {
  const Layout& layout = table.machine().layout();
  tally.definition = table.definition();
  tally.by_state.resize(layout.states.size());
  tally.by_tag.resize(layout.tags.size());
  for (uint32_t number = 0; number < table.end(); ++number) {
    if (scope != nullptr && table.holds(number) && !scope->HasId(table.id(number))) {
      tally.has_rows_outside = true;
      continue;
    }
    const RowView row = table.row(number);
    ++tally.by_status[static_cast<int>(row.status())];
    row.ForEachActiveLeaf([&](int state) {
      CensusCounts::Leaf& leaf = tally.by_state[state];
      ++leaf.instances;
      if (row.status() != RunStatus::kRunning) return;
      leaf.longest_stay = std::max(leaf.longest_stay, now - row.entered_time(state));
    });
    for (int tag = 0; tag < layout.tags.size(); ++tag) tally.by_tag[tag] += row.HasTag(tag) ? 1 : 0;
  }
}

void AddTally(const Tally& tally, CensusCounts& total) {
  const Layout& layout = tally.definition->layout();
  for (int status = 0; status < kRunStatusCount; ++status)
    total.by_status[status] += tally.by_status[status];
  for (int tag = 0; tag < layout.tags.size(); ++tag)
    total.by_tag[layout.tags[tag]] += tally.by_tag[tag];
  for (int state = 1; state < layout.paths.size(); ++state) {
    if (tally.by_state[state].instances == 0) continue;
    CensusCounts::Leaf& leaf = total.leaves[layout.paths[state]];
    leaf.instances += tally.by_state[state].instances;
    leaf.longest_stay = std::max(leaf.longest_stay, tally.by_state[state].longest_stay);
  }
}

void AddEmptySeries(const Definition& definition, CensusCounts& total) {
  const Layout& layout = definition.layout();
  for (const std::string& tag : layout.tags.names()) total.by_tag.try_emplace(tag);
  if (layout.states.size() > kMaxStatesShownEmpty) return;
  for (int state = 1; state < layout.paths.size(); ++state) {
    if (layout.states[state].end == state + 1) total.leaves.try_emplace(layout.paths[state]);
  }
}

}  // namespace

absl::StatusOr<Census> TakeCensus(Hive& hive, const std::vector<std::string>& tracked_ids,
                                  absl::string_view only_definition, const AccessScope* scope) {
  WorkerPool& workers = hive.workers();
  Census census;
  std::mutex mutex;  // Guards what the jobs below gather, except the per-thread `tallies`.
  std::atomic<int> shards_served = 0;
  std::vector<absl::flat_hash_map<uint32_t, Tally>> tallies(workers.size());
  absl::Status status = workers.OnEveryShard([&](WorkerThread& worker, Shard& shard) {
    if (!shard.served) return;
    ++shards_served;
    for (const std::unique_ptr<Table>& table : shard.tables()) {
      if (table == nullptr) continue;
      if (!only_definition.empty() && table->definition()->name != only_definition) continue;
      if (scope != nullptr && !scope->HasDefinition(table->definition()->name)) continue;
      TallyTable(*table, worker.partition().now(), scope,
                 tallies[workers.WorkerOfShard(shard.number())][table->definition()->id]);
    }
    for (const std::string& id : tracked_ids) {
      if (const std::optional<RowRef> ref = shard.Find(HashId(id), id)) {
        const std::lock_guard lock(mutex);
        census.tracked.push_back({id, ref->table->definition(), OwnedRow(ref->row())});
      }
    }
  });
  std::vector<DefinitionStats> stats;
  absl::btree_map<std::string, NamedStats> of_deleted_versions;
  absl::btree_map<std::string, Census::OfDefinition> usage;
  status.Update(workers.OnEveryWorker([&](WorkerThread& worker, int) {
    const std::lock_guard lock(mutex);
    for (const auto& [id, of_version] : worker.partition().stats().by_id())
      stats.push_back(*of_version);
    for (const auto& [name, counts] : worker.partition().stats().of_deleted()) {
      of_deleted_versions[name].Add(counts);
    }
    for (const auto& [name, account] : worker.partition().accounts().all()) {
      Census::OfDefinition& total = usage[name];
      total.busy_time += account->busy_time;
      total.instance_bytes += account->instances.bytes;
      total.held_messages += account->held_messages;
    }
    const ScheduleStats& schedule = worker.partition().schedule_stats();
    census.schedule.tick_duration.Merge(schedule.tick_duration);
    census.schedule.timer_lateness.Merge(schedule.timer_lateness);
    census.schedule.tick_overruns += schedule.tick_overruns;
    census.schedule.undelivered_sends_of_the_deleted += schedule.undelivered_sends_of_the_deleted;
  }));
  if (!status.ok()) return status;

  const std::shared_ptr<Fences> fences = scope == nullptr ? nullptr : hive.options().fences();
  for (const DefinitionPtr& definition : hive.catalog().List(only_definition)) {
    if (scope != nullptr && !scope->HasDefinition(definition->name)) continue;
    // Each definition's entry starts from its accounts' usage.
    Census::OfDefinition& total =
        census.definitions.try_emplace(definition->name, usage[definition->name]).first->second;
    total.is_shared = fences != nullptr && fences->IsShared(definition->name, *scope);
    AddEmptySeries(*definition, total);
    AddEmptySeries(*definition, total.versions[definition->version]);
  }
  // A deleted definition or version has no entry, so its own counts are dropped.
  const auto add = [&](const std::string& name, int version, auto add_to) {
    const auto total = census.definitions.find(name);
    if (total == census.definitions.end()) return;
    add_to(total->second);
    const auto own = total->second.versions.find(version);
    if (own != total->second.versions.end()) add_to(own->second);
  };
  for (const auto& of_worker : tallies) {
    for (const auto& entry : of_worker) {
      const Definition& counted = *entry.second.definition;
      add(counted.name, counted.version,
          [&](CensusCounts& total) { AddTally(entry.second, total); });
      const auto total = census.definitions.find(counted.name);
      if (total != census.definitions.end() && entry.second.has_rows_outside)
        total->second.is_shared = true;
    }
  }
  for (const DefinitionStats& of_version : stats) {
    const Definition& counted = *of_version.definition;
    add(counted.name, counted.version, [&](CensusCounts& total) { total.Add(of_version); });
  }
  for (const auto& entry : of_deleted_versions) {
    add(entry.first, 0, [&](CensusCounts& total) { total.Add(entry.second); });
  }
  census.shard_count = workers.shard_count();
  census.shards_served = shards_served;
  census.forwarded_commands = hive.forwarded_commands();
  census.commit_duration = hive.journal().commit_durations();
  return census;
}

}  // namespace statehive
