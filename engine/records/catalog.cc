#include "engine/records/catalog.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "engine/base/text.h"

namespace statehive {

Blob Catalog::ToBlob(const Definition& definition) {
  return {absl::StrFormat("%s%010d", kKeyPrefix, definition.id), EncodeDefinition(definition)};
}

absl::StatusOr<std::vector<Blob>> Catalog::Load(absl::Span<const Blob> blobs,
                                                const NodeRegistry& nodes, bool may_lay_out_anew) {
  std::vector<Definition> stored;
  uint32_t next_id = NextId();
  for (const Blob& blob : blobs) {
    std::optional<Definition> definition = DecodeDefinition(blob.bytes);
    if (!definition.has_value() || definition->id > next_id) {
      return absl::DataLossError(absl::StrCat("the store's ", blob.key, " is damaged"));
    }
    if (definition->id < next_id && !definition->source.files.empty()) continue;
    next_id = std::max(next_id, definition->id + 1);
    stored.push_back(*std::move(definition));
  }

  std::vector<Blob> rewritten;
  for (Definition& definition : stored) {
    if (!definition.source.files.empty()) {
      absl::StatusOr<LoadedDefinition> loaded = LoadStoredDefinition(definition.source, nodes);
      if (!loaded.ok()) {
        return absl::FailedPreconditionError(
            absl::StrCat("this program cannot load version ", definition.version, " of ",
                         Quote(definition.name), " from the store:\n", loaded.status().message()));
      }
      Definition compiled{definition.id, definition.name, definition.version,
                          std::exchange(definition.source, {}), std::move(loaded->machine)};
      if (EncodeLayout(compiled.layout()) == EncodeLayout(definition.layout())) {
        definition = std::move(compiled);
      } else if (!may_lay_out_anew) {
        return absl::FailedPreconditionError(
            absl::StrCat("this program lays out ", Quote(definition.name),
                         " differently from the other nodes; stop them all before changing to it"));
      } else {
        compiled.id = next_id++;
        rewritten.push_back(ToBlob(definition));
        rewritten.push_back(ToBlob(compiled));
        Publish(std::make_shared<Definition>(std::move(compiled)));
      }
    }
    Publish(std::make_shared<Definition>(std::move(definition)));
  }
  return rewritten;
}

void Catalog::Publish(DefinitionPtr definition) {
  const std::lock_guard lock(mutex_);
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
  const std::lock_guard lock(mutex_);
  closed_ = std::move(ids);
  generation_.fetch_add(1, std::memory_order_release);
}

absl::StatusOr<DefinitionPtr> Catalog::Find(absl::string_view name, int version) const {
  const std::lock_guard lock(mutex_);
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
    const std::lock_guard lock(mutex_);
    if (generation() != before) continue;
    if (!found.ok() || std::ranges::count(closed_, (*found)->id) == 0) return found;
    return absl::NotFoundError(absl::StrCat(Quote(name), " is being deleted"));
  }
}

DefinitionPtr Catalog::FindById(uint32_t id) const {
  if (load_more_ && id >= NextId()) load_more_();
  const std::lock_guard lock(mutex_);
  return id < by_id_.size() ? by_id_[id] : nullptr;
}

std::vector<DefinitionPtr> Catalog::ListRetired() const {
  const std::lock_guard lock(mutex_);
  std::vector<DefinitionPtr> definitions;
  definitions.reserve(retired_.size());
  for (const uint32_t id : retired_) definitions.push_back(by_id_[id]);
  return definitions;
}

std::vector<DefinitionPtr> Catalog::List(absl::string_view name) const {
  const std::lock_guard lock(mutex_);
  std::vector<DefinitionPtr> definitions;
  for (auto next = by_name_.lower_bound(name);
       next != by_name_.end() && (name.empty() || next->first == name); ++next) {
    for (const auto& [version, definition] : next->second.live) definitions.push_back(definition);
  }
  return definitions;
}

int Catalog::LastVersion(absl::string_view name) const {
  const std::lock_guard lock(mutex_);
  const auto named = by_name_.find(name);
  return named == by_name_.end() ? 0 : named->second.last;
}

uint32_t Catalog::NextId() const {
  const std::lock_guard lock(mutex_);
  return static_cast<uint32_t>(by_id_.size());
}

const DefinitionPtr& DefinitionCache::Fetch(uint64_t id) {
  if (last_ != nullptr) earlier_.try_emplace(last_id_, last_);
  const auto known = earlier_.find(id);
  if (known != earlier_.end()) {
    last_ = known->second;
  } else {
    last_ = id > UINT32_MAX ? nullptr : catalog_.FindById(id);
  }
  last_id_ = id;
  return last_;
}

}  // namespace statehive
