#include "server/hive/definitions.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "server/hive/source_history.h"
#include "server/hive/stored_definitions.h"
#include "server/journal/store_header.h"

namespace statehive {
namespace {

// Strips the client's folders from the paths in `source`, unless one file names another by its
// absolute path. Diagnostics keep the paths as given.
absl::StatusOr<LoadedDefinition> LoadWithoutLocalFolders(absl::string_view name,
                                                         DefinitionSource& source,
                                                         const NodeRegistry& nodes) {
  absl::StatusOr<LoadedDefinition> as_given = LoadForCatalog(name, source, nodes);
  DefinitionSource shortened = WithoutLocalFolders(source);
  if (!as_given.ok() ||
      (shortened.files == source.files && shortened.with_files == source.with_files)) {
    return as_given;
  }
  absl::StatusOr<LoadedDefinition> loaded = LoadForCatalog(name, shortened, nodes);
  if (!loaded.ok()) return as_given;
  loaded->warnings = std::move(as_given->warnings);
  source = std::move(shortened);
  return loaded;
}

DefinitionPtr ForgottenFormOf(const Definition& definition) {
  return std::make_shared<const Definition>(
      Definition{definition.id, definition.name, definition.version});
}

DefinitionPtr RetiredFormOf(const Definition& definition) {
  return std::make_shared<const Definition>(
      Definition{.id = definition.id,
                 .name = definition.name,
                 .version = definition.version,
                 .stored_layout = definition.layout(),
                 .large_defaults = definition.large_defaults});
}

}  // namespace

absl::Status CheckManages(const AccessScope& scope, absl::string_view name) {
  if (!scope.definitions.empty()) return scope.CheckName(name);
  return absl::PermissionDeniedError(
      "a token with a scope manages only the definitions in its `definitions`, and this has none");
}

absl::StatusOr<int64_t> Definitions::SyncCatalog() {
  if (absl::Status ended = journal_.status(); !ended.ok()) return ended;
  return cluster_.SyncCatalog();
}

absl::Status Definitions::ChangeCatalog(absl::FunctionRef<absl::Status(CatalogChange&)> decide) {
  for (;;) {
    const absl::StatusOr<int64_t> version = SyncCatalog();
    if (!version.ok()) return version.status();
    CatalogChange change;
    if (absl::Status decided = decide(change); !decided.ok()) return decided;
    for (const DefinitionPtr& definition : change.definitions)
      change.blobs.push_back(DefinitionToBlob(*definition));
    for (const Rollout& rollout : change.rollouts) change.blobs.push_back(RolloutToBlob(rollout));
    absl::Status stored = cluster_.StoreDefinitions(*version, change);
    if (!absl::IsAborted(stored)) return stored;
  }
}

absl::StatusOr<std::string> Definitions::NoteFromFolder(absl::string_view name,
                                                        const DefinitionSource& source,
                                                        CatalogChange& change) {
  absl::StatusOr<SourceHistory> history = SourceHistory::Read(store_, name);
  if (!history.ok()) return history.status();
  const uint64_t content = HashContent(source);
  const uint64_t last = std::exchange(history->last_in_folder, content);
  const std::vector<DefinitionPtr> versions = catalog_.List(name);
  bool is_news = versions.empty() || content != last;
  if (context_.in_cluster || (last == 0 && !versions.empty())) {
    is_news = std::ranges::count(history->deleted, content) == 0 &&
              std::ranges::none_of(versions, [&](const DefinitionPtr& version) {
                return HashContent(version->source) == content;
              });
  }
  std::string objection;
  bool waits = false;
  if (FindCurrent(catalog_, name, source) == nullptr) {
    const absl::Status withdrawn = CheckNotWithdrawn(catalog_, name, source);
    const absl::Status rollout = CheckNoRollout(catalog_, name);
    if (!withdrawn.ok()) {
      objection = std::string(withdrawn.message());
    } else if (!is_news) {
      objection = absl::StrCat("it is an earlier content of ", Quote(name),
                               "; to go back to it, use `statehive put`");
    } else if (!rollout.ok()) {
      objection = std::string(rollout.message());
      waits = true;
    }
  }
  if (content != last && !waits) change.blobs.push_back(history->ToBlob(name));
  return objection;
}

absl::StatusOr<Definitions::Stored> Definitions::Put(absl::string_view name,
                                                     DefinitionSource source, bool validate_only,
                                                     From from,
                                                     std::optional<uint32_t> canary_share,
                                                     const ScopePtr& author_scope) {
  const NodeRegistry& nodes = context_.options.nodes;
  absl::StatusOr<LoadedDefinition> loaded = validate_only || from == From::kThisProcess
                                                ? LoadForCatalog(name, source, nodes)
                                                : LoadWithoutLocalFolders(name, source, nodes);
  if (!loaded.ok()) return loaded.status();
  name = loaded->name;
  if (author_scope != nullptr) {
    if (absl::Status own = CheckManages(*author_scope, name); !own.ok()) return own;
  }

  const std::lock_guard lock(writer_);
  const std::shared_ptr<const Machine> machine = std::move(loaded->machine);
  Stored put{{nullptr, std::move(loaded->warnings)}};
  const auto decide = [&](CatalogChange& change) {
    absl::StatusOr<std::string> objection = std::string();
    if (from == From::kFolder) objection = NoteFromFolder(name, source, change);
    if (!objection.ok()) return objection.status();
    put.passed_over = *std::move(objection);
    put.definition = put.passed_over.empty() ? FindCurrent(catalog_, name, source)
                                             : catalog_.Find(name, 0).value_or(nullptr);
    if (!put.passed_over.empty()) return absl::OkStatus();
    if (put.definition == nullptr) {
      // The folder's files are checked as this process's own, and may be passed over later.
      if (!validate_only || from == From::kClient) {
        absl::Status allowed = CheckNewVersion(catalog_, name, source, canary_share.has_value());
        if (!allowed.ok()) return allowed;
      }
      if (from == From::kClient && !validate_only && !context_.memory.has_slack()) {
        return context_.memory.Refusal("it takes no new definitions");
      }
      Definition draft = catalog_.DraftVersion(name, source, machine);
      if (validate_only) draft.version = 0;
      draft.author_scope = author_scope;
      put.definition = std::make_shared<const Definition>(std::move(draft));
      change.definitions = {put.definition};
    }
    if (canary_share.has_value() && put.definition != catalog_.Find(name, 0).value_or(nullptr))
      change.rollouts = {
          WithCanary(catalog_.RolloutOf(name), put.definition->version, *canary_share)};
    return absl::OkStatus();
  };
  CatalogChange unstored;
  absl::Status stored = validate_only ? decide(unstored) : ChangeCatalog(decide);
  if (validate_only) stored.Update(journal_.CheckServing());
  if (!stored.ok()) return stored;
  return put;
}

absl::StatusOr<DefinitionPtr> Definitions::FinishRollout(absl::string_view name, Verdict verdict,
                                                         int canary) {
  const std::lock_guard lock(writer_);
  absl::Status stored = ChangeCatalog([&](CatalogChange& change) {
    const absl::StatusOr<Rollout> finished = AfterVerdict(catalog_, name, verdict, canary);
    if (finished.ok()) change.rollouts = {*finished};
    return finished.status();
  });
  if (!stored.ok()) return stored;
  return catalog_.Find(name, 0);
}

absl::StatusOr<uint64_t> Definitions::CountUsers(const Filter& filter) {
  const absl::StatusOr<std::vector<ScanResult>> counts =
      scanner_.Scan(AllShards(context_.shard_count), {ScanRequest::Kind::kCount, &filter});
  if (!counts.ok()) return counts.status();
  uint64_t users = 0;
  for (const ScanResult& count : *counts) users += ByteReader(count.bytes).Varint();
  return users;
}

absl::Status Definitions::CheckUnused(absl::string_view name, int version, const ScopePtr& scope) {
  Filter filter{.definition = std::string(name), .version = version};
  absl::StatusOr<uint64_t> users = CountUsers(filter);
  if (!users.ok() || *users == 0) return users.status();
  filter.scope = scope;
  if (scope != nullptr) users = CountUsers(filter);
  if (!users.ok()) return users.status();
  if (*users == 0)
    return absl::FailedPreconditionError(Quote(name) + " is in use outside this token's scope");
  return absl::FailedPreconditionError(absl::StrCat(Quote(name), " has ", *users,
                                                    *users == 1 ? " instance" : " instances",
                                                    "; delete or migrate them first"));
}

// A layout is needed until no record, checkpoint or remembered result can refer to it.
void Definitions::AddForgettable(std::vector<DefinitionPtr>& changes) {
  if (!journal_.CatchUp().ok()) return;
  absl::flat_hash_map<uint32_t, Retirement> still_retired;
  for (const DefinitionPtr& retired : catalog_.ListRetired()) {
    const Retirement since =
        retirements_.try_emplace(retired->id, Retirement{journal_.durable(), context_.clock.Now()})
            .first->second;
    still_retired[retired->id] = since;
    if (journal_.retention().kept() > since.position &&
        context_.clock.Now() - since.time > context_.options.dedup_window &&
        (keeper_ == nullptr || !keeper_->NeedsDefinition(retired->id))) {
      changes.push_back(ForgottenFormOf(*retired));
    }
  }
  retirements_ = std::move(still_retired);
}

absl::Status Definitions::Delete(absl::string_view name, int version, const ScopePtr& scope) {
  const std::lock_guard lock(writer_);
  if (const absl::StatusOr<int64_t> synced = SyncCatalog(); !synced.ok()) return synced.status();
  const absl::StatusOr<DefinitionPtr> found = catalog_.Find(name, version);
  if (!found.ok()) return found.status();
  const std::vector<DefinitionPtr> versions =
      version == 0 ? catalog_.List(name) : std::vector{*found};
  if (absl::Status spare = CheckSpare(catalog_, name, version); !spare.ok()) return spare;
  if (absl::Status unused = CheckUnused(name, version, scope); !unused.ok()) return unused;

  // An instance may be created while we count, so count again once none can be.
  std::vector<int> ids;
  std::vector<DefinitionPtr> retired;
  for (const DefinitionPtr& live : versions) {
    ids.push_back(static_cast<int>(live->id));
    retired.push_back(RetiredFormOf(*live));
  }
  absl::Status status = cluster_.SetClosedDefinitions(ids);
  if (status.ok()) status = CheckUnused(name, version, scope);
  if (status.ok()) {
    status = ChangeCatalog([&](CatalogChange& change) {
      // Another node may have begun a rollout meanwhile.
      if (absl::Status spare = CheckSpare(catalog_, name, version); !spare.ok()) return spare;
      absl::StatusOr<SourceHistory> history = SourceHistory::Read(store_, name);
      if (!history.ok()) return history.status();
      for (const DefinitionPtr& live : versions) {
        const uint64_t content = HashContent(live->source);
        if (std::ranges::count(history->deleted, content) == 0) history->deleted.push_back(content);
      }
      change = {retired, {history->ToBlob(name)}};
      AddForgettable(change.definitions);
      return absl::OkStatus();
    });
  }
  cluster_.SetClosedDefinitions({}).IgnoreError();
  return status;
}

absl::StatusOr<std::pair<std::vector<Blob>, Position>> Definitions::Copy() {
  const std::lock_guard lock(writer_);
  for (;;) {
    const absl::StatusOr<int64_t> before = SyncCatalog();
    if (!before.ok()) return before.status();
    absl::StatusOr<std::vector<Blob>> blobs = ReadAllBlobs(store_, kDefinitionPrefix);
    if (!blobs.ok()) return blobs.status();
    const absl::StatusOr<std::vector<Blob>> histories =
        ReadAllBlobs(store_, SourceHistory::kKeyPrefix);
    if (!histories.ok()) return histories.status();
    blobs->insert(blobs->end(), histories->begin(), histories->end());
    if (absl::Status caught_up = journal_.CatchUp(); !caught_up.ok()) return caught_up;
    const Position end = journal_.durable();
    if (SyncCatalog() == before) return std::pair(*std::move(blobs), end);
  }
}

}  // namespace statehive
