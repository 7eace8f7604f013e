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
    absl::Status stored = cluster_.StoreDefinitions(*version, change);
    if (!absl::IsAborted(stored)) return stored;
  }
}

absl::StatusOr<bool> Definitions::NoteFromFolder(absl::string_view name,
                                                 const DefinitionSource& source,
                                                 CatalogChange& change) {
  absl::StatusOr<SourceHistory> history = SourceHistory::Read(store_, name);
  if (!history.ok()) return history.status();
  const uint64_t content = HashContent(source);
  const uint64_t last = std::exchange(history->last_in_folder, content);
  if (content != last) change.blobs.push_back(history->ToBlob(name));
  const std::vector<DefinitionPtr> versions = catalog_.List(name);
  if (!context_.in_cluster && versions.empty()) return true;
  if (!context_.in_cluster && last != 0) return content != last;
  return std::ranges::count(history->deleted, content) == 0 &&
         std::ranges::none_of(versions, [&](const DefinitionPtr& version) {
           return HashContent(version->source) == content;
         });
}

absl::StatusOr<Definitions::Stored> Definitions::Put(absl::string_view name,
                                                     DefinitionSource source, bool validate_only,
                                                     From from) {
  const NodeRegistry& nodes = context_.options.nodes;
  absl::StatusOr<LoadedDefinition> loaded = validate_only || from == From::kThisProcess
                                                ? LoadForCatalog(name, source, nodes)
                                                : LoadWithoutLocalFolders(name, source, nodes);
  if (!loaded.ok()) return loaded.status();
  name = loaded->name;

  const std::lock_guard lock(writer_);
  const std::shared_ptr<const Machine> machine = std::move(loaded->machine);
  Stored put{{nullptr, std::move(loaded->warnings)}};
  const auto decide = [&](CatalogChange& change) {
    const absl::StatusOr<bool> is_news =
        from == From::kFolder ? NoteFromFolder(name, source, change) : true;
    if (!is_news.ok()) return is_news.status();
    put.definition = catalog_.Find(name, 0).value_or(nullptr);
    const bool is_newest = catalog_.FindUnchanged(name, source) != nullptr;
    put.passed_over = !is_newest && !*is_news;
    if (is_newest || put.passed_over) return absl::OkStatus();
    if (from == From::kClient && !validate_only && !context_.memory.has_slack()) {
      return context_.memory.Refusal("it takes no new definitions");
    }
    Definition draft = catalog_.DraftVersion(name, source, machine);
    if (validate_only) draft.version = 0;
    put.definition = std::make_shared<const Definition>(std::move(draft));
    change.definitions = {put.definition};
    return absl::OkStatus();
  };
  CatalogChange unstored;
  absl::Status stored = validate_only ? decide(unstored) : ChangeCatalog(decide);
  if (validate_only) stored.Update(journal_.CheckServing());
  if (!stored.ok()) return stored;
  return put;
}

absl::Status Definitions::CheckUnused(absl::string_view name, int version) {
  const Filter filter{.definition = std::string(name), .version = version};
  const absl::StatusOr<std::vector<ScanResult>> counts =
      scanner_.Scan(AllShards(context_.shard_count), {ScanRequest::Kind::kCount, &filter});
  if (!counts.ok()) return counts.status();
  uint64_t users = 0;
  for (const ScanResult& count : *counts) users += ByteReader(count.bytes).Varint();
  if (users == 0) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(Quote(name), " has ", users,
                                                    users == 1 ? " instance" : " instances",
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

absl::Status Definitions::Delete(absl::string_view name, int version) {
  const std::lock_guard lock(writer_);
  if (const absl::StatusOr<int64_t> synced = SyncCatalog(); !synced.ok()) return synced.status();
  const absl::StatusOr<DefinitionPtr> found = catalog_.Find(name, version);
  if (!found.ok()) return found.status();
  const std::vector<DefinitionPtr> versions =
      version == 0 ? catalog_.List(name) : std::vector{*found};
  if (absl::Status unused = CheckUnused(name, version); !unused.ok()) return unused;

  // An instance may be created while we count, so count again once none can be.
  std::vector<int> ids;
  std::vector<DefinitionPtr> retired;
  for (const DefinitionPtr& live : versions) {
    ids.push_back(static_cast<int>(live->id));
    retired.push_back(RetiredFormOf(*live));
  }
  absl::Status status = cluster_.SetClosedDefinitions(ids);
  if (status.ok()) status = CheckUnused(name, version);
  if (status.ok()) {
    status = ChangeCatalog([&](CatalogChange& change) {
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
