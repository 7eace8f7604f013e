// Every definition that a world, or a store, has ever held, by id and by name.
//
// Not thread-safe, unless a subclass gives it a lock.
#ifndef STATEHIVE_ENGINE_RECORDS_CATALOG_H_
#define STATEHIVE_ENGINE_RECORDS_CATALOG_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/container/btree_set.h"
#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "engine/records/definition.h"
#include "engine/records/rollout.h"

namespace statehive {

// The result of loading a definition into a catalog.
struct PutResult {
  DefinitionPtr definition;
  std::vector<Diagnostic> warnings;
};

// Compiles a definition and checks its size and name. An empty `name` takes the one in its file.
absl::StatusOr<LoadedDefinition> LoadForCatalog(absl::string_view name,
                                                const DefinitionSource& source,
                                                const NodeRegistry& nodes);

// Paths are not compared, so that a file which was moved makes no new version.
bool HaveSameContent(const DefinitionSource& a, const DefinitionSource& b);

class Catalog {
 public:
  virtual ~Catalog() = default;

  // The stable version of `name` if its files have the same content as `source`, or else null.
  DefinitionPtr FindUnchanged(absl::string_view name, const DefinitionSource& source) const;
  // The next version of `name`, with the next id. It is not published yet.
  Definition DraftVersion(absl::string_view name, DefinitionSource source,
                          std::shared_ptr<const Machine> machine) const;
  // Adds a definition, or retires or forgets the one with its id.
  void Publish(const DefinitionPtr& definition);
  // All at once, so that no reader takes a new canary for the stable version.
  void Publish(absl::Span<const DefinitionPtr> definitions, absl::Span<const Rollout> rollouts);
  // Marks the definitions that are about to be deleted, replacing the previous list.
  void SetClosed(std::vector<int> ids);

  // Version 0 is the stable one: the newest that is neither a canary nor withdrawn. NOT_FOUND says
  // what there is instead.
  absl::StatusOr<DefinitionPtr> Find(absl::string_view name, int version) const;
  // Like Find, but version 0 comes with its canary, if it has one.
  absl::StatusOr<VersionSplit> FindSplit(absl::string_view name, int version) const;
  // Like FindSplit, but refuses a version that is about to be deleted. Use it to create or migrate.
  absl::StatusOr<VersionSplit> FindOpen(absl::string_view name, int version) const;
  // Leaves out the versions that have been deleted.
  Rollout RolloutOf(absl::string_view name) const;
  DefinitionPtr FindById(uint32_t id) const;  // Retired ones too; null when there is none.
  std::vector<DefinitionPtr> ListRetired() const;
  // Those that are not retired, by name and then version; all of them for an empty `name`.
  std::vector<DefinitionPtr> List(absl::string_view name = {}) const;
  // Counts retired versions too, so that no number is given twice. 0 for a name never seen.
  int LastVersion(absl::string_view name) const;
  uint32_t NextId() const;

  // Changes whenever the catalog does, so that callers can tell when a cached look-up is stale.
  uint64_t generation() const { return generation_.load(std::memory_order_acquire); }

 protected:
  virtual void Lock() const {}
  virtual void Unlock() const {}

 private:
  class Guard;
  struct Versions {
    absl::btree_map<int, DefinitionPtr> live;
    int last = 0;
    Rollout rollout;
  };

  void PublishLocked(DefinitionPtr definition);

  std::vector<DefinitionPtr> by_id_;  // Null where forgotten.
  absl::btree_set<uint32_t> retired_;
  std::vector<int> closed_;
  absl::btree_map<std::string, Versions> by_name_;
  std::atomic<uint64_t> generation_ = 0;
};

// Remembers the last Catalog::FindOpen, since a bulk creation asks the same thing many times over.
class OpenDefinitionCache {
 public:
  explicit OpenDefinitionCache(const Catalog& catalog) : catalog_(catalog) {}

  // The result lasts until the next call.
  const absl::StatusOr<VersionSplit>& Find(absl::string_view name, int version) {
    const uint64_t generation = catalog_.generation();
    if (!Holds(name) || generation_ != generation || version_ != version) {
      found_ = catalog_.FindOpen(name, version);
      version_ = version;
      generation_ = generation;
    }
    return found_;
  }
  bool Holds(absl::string_view name) const { return found_.ok() && found_->stable->name == name; }

 private:
  const Catalog& catalog_;
  absl::StatusOr<VersionSplit> found_;
  int version_ = 0;
  uint64_t generation_ = 0;
};

// Finds definitions by id for one thread, mostly without taking the catalog's lock.
class DefinitionCache {
 public:
  // `catch_up` is for a cluster, where a record may name a definition before this node has heard of
  // it. It is called to bring the catalog up to date.
  explicit DefinitionCache(const Catalog& catalog, std::function<void()> catch_up = nullptr)
      : catalog_(catalog), catch_up_(std::move(catch_up)) {}

  // Null when there is none. The definition lives as long as the cache.
  const DefinitionPtr& Find(uint64_t id) {
    return id == last_id_ && last_ != nullptr ? last_ : Fetch(id);
  }

 private:
  const DefinitionPtr& Fetch(uint64_t id);

  const Catalog& catalog_;
  std::function<void()> catch_up_;
  absl::flat_hash_map<uint64_t, DefinitionPtr> earlier_;
  uint64_t last_id_ = 0;
  DefinitionPtr last_;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_RECORDS_CATALOG_H_
