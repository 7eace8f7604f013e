// Remembers results, so that a retry gets the first one and is not applied again. What is
// remembered is written to the journal in the same commit as what it tells of.
//
// Not thread-safe: a memory belongs to one worker, and serves its shards.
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
#include "engine/instances/partition.h"
#include "engine/world/batch.h"

namespace statehive {

// All but its instance and its flags. It is read back as a duplicate. To be remembered, it says
// where its changes are in place of holding them.
void WriteResult(ByteWriter& out, const Result& result, bool to_remember = false);
Result ReadResult(ByteReader& in);

// For commands with a request id. Each is kept for the whole window, on the account of its
// instance's definition.
class RequestMemory {
 public:
  explicit RequestMemory(Partition& partition) : partition_(partition) {}

  // Gives true when it has settled `result`: as a duplicate, or as a refusal.
  bool Recall(const Command& command, uint64_t id_hash, Account& account, Result& result);
  void Remember(const Command& command, uint64_t id_hash, Account& account, const Result& result);
  void Expire();
  void Forget(int shard);

  bool Restore(uint64_t id_hash, const Record& record);
  void WriteCheckpoint(int shard, ByteWriter& out) const;

 private:
  // The body of its record follows it in the same allocation.
  struct Entry {
    absl::string_view body() const { return {reinterpret_cast<const char*>(this + 1), size}; }
    absl::string_view key() const { return body().substr(0, key_size); }  // The two ids.
    Micros time() const { return static_cast<Micros>(ByteReader(body().substr(key_size)).Word()); }

    Account* account;
    uint32_t size;
    uint32_t key_size;
  };
  struct FreeEntry {
    void operator()(Entry* entry) const { ::operator delete(entry); }
  };
  // Hashes and compares entries, and keys in place of them.
  struct ByKey {
    using is_transparent = void;
    static absl::string_view KeyOf(absl::string_view key) { return key; }
    static absl::string_view KeyOf(const Entry* entry) { return entry->key(); }
    size_t operator()(const auto& item) const { return absl::HashOf(KeyOf(item)); }
    bool operator()(const auto& a, const auto& b) const { return KeyOf(a) == KeyOf(b); }
  };
  using Entries = std::deque<std::unique_ptr<Entry, FreeEntry>>;  // Oldest first.

  bool HasExpired(const Entry& entry) const;
  void Keep(uint64_t id_hash, Account& account, absl::string_view body);
  void ForgetOldest(Entries& entries);

  Partition& partition_;
  int64_t bytes_ = 0;
  absl::btree_map<int, Entries> entries_by_shard_;
  absl::flat_hash_set<const Entry*, ByKey, ByKey> index_;
};

// For batches with an id. Each is kept until its client has the answer, or for the window, on the
// account of the definition that its first command is for.
class BatchMemory {
 public:
  // How much of a batch's answer one run of it has seen.
  struct Cursor {
    Micros time = 0;
    size_t bytes = 0;
  };

  explicit BatchMemory(Partition& partition) : partition_(partition) {}

  // RESOURCE_EXHAUSTED when the batch is new and the account has no room for its results.
  absl::Status CheckRoom(const BatchId& id, Account& account);
  // Marks the unsettled results that are known as duplicates. Call it each time before running some
  // of the share, since a retry may have run meanwhile. An error refuses the rest of the share.
  absl::Status Recall(const BatchShare& share, Cursor& cursor);
  // Keeps the results at these positions of the share, unless it has them.
  void Remember(const BatchShare& share, absl::Span<const uint32_t> positions, Account& account,
                Cursor& cursor);
  void Expire();
  void Clear();

  // Keeps the results of the shards that `is_wanted` accepts.
  bool Restore(const Record& record, absl::FunctionRef<bool(int shard)> is_wanted);
  void WriteCheckpoint(int shard, ByteWriter& out) const;

 private:
  // In both, `account` is null if it was restored, since a record does not name it.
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
