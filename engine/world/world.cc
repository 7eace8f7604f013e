#include "engine/world/world.h"

#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "engine/base/check.h"
#include "engine/snapshot/snapshot.h"

namespace statehive {

// What a standalone world owns, and a server's worlds get from the server.
struct World::Whole {
  explicit Whole(WorldOptions given) : options(std::move(given)) {}

  const WorldOptions options;
  Clock clock{options.tick_rate};
  Catalog catalog;
  MemoryLimit memory{options};
  std::atomic<int64_t> instance_count = 0;
  const WorldContext context{options, clock, catalog, memory, instance_count, options.shards};
  const std::vector<uint16_t> place_of_shard = std::vector<uint16_t>(options.shards, 0);
  std::optional<Lockstep> lockstep;
  Micros next_tidy = 0;
};

World::World(std::unique_ptr<Whole> whole, const WorldContext* shared, int first_shard,
             int end_shard, CommandRunner::Log log)
    : whole_(std::move(whole)),
      context_(whole_ != nullptr ? whole_->context : *shared),
      partition_(context_, first_shard, end_shard),
      inbox_(partition_, context_.catalog),
      runner_(partition_, inbox_, context_.catalog, std::move(log)),
      scheduler_(partition_, runner_, inbox_) {}

World::World(const WorldContext& context, int first_shard, int end_shard, CommandRunner::Log log)
    : World(nullptr, &context, first_shard, end_shard, std::move(log)) {}

World::World(const WorldOptions& options)
    : World(std::make_unique<Whole>(options), nullptr, 0, options.shards, {}) {
  const auto run = [this](Lockstep::Job job) {
    job(scheduler_, 0);
    return absl::OkStatus();
  };
  const auto take_sent = [this] {
    return context_.options.by_hand ? MessageBatch() : partition_.outbox().TakeOutgoing();
  };
  whole_->lockstep.emplace(whole_->clock, Lockstep::Worlds{whole_->place_of_shard, run, take_sent});
  for (Shard& shard : partition_.shards()) Serve(shard, /*since_version=*/0);
}

World::~World() = default;

Lockstep& World::lockstep() {
  Check(whole_ != nullptr, "one world of several is driven through its parts");
  return *whole_->lockstep;
}

absl::StatusOr<PutResult> World::Load(absl::string_view name, DefinitionSource source) {
  absl::StatusOr<LoadedDefinition> loaded = LoadForCatalog(name, source, context_.options.nodes);
  if (!loaded.ok()) return loaded.status();
  Catalog& catalog = context_.catalog;
  DefinitionPtr definition = catalog.FindUnchanged(loaded->name, source);
  if (definition == nullptr) {
    definition = std::make_shared<Definition>(
        catalog.DraftVersion(loaded->name, std::move(source), std::move(loaded->machine)));
    catalog.Publish(definition);
  }
  return PutResult{definition, std::move(loaded->warnings)};
}

void World::Apply(Batch& batch, BatchResults& results) {
  Lockstep& driver = lockstep();
  if (const absl::Status checked = batch.Check(); !checked.ok() || batch.commands.empty()) {
    return results.Refuse(batch.commands.size(), checked);
  }
  const auto run =
      std::make_shared<ShareRun>(results.Divide(batch, whole_->place_of_shard, 1).front());
  partition_.accounts().StartClock();
  while (!runner_.TakeSome(run)) {
  }
  Check(runner_.TakeFinished().size() == 1, "on the manual clock no command waits for a turn");
  driver.FinishBatch(batch).IgnoreError();  // Only a server's worlds can fail.
}

Result World::Apply(Command command) {
  Batch batch;
  batch.commands.push_back(std::move(command));
  BatchResults results;
  Apply(batch, results);
  return std::move(results[0]);
}

absl::Status World::Advance(Micros duration) {
  constexpr Micros kTidyPeriod = 60 * kSecond;
  if (context_.options.by_hand) {
    const absl::StatusOr<Micros> reached = lockstep().Skip(duration);
    if (reached.ok()) partition_.AdvanceNow(*reached);
    return reached.status();
  }
  const absl::StatusOr<Micros> reached = lockstep().Advance(duration, [] { return false; });
  if (!reached.ok()) return reached.status();
  PublishAll();
  const bool is_observed = context_.options.observer != nullptr;
  if (is_observed) partition_.records().Clear();  // Those of messages.
  // Tidying allocates, so an observed world does it only if there is something to free.
  if (*reached >= whole_->next_tidy && (!is_observed || partition_.has_removed_rows())) {
    whole_->next_tidy = *reached + kTidyPeriod;
    Tidy();
  }
  return absl::OkStatus();
}

absl::Status World::Import(absl::string_view snapshot) {
  bool is_first = true;
  const auto prepare = [&](const Arrival& arrival) {
    for (Shard& shard : partition_.shards())
      shard.Reserve(shard.size() + arrival.entries / partition_.shards().size());
    const bool is_unused = clock().Now() == 0 && context_.instance_count == 0;
    return is_unused ? Advance(arrival.export_time) : absl::OkStatus();
  };
  absl::Status first_error;
  int64_t left_out = 0;
  const absl::Status read =
      ReadArrivals(snapshot, catalog(), context_.options.nodes, [&](const Arrival& arrival) {
        absl::Status status = arrival.problem;
        if (status.ok() && std::exchange(is_first, false)) status = prepare(arrival);
        if (status.ok()) {
          status =
              partition_.Import(*arrival.definition, arrival.id, arrival.row, arrival.export_time);
        }
        if (!status.ok() && left_out++ == 0) first_error = std::move(status);
      });
  if (!read.ok() || left_out <= 1) return read.ok() ? first_error : read;
  return {first_error.code(),
          absl::StrCat(first_error.message(), " (", left_out, " instances were left out in all)")};
}

void World::DeliverMessages() { lockstep().DeliverMessages().IgnoreError(); }

void World::DrainChanges(absl::FunctionRef<void(const StoredChange&)> visit) {
  // Taken out first, since `visit` may step instances.
  const ByteWriter records = std::exchange(partition_.records(), {});
  DefinitionCache definitions(context_.catalog);
  StoredChange change;
  for (ByteReader in(records.view()); !in.empty();) {
    const Record record = ReadRecord(in);
    if (!record.is_change()) continue;
    Check(change.ReadState(record, definitions) && change.ReadStep(definitions),
          "a world can read its own records");
    visit(change);
  }
}

std::optional<InstanceSnapshot> World::Look(absl::string_view id) {
  const uint64_t hash = HashId(id);
  Shard& shard = partition_.ShardOf(hash);
  partition_.PublishAll(shard);
  const std::optional<RowRef> ref = shard.Find(hash, id);
  if (!ref.has_value()) return std::nullopt;
  return InstanceSnapshot{std::string(id), ref->table->definition(), OwnedRow(ref->row())};
}

void World::Serve(Shard& shard, int64_t since_version) {
  partition_.Serve(shard, since_version);
  scheduler_.Serve(shard);
  inbox_.Serve(shard);
}

void World::Discard(Shard& shard) {
  runner_.requests().Forget(shard.number());
  inbox_.Forget(shard);
  partition_.Drop(shard);
}

void World::PublishAll() {
  for (Shard& shard : partition_.shards()) partition_.PublishAll(shard);
}

void World::Tidy() {
  runner_.requests().Expire();
  runner_.batches().Expire();
  partition_.Tidy(context_.catalog);
}

}  // namespace statehive
