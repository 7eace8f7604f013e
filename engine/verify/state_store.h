// Holds the states that a search has found. A state is a key, as WriteSnapshot gives it, and is
// compared whole. It has one record for each of its zones, unless a wider one came first.
//
// A hash of the key picks a shard. Threads may add to different shards at once, or all read.
#ifndef STATEHIVE_ENGINE_VERIFY_STATE_STORE_H_
#define STATEHIVE_ENGINE_VERIFY_STATE_STORE_H_

#include <cstdint>
#include <string>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/string_view.h"
#include "engine/value/bytes.h"

namespace statehive::verify {

inline constexpr int kStateShards = 256;

uint64_t HashOfKey(absl::string_view key);
inline int ShardOfKeyHash(uint64_t hash) { return static_cast<int>(hash >> 56); }

struct StateRecord {
  // Adds it to `out`, as a shard will store it.
  void Write(ByteWriter& out) const;
  static StateRecord At(const char* bytes);

  // Of the state that it was first reached from. Searching that shard again finds the state, and
  // so spares four bytes of each record.
  uint8_t parent_shard = 0;
  absl::string_view key;
  absl::string_view zone;
  bool is_covered = false;  // A wider zone was found in as few steps.
  uint32_t size = 0;
};

class StateShard {
 public:
  enum class Added : uint8_t { kNothing, kState, kZone };

  StateShard() = default;
  StateShard(const StateShard&) = delete;
  StateShard& operator=(const StateShard&) = delete;

  void Prefetch(uint64_t hash) const { index_.prefetch(Wanted{hash}); }
  // `record` was written by StateRecord::Write. Those from `level_start` on are of its level.
  Added Add(const char* record, uint64_t hash, uint32_t level_start);

  StateRecord At(uint32_t offset) const { return StateRecord::At(records_.data() + offset); }
  uint32_t end() const { return static_cast<uint32_t>(records_.size()); }
  size_t bytes() const { return records_.size() + index_.capacity() * (sizeof(Entry) + 1); }

 private:
  struct Entry {
    mutable uint32_t offset = 0;  // Of the state's latest record.
  };
  struct Wanted {
    uint64_t hash = 0;
    absl::string_view key;
  };
  struct Hash {
    using is_transparent = void;
    size_t operator()(const Wanted& wanted) const { return wanted.hash; }
    size_t operator()(Entry entry) const { return HashOfKey(shard->At(entry.offset).key); }
    const StateShard* shard;
  };
  struct Equal {
    using is_transparent = void;
    bool operator()(Entry entry, const Wanted& wanted) const {
      return shard->HasKey(entry.offset, wanted.key);
    }
    bool operator()(Entry one, Entry other) const { return one.offset == other.offset; }
    const StateShard* shard;
  };

  bool HasKey(uint32_t offset, absl::string_view key) const;

  std::string records_;
  absl::flat_hash_set<Entry, Hash, Equal> index_{0, Hash{this}, Equal{this}};
};

}  // namespace statehive::verify

#endif  // STATEHIVE_ENGINE_VERIFY_STATE_STORE_H_
