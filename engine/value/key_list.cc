#include "engine/value/key_list.h"

#include <bit>
#include <memory>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/hash/hash.h"

namespace statehive {
namespace {

// With up to this many keys, comparing each is quicker than hashing.
constexpr size_t kMaxUnindexedKeys = 12;
// An object with more keys, or longer ones, is taken for a dictionary, whose keys are not worth
// sharing.
constexpr size_t kMaxSharedKeys = 64;
constexpr size_t kMaxSharedKeyBytes = 64;
constexpr size_t kMaxCachedKeys = 8192;

struct ReleaseKeyList {
  void operator()(KeyList* list) const { KeyList::Release(list); }
};

// A per-thread cache of the list that results from appending a key to another list.
struct AppendCache {
  struct Entry {
    // Owned, so that no other list can reuse its address.
    std::unique_ptr<KeyList, ReleaseKeyList> before;
    std::unique_ptr<KeyList, ReleaseKeyList> after;
  };

  absl::flat_hash_map<std::pair<const KeyList*, absl::string_view>, Entry> entries;
  size_t keys = 0;
};

}  // namespace

KeyList* KeyList::Retain(KeyList* list) {
  if (list != nullptr) list->owners_.fetch_add(1, std::memory_order_relaxed);
  return list;
}

void KeyList::Release(KeyList* list) {
  if (list != nullptr && list->owners_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete list;
}

void KeyList::Unshare(KeyList*& list) {
  if (list != nullptr && list->owners_.load(std::memory_order_acquire) == 1) return;
  Release(std::exchange(list, list == nullptr ? new KeyList : new KeyList(*list)));
}

void KeyList::Append(KeyList*& list, absl::string_view key) {
  if ((list != nullptr && list->keys_.size() >= kMaxSharedKeys) ||
      key.size() > kMaxSharedKeyBytes) {
    Unshare(list);
    return list->AppendInPlace(key);
  }
  thread_local AppendCache cache;
  if (const auto found = cache.entries.find({list, key}); found != cache.entries.end()) {
    return Release(std::exchange(list, Retain(found->second.after.get())));
  }
  AppendCache::Entry entry;
  entry.before.reset(Retain(list));
  Unshare(list);
  list->keys_.reserve(list->keys_.size() + 1);
  list->AppendInPlace(key);
  entry.after.reset(Retain(list));
  if (cache.keys > kMaxCachedKeys) cache = {};
  cache.keys += list->keys_.size();
  const KeyList* before = entry.before.get();
  cache.entries.try_emplace({before, list->keys_.back().string()}, std::move(entry));
}

void KeyList::Erase(KeyList*& list, size_t position) {
  Unshare(list);
  list->keys_.erase(list->keys_.begin() + static_cast<ptrdiff_t>(position));
  list->Reindex();
}

void KeyList::AppendInPlace(absl::string_view key) {
  keys_.push_back(Value::String(key));
  if (4 * keys_.size() > 3 * index_.size()) return Reindex();
  index_[Probe(key)] = keys_.size();
}

void KeyList::Reindex() {
  index_.clear();
  if (keys_.size() <= kMaxUnindexedKeys) return;
  index_.resize(std::bit_ceil(keys_.size() * 3 / 2));
  for (size_t position = 0; position < keys_.size(); ++position) {
    index_[Probe(keys_[position].string())] = position + 1;
  }
}

size_t KeyList::Probe(absl::string_view key) const {
  const size_t mask = index_.size() - 1;
  size_t place = absl::HashOf(key) & mask;
  while (index_[place] != 0 && keys_[index_[place] - 1].string() != key) place = (place + 1) & mask;
  return place;
}

std::optional<size_t> KeyList::FindInIndex(absl::string_view key) const {
  const uint32_t entry = index_[Probe(key)];
  if (entry == 0) return std::nullopt;
  return entry - 1;
}

}  // namespace statehive
