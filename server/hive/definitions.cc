// How a hive stores and deletes definitions.
#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/row/limits.h"
#include "server/hive/hive.h"
#include "server/hive/source_history.h"
#include "server/query/queries.h"

namespace statehive {
namespace {

constexpr size_t kMaxDefinitionBytes = 8 << 20;

// Where a file lay when it was put does not make it another file.
bool HaveSameContent(const std::vector<SourceFile>& a, const std::vector<SourceFile>& b) {
  return std::ranges::equal(a, b, {}, &SourceFile::bytes, &SourceFile::bytes);
}

size_t SizeOf(const std::vector<SourceFile>& files) {
  size_t bytes = 0;
  for (const SourceFile& file : files) bytes += file.path.size() + file.bytes.size();
  return bytes;
}

// Takes the local folders out of `source`, unless its files need them: one may name another by its
// absolute path. Messages about the files keep the paths that were given.
absl::StatusOr<LoadedDefinition> LoadWithoutLocalFolders(DefinitionSource& source,
                                                         const NodeRegistry& nodes) {
  absl::StatusOr<LoadedDefinition> as_given = LoadDefinition(source, nodes);
  DefinitionSource shortened = WithoutLocalFolders(source);
  if (!as_given.ok() ||
      (shortened.files == source.files && shortened.with_files == source.with_files)) {
    return as_given;
  }
  absl::StatusOr<LoadedDefinition> loaded = LoadDefinition(shortened, nodes);
  if (!loaded.ok()) return as_given;
  loaded->warnings = std::move(as_given->warnings);
  source = std::move(shortened);
  return loaded;
}

// With `layout` it is retired, and without it forgotten.
DefinitionPtr RemainsOf(const Definition& definition, Layout layout = {}) {
  return std::make_shared<const Definition>(Definition{.id = definition.id,
                                                       .name = definition.name,
                                                       .version = definition.version,
                                                       .stored_layout = std::move(layout)});
}

}  // namespace

absl::StatusOr<int64_t> Hive::SyncCatalog() {
  if (absl::Status ended = journal_.status(); !ended.ok()) return ended;
  return cluster_ != nullptr ? cluster_->SyncCatalog() : 0;
}

absl::Status Hive::SetClosed(const std::vector<int>& ids) {
  if (cluster_ != nullptr) return cluster_->SetClosedDefinitions(ids);
  catalog_.SetClosed(ids);
  return absl::OkStatus();
}

absl::Status Hive::ChangeCatalog(absl::FunctionRef<absl::Status(CatalogChange&)> decide) {
  for (;;) {
    const absl::StatusOr<int64_t> version = SyncCatalog();
    if (!version.ok()) return version.status();
    CatalogChange change;
    if (absl::Status decided = decide(change); !decided.ok()) return decided;
    std::vector<Blob> blobs = std::move(change.other_blobs);
    for (const DefinitionPtr& definition : change.definitions)
      blobs.push_back(Catalog::ToBlob(*definition));
    if (cluster_ != nullptr) {
      absl::Status stored = cluster_->StoreDefinitions(*version, blobs);
      if (absl::IsAborted(stored)) continue;
      return stored;
    }
    if (blobs.empty()) return absl::OkStatus();
    absl::Status stored =
        Await([&](Journal::Done done) { journal_.PutBlobs(std::move(blobs), std::move(done)); });
    if (!stored.ok()) return stored;
    for (const DefinitionPtr& definition : change.definitions) catalog_.Publish(definition);
    return absl::OkStatus();
  }
}

absl::StatusOr<bool> Hive::NoteFromFolder(absl::string_view name, const DefinitionSource& source,
                                          CatalogChange& change) {
  absl::StatusOr<SourceHistory> history = SourceHistory::Read(store_, name);
  if (!history.ok()) return history.status();
  const uint64_t content = HashContent(source);
  const uint64_t last = std::exchange(history->last_in_folder, content);
  if (content != last) change.other_blobs.push_back(history->ToBlob(name));
  const std::vector<DefinitionPtr> versions = catalog_.List(name);
  if (cluster_ == nullptr && versions.empty()) return true;
  if (cluster_ == nullptr && last != 0) return content != last;
  return std::ranges::count(history->deleted, content) == 0 &&
         std::ranges::none_of(versions, [&](const DefinitionPtr& version) {
           return HashContent(version->source) == content;
         });
}

absl::StatusOr<Hive::Put> Hive::PutDefinition(absl::string_view name, DefinitionSource source,
                                              bool validate_only, PutFrom from) {
  if (SizeOf(source.files) + SizeOf(source.with_files) > kMaxDefinitionBytes) {
    return absl::InvalidArgumentError(absl::StrCat("a definition's files pass the limit of ",
                                                   kMaxDefinitionBytes, " bytes in all"));
  }
  absl::StatusOr<LoadedDefinition> loaded = validate_only || from == PutFrom::kThisProcess
                                                ? LoadDefinition(source, options_.nodes)
                                                : LoadWithoutLocalFolders(source, options_.nodes);
  if (!loaded.ok()) return loaded.status();
  if (name.empty()) name = loaded->name;
  if (name.empty() || name.size() > kMaxIdBytes || !IsValidUtf8(name)) {
    return absl::InvalidArgumentError(
        absl::StrCat("a definition's name is UTF-8 text of 1 to ", kMaxIdBytes, " bytes"));
  }

  const std::lock_guard lock(catalog_writer_);
  const std::shared_ptr<const Machine> machine = std::move(loaded->machine);
  Put put{nullptr, std::move(loaded->warnings)};
  const auto decide = [&](CatalogChange& change) {
    const absl::StatusOr<bool> is_news =
        from == PutFrom::kFolder ? NoteFromFolder(name, source, change) : true;
    if (!is_news.ok()) return is_news.status();
    put.definition = catalog_.Find(name, 0).value_or(nullptr);
    const bool is_newest = put.definition != nullptr &&
                           HaveSameContent(put.definition->source.files, source.files) &&
                           HaveSameContent(put.definition->source.with_files, source.with_files);
    put.passed_over = !is_newest && !*is_news;
    if (is_newest || put.passed_over) return absl::OkStatus();
    if (from == PutFrom::kClient && !validate_only && !memory_.has_slack()) {
      return memory_.Refusal("it takes no new definitions");
    }
    put.definition = std::make_shared<const Definition>(
        Definition{catalog_.NextId(), std::string(name),
                   validate_only ? 0 : catalog_.LastVersion(name) + 1, source, machine});
    change.definitions = {put.definition};
    return absl::OkStatus();
  };
  CatalogChange unstored;
  absl::Status stored = validate_only ? decide(unstored) : ChangeCatalog(decide);
  if (validate_only) stored.Update(journal_.CheckServing());
  if (!stored.ok()) return stored;
  return put;
}

absl::Status Hive::CheckUnused(absl::string_view name, int version) {
  const absl::StatusOr<InstanceCount> users =
      CountInstances(*this, {.definition = std::string(name), .version = version});
  if (!users.ok() || users->total == 0) return users.status();
  return absl::FailedPreconditionError(absl::StrCat(Quote(name), " has ", users->total,
                                                    users->total == 1 ? " instance" : " instances",
                                                    "; delete or migrate them first"));
}

// A layout is needed until no record, checkpoint or remembered result can refer to it.
void Hive::AddForgettable(std::vector<DefinitionPtr>& changes) {
  if (!journal_.CatchUp().ok()) return;
  absl::flat_hash_map<uint32_t, Retirement> still_retired;
  for (const DefinitionPtr& retired : catalog_.ListRetired()) {
    const Retirement since =
        retirements_.try_emplace(retired->id, Retirement{journal_.durable(), clock_.Now()})
            .first->second;
    still_retired[retired->id] = since;
    if (journal_.trimmed() > since.position && clock_.Now() - since.time > options_.dedup_window) {
      changes.push_back(RemainsOf(*retired));
    }
  }
  retirements_ = std::move(still_retired);
}

absl::Status Hive::DeleteDefinition(absl::string_view name, int version) {
  const std::lock_guard lock(catalog_writer_);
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
    retired.push_back(RemainsOf(*live, live->layout()));
  }
  absl::Status status = SetClosed(ids);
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
  SetClosed({}).IgnoreError();
  return status;
}

absl::StatusOr<std::pair<std::vector<Blob>, Position>> Hive::CopyDefinitions() {
  const std::lock_guard lock(catalog_writer_);
  for (;;) {
    const absl::StatusOr<int64_t> before = SyncCatalog();
    if (!before.ok()) return before.status();
    absl::StatusOr<std::vector<Blob>> blobs = ReadAllBlobs(store_, Catalog::kKeyPrefix);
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
