// The keys of an object, in order of insertion. Objects that were given the same keys in the same
// order share one list, so an array of records stores each field's name once.
//
// A list never changes while it is shared, and its owners may be on different threads.
#ifndef STATEHIVE_ENGINE_VALUE_KEY_LIST_H_
#define STATEHIVE_ENGINE_VALUE_KEY_LIST_H_

#include <atomic>
#include <cstdint>
#include <optional>
#include <vector>

#include "engine/value/value.h"

namespace statehive {

class KeyList {
 public:
  KeyList() = default;
  KeyList(const KeyList& other) : keys_(other.keys_), index_(other.index_) {}
  KeyList& operator=(const KeyList&) = delete;

  // A null pointer is the empty list. Each non-null pointer that these give counts as one owner.
  static KeyList* Retain(KeyList* list);
  static void Release(KeyList* list);
  // These may replace `list` with another list. A key to append must not be in the list yet.
  static void Append(KeyList*& list, absl::string_view key);
  static void Erase(KeyList*& list, size_t position);

  absl::Span<const Value> keys() const { return keys_; }
  std::optional<size_t> Find(absl::string_view key) const {
    if (!index_.empty()) return FindInIndex(key);
    for (size_t position = 0; position < keys_.size(); ++position) {
      if (keys_[position].string() == key) return position;
    }
    return std::nullopt;
  }

 private:
  static void Unshare(KeyList*& list);
  void AppendInPlace(absl::string_view key);
  void Reindex();
  // Where the key is in the index, or the free place where it would go.
  size_t Probe(absl::string_view key) const;
  std::optional<size_t> FindInIndex(absl::string_view key) const;

  std::atomic<uint32_t> owners_ = 1;
  std::vector<Value> keys_;
  // A hash table of positions plus 1, a sixth of the size of a general map. Empty for a short list.
  std::vector<uint32_t> index_;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_VALUE_KEY_LIST_H_
