// Every definition that the store has ever held, by id and by name. Thread-safe.
#ifndef STATEHIVE_ENGINE_RECORDS_CATALOG_H_
#define STATEHIVE_ENGINE_RECORDS_CATALOG_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/container/btree_set.h"
#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "engine/records/definition.h"
#include "server/store/store.h"

namespace statehive {

class Catalog {
 public:
  static constexpr absl::string_view kKeyPrefix = "definition/";

  // Compiles the stored definitions that are new to it, which come in order of key. Gives the blobs
  // to write back, for those that this compiler lays out differently from the one that stored
  // them; unless `may_lay_out_anew`, such a one is an error.
  absl::StatusOr<std::vector<Blob>> Load(absl::Span<const Blob> blobs, const NodeRegistry& nodes,
                                         bool may_lay_out_anew);
  // Adds a definition, or retires or forgets the one with its id.
  void Publish(DefinitionPtr definition);
  // These, and no others, are about to be deleted.
  void SetClosed(std::vector<int> ids);
  // For a cluster, where a record may tell of a definition before the catalog has heard of it.
  // Call it before the catalog is shared.
  void OnUnknownId(std::function<void()> load) { load_more_ = std::move(load); }
  static Blob ToBlob(const Definition& definition);

  // Version 0 is the newest. NOT_FOUND says what there is instead.
  absl::StatusOr<DefinitionPtr> Find(absl::string_view name, int version) const;
  // For an instance to run on, so not one that is closed.
  absl::StatusOr<DefinitionPtr> FindOpen(absl::string_view name, int version) const;
  DefinitionPtr FindById(uint32_t id) const;  // Retired ones too; null when there is none.
  std::vector<DefinitionPtr> ListRetired() const;
  // Those that are not retired, by name and then version; all of them for an empty `name`.
  std::vector<DefinitionPtr> List(absl::string_view name = {}) const;
  // Counts retired versions too, so that no number is given twice. 0 for a name never seen.
  int LastVersion(absl::string_view name) const;
  uint32_t NextId() const;

  // Changes whenever the catalog does, for callers that keep what they found.
  uint64_t generation() const { return generation_.load(std::memory_order_acquire); }

 private:
  struct Versions {
    absl::btree_map<int, DefinitionPtr> live;
    int last = 0;
  };

  mutable std::mutex mutex_;
  std::function<void()> load_more_;
  std::vector<DefinitionPtr> by_id_;  // Null where forgotten.
  absl::btree_set<uint32_t> retired_;
  std::vector<int> closed_;
  absl::btree_map<std::string, Versions> by_name_;
  std::atomic<uint64_t> generation_ = 0;
};

// Finds definitions by id for one thread, mostly without taking the catalog's lock.
class DefinitionCache {
 public:
  explicit DefinitionCache(const Catalog& catalog) : catalog_(catalog) {}
  // Null when there is none. The definition lives as long as the cache.
  const DefinitionPtr& Find(uint64_t id) {
    return id == last_id_ && last_ != nullptr ? last_ : Fetch(id);
  }

 private:
  const DefinitionPtr& Fetch(uint64_t id);

  const Catalog& catalog_;
  absl::flat_hash_map<uint64_t, DefinitionPtr> earlier_;
  uint64_t last_id_ = 0;
  DefinitionPtr last_;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_RECORDS_CATALOG_H_
