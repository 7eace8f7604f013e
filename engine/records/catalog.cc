#include "engine/records/catalog.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/row/limits.h"

namespace statehive {

namespace {

constexpr size_t kMaxDefinitionBytes = 8 << 20;

size_t SizeOfFiles(const std::vector<SourceFile>& files) {
  size_t bytes = 0;
  for (const SourceFile& file : files) bytes += file.path.size() + file.bytes.size();
  return bytes;
}

}  // namespace

bool HaveSameContent(const DefinitionSource& a, const DefinitionSource& b) {
  constexpr auto kBytes = &SourceFile::bytes;
  return std::ranges::equal(a.files, b.files, {}, kBytes, kBytes) &&
         std::ranges::equal(a.with_files, b.with_files, {}, kBytes, kBytes);
}

absl::StatusOr<LoadedDefinition> LoadForCatalog(absl::string_view name,
                                                const DefinitionSource& source,
                                                const NodeRegistry& nodes) {
  if (SizeOfFiles(source.files) + SizeOfFiles(source.with_files) > kMaxDefinitionBytes) {
    return absl::InvalidArgumentError(absl::StrCat("a definition's files pass the limit of ",
                                                   kMaxDefinitionBytes, " bytes in all"));
  }
  absl::StatusOr<LoadedDefinition> loaded = LoadDefinition(source, nodes);
  if (!loaded.ok()) return loaded;
  if (!name.empty()) loaded->name = std::string(name);
  if (loaded->name.empty() || loaded->name.size() > kMaxIdBytes || !IsValidUtf8(loaded->name)) {
    return absl::InvalidArgumentError(
        absl::StrCat("a definition's name is UTF-8 text of 1 to ", kMaxIdBytes, " bytes"));
  }
  return loaded;
}

class Catalog::Guard {
 public:
  explicit Guard(const Catalog& catalog) : catalog_(catalog) { catalog_.Lock(); }
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;
  ~Guard() { catalog_.Unlock(); }

 private:
  const Catalog& catalog_;
};

DefinitionPtr Catalog::FindUnchanged(absl::string_view name, const DefinitionSource& source) const {
  const DefinitionPtr newest = Find(name, 0).value_or(nullptr);
  return newest != nullptr && HaveSameContent(newest->source, source) ? newest : nullptr;
}

Definition Catalog::DraftVersion(absl::string_view name, DefinitionSource source,
                                 std::shared_ptr<const Machine> machine) const {
  std::vector<Value> large_defaults = LargeDefaultsOf(*machine);
  return {NextId(),
          std::string(name),
          LastVersion(name) + 1,
          std::move(source),
          std::move(machine),
          {},
          std::move(large_defaults)};
}

void Catalog::Publish(DefinitionPtr definition) {
  const Guard guard(*this);
  Versions& versions = by_name_[definition->name];
  versions.last = std::max(versions.last, definition->version);
  if (definition->machine != nullptr) {
    versions.live[definition->version] = definition;
  } else if (const auto live = versions.live.find(definition->version);
             live != versions.live.end() && live->second->id == definition->id) {
    versions.live.erase(live);
  }
  const uint32_t id = definition->id;
  if (by_id_.size() <= id) by_id_.resize(id + 1);
  retired_.erase(id);
  if (definition->forgotten()) definition = nullptr;
  if (definition != nullptr && definition->machine == nullptr) retired_.insert(id);
  by_id_[id] = std::move(definition);
  generation_.fetch_add(1, std::memory_order_release);
}

void Catalog::SetClosed(std::vector<int> ids) {
  const Guard guard(*this);
  closed_ = std::move(ids);
  generation_.fetch_add(1, std::memory_order_release);
}

absl::StatusOr<DefinitionPtr> Catalog::Find(absl::string_view name, int version) const {
  const Guard guard(*this);
  const auto named = by_name_.find(name);
  if (named == by_name_.end() || named->second.live.empty()) {
    constexpr size_t kMaxNamesCompared = 200;
    std::vector<std::string> names;
    for (const auto& [other, versions] : by_name_) {
      if (names.size() == kMaxNamesCompared) break;
      if (!versions.live.empty()) names.push_back(other);
    }
    const std::string suggestion = DidYouMean(name, names);
    return absl::NotFoundError(absl::StrCat(
        "no definition ", Quote(name),
        suggestion.empty() ? "; put it first, with PutDefinition or `statehive put`" : suggestion));
  }
  const absl::btree_map<int, DefinitionPtr>& live = named->second.live;
  if (version == 0) return live.rbegin()->second;
  if (const auto found = live.find(version); found != live.end()) return found->second;
  return absl::NotFoundError(absl::StrCat(Quote(name), " has no version ", version,
                                          "; its newest is ", live.rbegin()->first));
}

absl::StatusOr<DefinitionPtr> Catalog::FindOpen(absl::string_view name, int version) const {
  for (;;) {
    const uint64_t before = generation();
    absl::StatusOr<DefinitionPtr> found = Find(name, version);
    const Guard guard(*this);
    if (generation() != before) continue;
    if (!found.ok() || std::ranges::count(closed_, (*found)->id) == 0) return found;
    return absl::NotFoundError(absl::StrCat(Quote(name), " is being deleted"));
  }
}

DefinitionPtr Catalog::FindById(uint32_t id) const {
  const Guard guard(*this);
  return id < by_id_.size() ? by_id_[id] : nullptr;
}

std::vector<DefinitionPtr> Catalog::ListRetired() const {
  const Guard guard(*this);
  std::vector<DefinitionPtr> definitions;
  definitions.reserve(retired_.size());
  for (const uint32_t id : retired_) definitions.push_back(by_id_[id]);
  return definitions;
}

std::vector<DefinitionPtr> Catalog::List(absl::string_view name) const {
  const Guard guard(*this);
  std::vector<DefinitionPtr> definitions;
  for (auto next = by_name_.lower_bound(name);
       next != by_name_.end() && (name.empty() || next->first == name); ++next) {
    for (const auto& [version, definition] : next->second.live) definitions.push_back(definition);
  }
  return definitions;
}

int Catalog::LastVersion(absl::string_view name) const {
  const Guard guard(*this);
  const auto named = by_name_.find(name);
  return named == by_name_.end() ? 0 : named->second.last;
}

uint32_t Catalog::NextId() const {
  const Guard guard(*this);
  return static_cast<uint32_t>(by_id_.size());
}

const DefinitionPtr& DefinitionCache::Fetch(uint64_t id) {
  if (last_ != nullptr) earlier_.try_emplace(last_id_, last_);
  const auto known = earlier_.find(id);
  if (known != earlier_.end()) {
    last_ = known->second;
  } else {
    if (catch_up_ && id >= catalog_.NextId()) catch_up_();
    last_ = id > UINT32_MAX ? nullptr : catalog_.FindById(id);
  }
  last_id_ = id;
  return last_;
}

}  // namespace statehive
