// Holds instances, and steps them on commands and as time passes. It has no threads and does no
// I/O: everything happens inside the calls that its owner makes.
//
//   World world;
//   world.Load("door", source).value();
//   world.Apply({.kind = Command::Kind::kCreate, .id = "door-1", .name = "door"});
//   world.Advance(5 * kSecond).IgnoreError();
//   world.DrainChanges([](const StoredChange& change) { Show(change.after()); });
//
// `statehive run` and `statehive test` use it like that, and the C library gives it an observer in
// place of DrainChanges. A server has one world on each worker
// thread, each with some of the shards, and drives their parts on the real clock.
//
// Not thread-safe.
#ifndef STATEHIVE_ENGINE_WORLD_WORLD_H_
#define STATEHIVE_ENGINE_WORLD_WORLD_H_

#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "engine/partition/partition.h"
#include "engine/world/command_runner.h"
#include "engine/world/inbox.h"
#include "engine/world/lockstep.h"
#include "engine/world/scheduler.h"

namespace statehive {

class World {
 public:
  // A whole world, with its own definitions, and a manual clock that starts at 0.
  explicit World(const WorldOptions& options = {});
  // One of several worlds. It holds the shards [first_shard, end_shard), and serves none yet.
  World(const WorldContext& context, int first_shard, int end_shard, CommandRunner::Log log);
  ~World();

  // Adds a new version, unless the newest has the same content. An empty `name` takes the file's.
  absl::StatusOr<PutResult> Load(absl::string_view name, DefinitionSource source);
  // Applies the commands, and delivers the messages that they lead to. Only for a whole world.
  void Apply(Batch& batch, BatchResults& results);
  Result Apply(Command command);
  // Runs the timers and ticks of that much time. Only for a whole world.
  absl::Status Advance(Micros duration);
  // Takes in each instance of a snapshot that it can, and gives the first error. A world with no
  // instances, whose clock has not moved, first takes the snapshot's time. Only for a whole world.
  absl::Status Import(absl::string_view snapshot);
  // For an owner that steps rows through partition(), with no batch. Only for a whole world.
  void DeliverMessages();
  // Visits the changes since the last call, oldest first. They pile up until it is called.
  void DrainChanges(absl::FunctionRef<void(const StoredChange&)> visit);
  // A copy of an instance, or nothing. It fires no timer.
  std::optional<InstanceSnapshot> Look(absl::string_view id);

  const Clock& clock() const { return context_.clock; }
  const Catalog& catalog() const { return context_.catalog; }

  // For an owner that schedules the work, and stores the records, itself.
  Partition& partition() { return partition_; }
  Inbox& inbox() { return inbox_; }
  CommandRunner& runner() { return runner_; }
  Scheduler& scheduler() { return scheduler_; }
  // Begins to serve a shard, once it is loaded.
  void Serve(Shard& shard, int64_t since_version);
  // Empties a shard, which may be half loaded, and records nothing.
  void Discard(Shard& shard);
  // Records what ticks have done to the variables of all instances.
  void PublishAll();
  // Forgets expired request ids, and frees what deleted instances and definitions left behind.
  void Tidy();

 private:
  struct Whole;

  World(std::unique_ptr<Whole> whole, const WorldContext* shared, int first_shard, int end_shard,
        CommandRunner::Log log);
  Lockstep& lockstep();

  std::unique_ptr<Whole> whole_;  // Null if this is one of a server's worlds.
  const WorldContext& context_;
  Partition partition_;
  Inbox inbox_;
  CommandRunner runner_;
  Scheduler scheduler_;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_WORLD_WORLD_H_
