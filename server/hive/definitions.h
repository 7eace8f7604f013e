// Stores, rolls out and deletes a server's definitions.
//
// Thread-safe.
#ifndef STATEHIVE_SERVER_HIVE_DEFINITIONS_H_
#define STATEHIVE_SERVER_HIVE_DEFINITIONS_H_

#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "engine/records/catalog.h"
#include "server/dispatch/scanner.h"
#include "server/hive/cluster.h"
#include "server/hive/keeper.h"
#include "server/hive/rollout_rules.h"

namespace statehive {

// A catalog that threads can share.
class SharedCatalog final : public Catalog {
  void Lock() const override { mutex_.lock(); }
  void Unlock() const override { mutex_.unlock(); }

  mutable std::mutex mutex_;  // Guards the Catalog's members.
};

// PERMISSION_DENIED unless an admin with this scope may put, roll out and delete the definition.
absl::Status CheckManages(const AccessScope& scope, absl::string_view name);

class Definitions {
 public:
  // Where a definition's files come from. Only those of this process keep their absolute paths.
  enum class From : uint8_t { kThisProcess, kClient, kFolder };
  // `definition` is null only if the file was passed over, and no version is left.
  struct Stored : PutResult {
    // Why a file of the --definitions folder was not put, if it was not.
    std::string passed_over;
  };

  Definitions(const WorkerContext& context, Store& store, Scanner& scanner, Cluster& cluster)
      : context_(context), store_(store), scanner_(scanner), cluster_(cluster) {}

  // Stores a new version unless the stable one or the canary has the same content. An empty `name`
  // takes the file's. With `canary_share`, the version is a canary for that share of the ids.
  // From the folder, it stores only content that has changed since the folder was last read; in a
  // cluster, whose nodes' folders may differ, only content that the definition has never had.
  absl::StatusOr<Stored> Put(absl::string_view name, DefinitionSource source, bool validate_only,
                             From from = From::kThisProcess,
                             std::optional<uint32_t> canary_share = std::nullopt,
                             const ScopePtr& author_scope = nullptr);
  // Returns the version that is then stable. A `canary` other than 0 is the version that is meant,
  // and the call then also succeeds if that has had this verdict already.
  absl::StatusOr<DefinitionPtr> FinishRollout(absl::string_view name, Verdict verdict, int canary);
  // Version 0 is every version. FAILED_PRECONDITION while an instance or a rollout needs one.
  // The error counts only the instances within `scope`.
  absl::Status Delete(absl::string_view name, int version, const ScopePtr& scope = nullptr);
  // Every stored definition, and the end of the journal, as they were at one moment.
  absl::StatusOr<std::pair<std::vector<Blob>, Position>> Copy();

  void set_keeper(Keeper* keeper) { keeper_ = keeper; }

 private:
  // The point after which nothing new can refer to a retired definition.
  struct Retirement {
    Position position = 0;
    Micros time = 0;
  };

  // All of these need `writer_`.
  // Stores the change that `decide` makes. Calls it again if another node changed the cluster
  // first.
  absl::Status ChangeCatalog(absl::FunctionRef<absl::Status(CatalogChange&)> decide);
  // Returns why the folder's `source` should not be stored, or "". Notes in `change` that it was
  // seen, unless it waits for a rollout to end.
  absl::StatusOr<std::string> NoteFromFolder(absl::string_view name, const DefinitionSource& source,
                                             CatalogChange& change);
  absl::StatusOr<int64_t> SyncCatalog();
  absl::StatusOr<uint64_t> CountUsers(const Filter& filter);
  absl::Status CheckUnused(absl::string_view name, int version, const ScopePtr& scope);
  void AddForgettable(std::vector<DefinitionPtr>& changes);

  const WorkerContext& context_;
  const Catalog& catalog_ = context_.catalog;
  Journal& journal_ = context_.journal;
  Store& store_;
  Scanner& scanner_;
  Cluster& cluster_;
  Keeper* keeper_ = nullptr;
  std::mutex writer_;  // Held for the whole of a change. It guards `retirements_`.
  absl::flat_hash_map<uint32_t, Retirement> retirements_;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_HIVE_DEFINITIONS_H_
