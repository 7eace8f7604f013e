// The running state of one store: its definitions, workers and journal, from a recovery until it
// is stopped or a write fails. After that it answers UNAVAILABLE, and Supervisor makes another.
//
// Thread-safe.
#ifndef STATEHIVE_SERVER_HIVE_HIVE_H_
#define STATEHIVE_SERVER_HIVE_HIVE_H_

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "engine/instances/memory_limit.h"
#include "server/dispatch/dispatcher.h"
#include "server/dispatch/manual_driver.h"
#include "server/dispatch/recovery.h"
#include "server/hive/cluster.h"
#include "server/hive/timekeeper.h"
#include "server/journal/feed.h"
#include "server/journal/store_header.h"

namespace statehive {

class Hive {
 public:
  struct Put {
    DefinitionPtr definition;  // Null only if it was passed over, and no version is left.
    std::vector<Diagnostic> warnings;
    bool passed_over = false;  // It came from the folder, which had nothing new to say.
  };
  // Where a definition's files come from. Only those of this process keep their absolute paths.
  enum class PutFrom : uint8_t { kThisProcess, kClient, kFolder };

  // `store` and `options` outlive the hive. `on_failure` is called on the journal's thread.
  static absl::StatusOr<std::shared_ptr<Hive>> Open(
      Store& store, const HiveOptions& options,
      std::function<void(const absl::Status&)> on_failure);
  Hive(Store& store, const HiveOptions& options, const StoreHeader& header,
       std::function<void(const absl::Status&)> on_failure);
  ~Hive() { Stop(); }

  // Answers all that is waiting, and ends the threads. Call it from one thread at a time.
  void Stop();

  void Submit(Batch& batch) {
    driver_.has_value() ? driver_->Submit(batch) : dispatcher_.Submit(batch);
  }
  // Submits the batch and waits for it.
  void Apply(Batch& batch);
  // FAILED_PRECONDITION on the real clock.
  absl::StatusOr<Micros> AdvanceClock(Micros duration, absl::FunctionRef<bool()> is_cancelled);

  // Lets timers that are held after a long gap go on. FAILED_PRECONDITION when none are.
  absl::Status AcceptWallClock();
  // Call it a few times a second, from one thread: it follows the wall clock and the memory in use.
  void Review();
  // UNAVAILABLE while a worker is stuck.
  absl::Status CheckWorkers();
  // Frees the instances, after Stop. Calls under way may keep the hive itself for long.
  void Clear();

  // Stores a new version unless the newest has the same content. An empty `name` takes the file's.
  // From the folder, it stores only content that has changed since the folder was last read; in a
  // cluster, whose nodes' folders may differ, only content that the definition has never had.
  absl::StatusOr<Put> PutDefinition(absl::string_view name, DefinitionSource source,
                                    bool validate_only, PutFrom from = PutFrom::kThisProcess);
  // Version 0 is every version. FAILED_PRECONDITION while an instance uses one.
  absl::Status DeleteDefinition(absl::string_view name, int version);
  // Every stored definition, and an end of the journal, as they were at one moment.
  absl::StatusOr<std::pair<std::vector<Blob>, Position>> CopyDefinitions();

  // For the cluster. Shards that were taken at that version of the routes are loaded and served.
  // After DATA_LOSS or RESOURCE_EXHAUSTED none is, and the hive goes on with those that it had.
  absl::Status TakeShards(absl::Span<const int> shards, int64_t since_version);
  // Returns once another node could load them quickly.
  absl::Status GiveUpShards(absl::Span<const int> shards);

  const StoreHeader& header() const { return header_; }
  const Clock& clock() const { return clock_; }
  const Catalog& catalog() const { return catalog_; }
  Catalog& mutable_catalog() { return catalog_; }
  const HiveOptions& options() const { return options_; }
  Cluster* cluster() const { return cluster_.get(); }  // Null for a single server.
  const MemoryLimit& memory() const { return memory_; }
  const Timekeeper& timekeeper() const { return timekeeper_; }
  Feed& feed() { return feed_; }
  Journal& journal() { return journal_; }
  Dispatcher& dispatcher() { return dispatcher_; }

 private:
  // From when on nothing new can refer to a retired definition.
  struct Retirement {
    Position position = 0;
    Micros time = 0;
  };

  struct CatalogChange {
    std::vector<DefinitionPtr> definitions;
    std::vector<Blob> other_blobs;
  };

  absl::Status StartAlone();
  absl::Status StartInCluster();
  void StartThreads();

  // These are in hive_definitions.cc, and need catalog_writer_.
  // Stores what `decide` gives. It is asked again if another node got in between.
  absl::Status ChangeCatalog(absl::FunctionRef<absl::Status(CatalogChange&)> decide);
  // Gives whether the folder's `source` is to be put, and adds to `change` that it was seen.
  absl::StatusOr<bool> NoteFromFolder(absl::string_view name, const DefinitionSource& source,
                                      CatalogChange& change);
  absl::StatusOr<int64_t> SyncCatalog();
  absl::Status SetClosed(const std::vector<int>& ids);
  absl::Status CheckUnused(absl::string_view name, int version);
  void AddForgettable(std::vector<DefinitionPtr>& changes);

  Store& store_;
  const HiveOptions& options_;
  const StoreHeader header_;
  Clock clock_;
  Catalog catalog_;
  std::mutex catalog_writer_;
  absl::flat_hash_map<uint32_t, Retirement> retirements_;
  Journal journal_;
  Timekeeper timekeeper_;
  MemoryLimit memory_;
  Feed feed_;
  Dispatcher dispatcher_;
  std::optional<ManualDriver> driver_;
  std::unique_ptr<Cluster> cluster_;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_HIVE_HIVE_H_
