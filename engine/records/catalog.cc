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

VersionSplit SplitVersions(const absl::btree_map<int, DefinitionPtr>& live,
                           const Rollout& rollout) {
  const auto canary = live.find(rollout.canary);
  for (auto next = live.rbegin(); next != live.rend(); ++next) {
    if (next->first == rollout.canary || rollout.IsWithdrawn(next->first)) continue;
    if (canary == live.end()) return {next->second};
    return {next->second, canary->second, rollout.share};
  }
  return {live.rbegin()->second};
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
  const DefinitionPtr stable = Find(name, 0).value_or(nullptr);
  return stable != nullptr && HaveSameContent(stable->source, source) ? stable : nullptr;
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

void Catalog::Publish(const DefinitionPtr& definition) { Publish({&definition, 1}, {}); }

void Catalog::Publish(absl::Span<const DefinitionPtr> definitions,
                      absl::Span<const Rollout> rollouts) {
  const Guard guard(*this);
  for (const DefinitionPtr& definition : definitions) PublishLocked(definition);
  for (const Rollout& rollout : rollouts) by_name_[rollout.name].rollout = rollout;
  generation_.fetch_add(1, std::memory_order_release);
}

void Catalog::PublishLocked(DefinitionPtr definition) {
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
}

void Catalog::SetClosed(std::vector<int> ids) {
  const Guard guard(*this);
  closed_ = std::move(ids);
  generation_.fetch_add(1, std::memory_order_release);
}

absl::StatusOr<DefinitionPtr> Catalog::Find(absl::string_view name, int version) const {
  absl::StatusOr<VersionSplit> split = FindSplit(name, version);
  if (!split.ok()) return split.status();
  return std::move(split->stable);
}

absl::StatusOr<VersionSplit> Catalog::FindSplit(absl::string_view name, int version) const {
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
  if (version == 0) return SplitVersions(live, named->second.rollout);
  if (const auto found = live.find(version); found != live.end())
    return VersionSplit{found->second};
  return absl::NotFoundError(absl::StrCat(Quote(name), " has no version ", version,
                                          "; its newest is ", live.rbegin()->first));
}

absl::StatusOr<VersionSplit> Catalog::FindOpen(absl::string_view name, int version) const {
  for (;;) {
    const uint64_t before = generation();
    absl::StatusOr<VersionSplit> found = FindSplit(name, version);
    const Guard guard(*this);
    if (generation() != before) continue;
    const auto is_closed = [&](const DefinitionPtr& definition) {
      return definition != nullptr && std::ranges::count(closed_, definition->id) > 0;
    };
    if (!found.ok() || !(is_closed(found->stable) || is_closed(found->canary))) return found;
    return absl::NotFoundError(absl::StrCat(Quote(name), " is being deleted"));
  }
}

Rollout Catalog::RolloutOf(absl::string_view name) const {
  const Guard guard(*this);
  const auto named = by_name_.find(name);
  if (named == by_name_.end()) return {std::string(name)};
  const Versions& versions = named->second;
  Rollout rollout = versions.rollout;
  rollout.name = std::string(name);
  if (!versions.live.contains(rollout.canary)) rollout.share = rollout.canary = 0;
  std::erase_if(rollout.withdrawn, [&](int version) { return !versions.live.contains(version); });
  return rollout;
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
