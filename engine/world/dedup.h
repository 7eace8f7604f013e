// Remembers results, so that a retry gets the first result and is not applied again. A result is
// recorded together with its command's changes, so a server stores both or neither.
//
// Not thread-safe: each memory belongs to one world.
#ifndef STATEHIVE_ENGINE_WORLD_DEDUP_H_
#define STATEHIVE_ENGINE_WORLD_DEDUP_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "absl/hash/hash.h"
#include "engine/partition/partition.h"
#include "engine/world/batch.h"

namespace statehive {

// Writes a result without its instance and its flags. ReadResult marks it as a duplicate. With
// `to_remember`, it writes where the changes are instead of the changes themselves.
void WriteResult(ByteWriter& out, const Result& result, bool to_remember = false);
Result ReadResult(ByteReader& in);

// Remembers the results of commands with a request id. Each is kept for the whole dedup window, and
// charged to its instance's definition.
class RequestMemory {
 public:
  explicit RequestMemory(Partition& partition) : partition_(partition) {}

  // Gives true when it has settled `result`: as a duplicate, or as a refusal. A result is
  // recalled only with the `salt` that it was remembered with.
  bool Recall(const Command& command, uint64_t id_hash, uint64_t salt, Account& account,
              Result& result);
  void Remember(const Command& command, uint64_t id_hash, uint64_t salt, Account& account,
                const Result& result);
  void Expire();
  void Forget(int shard);

  bool Restore(uint64_t id_hash, const Record& record);
  // A shard's requests are numbered as they come. These give the oldest that is still remembered,
  // and the number that the next will get.
  uint64_t first(int shard) { return entries_by_shard_[shard].forgotten; }
  uint64_t end(int shard) { return first(shard) + entries_by_shard_[shard].size(); }
  // Writes those from number `from` on, until `out` has `max_bytes`, and gives where it stopped.
  uint64_t Write(int shard, uint64_t from, size_t max_bytes, ByteWriter& out);

 private:
  // The body of its record follows it in the same allocation.
  struct Entry {
    absl::string_view body() const { return {reinterpret_cast<const char*>(this + 1), size}; }
    // The instance id and the request id.
    absl::string_view key() const { return body().substr(0, key_size); }
    Micros time() const { return static_cast<Micros>(ByteReader(body().substr(key_size)).Word()); }

    Account* account;
    uint32_t size;
    uint32_t key_size;
  };
  struct FreeEntry {
    void operator()(Entry* entry) const { ::operator delete(entry); }
  };
  // Hashes and compares entries by key, and allows look-ups by a bare key.
  struct ByKey {
    using is_transparent = void;
    static absl::string_view KeyOf(absl::string_view key) { return key; }
    static absl::string_view KeyOf(const Entry* entry) { return entry->key(); }
    size_t operator()(const auto& item) const { return absl::HashOf(KeyOf(item)); }
    bool operator()(const auto& a, const auto& b) const { return KeyOf(a) == KeyOf(b); }
  };
  // Oldest first.
  struct Entries : std::deque<std::unique_ptr<Entry, FreeEntry>> {
    uint64_t forgotten = 0;
  };

  bool HasExpired(const Entry& entry) const;
  void Keep(uint64_t id_hash, Account& account, absl::string_view body);
  void ForgetOldest(Entries& entries);

  Partition& partition_;
  int64_t bytes_ = 0;
  absl::btree_map<int, Entries> entries_by_shard_;
  absl::flat_hash_set<const Entry*, ByKey, ByKey> index_;
};

// Remembers the results of batches with an id. Each is kept until its client has the answer or the
// dedup window ends, and is charged to the definition of its first command.
class BatchMemory {
 public:
  // How much of the remembered answer a ShareRun has already read.
  struct Cursor {
    Micros time = 0;
    size_t bytes = 0;
  };

  explicit BatchMemory(Partition& partition) : partition_(partition) {}

  // RESOURCE_EXHAUSTED when the batch is new and the account has no room for its results.
  absl::Status CheckRoom(const BatchId& id, Account& account);
  // Fills in, as duplicates, the unsettled results that are remembered. Call it before each turn of
  // the share, since a retry may have run meanwhile. An error refuses the rest of the share.
  absl::Status Recall(const BatchShare& share, Cursor& cursor);
  // Remembers and records the results at these positions of the share.
  void Remember(const BatchShare& share, absl::Span<const uint32_t> positions, Account& account,
                Cursor& cursor);
  void Expire();
  void Clear();

  // Keeps the results of the shards that `is_wanted` accepts.
  bool Restore(const Record& record, absl::FunctionRef<bool(int shard)> is_wanted);
  void WriteCheckpoint(int shard, ByteWriter& out) const;

 private:
  // In both structs, `account` is null after a restore, since records do not name it.
  struct Answer {
    uint64_t fingerprint = 0;
    Micros time = 0;
    Account* account = nullptr;
    std::string results;  // Each with its shard and its index among the commands.
  };
  struct Client {
    int64_t answered_through = 0;
    Micros last_seen = 0;
    Account* account = nullptr;
    absl::btree_map<int64_t, Answer> answers;
  };

  void Count(Account* account, int64_t bytes);
  void NoteAnswered(Client& client, int64_t answered_through, Micros time);
  const Answer* Keep(const BatchId& id, uint64_t fingerprint, Micros time, Account* account,
                     absl::string_view results);
  void ForgetOldest(Client& client);

  Partition& partition_;
  int64_t bytes_ = 0;
  Micros next_expiry_ = 0;
  absl::flat_hash_map<std::string, Client> clients_;
  ByteWriter scratch_;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_WORLD_DEDUP_H_
