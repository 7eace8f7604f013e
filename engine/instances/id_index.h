// Finds a row by its id. An entry is one word: the ids themselves stay in the tables, and the
// hash bits kept here are enough to grow and to erase without looking at them.
//
// Not thread-safe: an index belongs to one shard.
#ifndef STATEHIVE_ENGINE_INSTANCES_ID_INDEX_H_
#define STATEHIVE_ENGINE_INSTANCES_ID_INDEX_H_

#include <cstdint>
#include <vector>

#include "absl/strings/string_view.h"
#include "engine/base/prefetch.h"

namespace statehive {

// XXH3, which is the same in every process. The store depends on it.
uint64_t HashId(absl::string_view id);
inline int ShardOfHash(uint64_t hash, int shard_count) {
  return static_cast<int>((hash & UINT32_MAX) * shard_count >> 32);
}

// A row of a shard.
struct RowHandle {
  static constexpr int kBits = 40;
  static RowHandle FromBits(uint64_t bits) {
    return {static_cast<uint32_t>(bits >> 24 & 0xffff), static_cast<uint32_t>(bits & 0xffffff)};
  }
  uint64_t bits() const { return uint64_t{table} << 24 | row; }

  uint32_t table = 0;
  uint32_t row = 0;
};

// The ids of a shard fall into this many buckets, by their hashes. Checkpoints store runs of them.
inline constexpr int kBuckets = 4096;
inline int BucketOfHash(uint64_t hash) {
  return static_cast<int>(hash >> RowHandle::kBits) % kBuckets;
}

class IdIndex {
 public:
  static constexpr int kTagBits = 64 - RowHandle::kBits;
  static constexpr size_t kMaxSize = 12'000'000;

  void Prefetch(uint64_t hash) const {
    PrefetchLine(&entries_[Home(Tag(hash))]);
    PrefetchLine(&entries_[Home(Tag(hash) + kNearHome - 1)]);
  }

  // Calls `is_wanted` for each row with these hash bits, some twice, until it returns true. Returns
  // whether it did.
  template <typename Predicate>
  bool Find(uint64_t hash, Predicate is_wanted) const {
    const uint64_t tag = Tag(hash);
    // The row is nearly always in the first few entries, which are searched without branching.
    uint64_t likely = kEmpty;
#pragma GCC unroll 4
    for (size_t step = 0; step < kNearHome; ++step) {
      const uint64_t entry = entries_[(tag + step) & mask_];
      const uint64_t is_match = -static_cast<uint64_t>(Tag(entry) == tag);
      likely ^= (likely ^ entry) & is_match;
    }
    if (likely != kEmpty && is_wanted(RowHandle::FromBits(likely))) return true;
    for (size_t at = Home(tag); entries_[at] != kEmpty; at = (at + 1) & mask_) {
      if (Tag(entries_[at]) == tag && is_wanted(RowHandle::FromBits(entries_[at]))) return true;
    }
    return false;
  }
  // Visits each row, with the top kTagBits of its hash.
  template <typename Visit>
  void ForEach(Visit visit) const {
    for (const uint64_t entry : entries_) {
      if (entry != kEmpty) visit(static_cast<uint32_t>(Tag(entry)), RowHandle::FromBits(entry));
    }
  }
  template <typename Visit>
  void ForEachInBucket(int bucket, Visit visit) const {
    for (size_t home = Home(bucket); home <= mask_; home += kBuckets) {
      for (size_t at = home; entries_[at] != kEmpty; at = (at + 1) & mask_) {
        const uint64_t entry = entries_[at];
        if (Home(Tag(entry)) == home && BucketOfHash(entry) == bucket)
          visit(RowHandle::FromBits(entry));
      }
    }
  }

  // Call it before inserting bucket by bucket, which would otherwise crowd one part of the index.
  void Reserve(size_t count);
  void Insert(uint64_t hash, RowHandle handle);
  void Erase(uint64_t hash, RowHandle handle);
  size_t size() const { return size_; }

 private:
  static constexpr uint64_t kEmpty = UINT64_MAX;
  static constexpr size_t kNearHome = 4;

  static uint64_t Tag(uint64_t hash_or_entry) { return hash_or_entry >> RowHandle::kBits; }
  size_t Home(uint64_t tag) const { return tag & mask_; }
  void Place(uint64_t entry);

  std::vector<uint64_t> entries_ = std::vector<uint64_t>(8, kEmpty);
  size_t mask_ = 7;
  size_t size_ = 0;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_INSTANCES_ID_INDEX_H_
