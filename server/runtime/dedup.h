// Remembers results, so that a retry gets the first one and is not applied again. What is
// remembered is written to the journal in the same commit as what it tells of.
//
// Not thread-safe: a memory belongs to one worker, and serves its shards.
#ifndef STATEHIVE_SERVER_RUNTIME_DEDUP_H_
#define STATEHIVE_SERVER_RUNTIME_DEDUP_H_

#include <cstdint>
#include <deque>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "server/runtime/command.h"

namespace statehive {

// Tells commands apart, whatever process computes it. `id_hash` is that of the command's id.
uint64_t FingerprintCommand(const Command& command, uint64_t id_hash);

// All but its instance and its flags. It is read back as a duplicate.
void WriteResult(ByteWriter& out, const Result& result);
Result ReadResult(ByteReader& in);

// For commands with a request id. Each is kept for the whole window.
class RequestMemory {
 public:
  RequestMemory(Micros window, size_t max_bytes) : window_(window), max_bytes_(max_bytes) {}

  // Gives true when it has settled `result`: as a duplicate, or as a refusal.
  bool Recall(const Command& command, uint64_t id_hash, Micros now, Result& result);
  void Remember(int shard, const Command& command, uint64_t id_hash, const Result& result,
                Micros now, ByteWriter& journal);
  void Expire(Micros now);
  void Forget(int shard) { ForgetOlder(bodies_by_shard_[shard], kNever); }

  bool Restore(int shard, const Record& record);
  void WriteCheckpoint(int shard, ByteWriter& out) const;

 private:
  // The instance's id and the request's, as they start the record.
  static absl::string_view KeyOf(absl::string_view body);
  void Keep(int shard, absl::string_view body);
  void ForgetOlder(std::deque<std::string>& bodies, Micros time);

  Micros window_;
  size_t max_bytes_;
  size_t bytes_ = 0;
  absl::btree_map<int, std::deque<std::string>> bodies_by_shard_;  // Oldest first.
  absl::flat_hash_map<absl::string_view, absl::string_view> body_by_key_;
};

// For batches with an id. Each is kept until its client has the answer, or for the window.
class BatchMemory {
 public:
  BatchMemory(Micros window, size_t max_bytes, int shard_count)
      : window_(window), max_bytes_(max_bytes), shard_count_(shard_count) {}

  // Marks the results that are known as duplicates. An error refuses the whole share.
  absl::Status Recall(const BatchShare& share, Micros now);
  // Keeps the results that it does not have yet.
  void Remember(const BatchShare& share, Micros now, ByteWriter& journal);
  void Expire(Micros now);

  // Keeps the results of the shards that `is_wanted` accepts.
  bool Restore(const Record& record, absl::FunctionRef<bool(int shard)> is_wanted);
  void WriteCheckpoint(int shard, ByteWriter& out) const;

 private:
  struct Answer {
    uint64_t fingerprint = 0;
    Micros time = 0;
    std::string results;  // Each with its shard and its index among the commands.
  };
  struct Client {
    int64_t answered_through = 0;
    Micros last_seen = 0;
    absl::btree_map<int64_t, Answer> answers;
  };

  Client& Greet(const BatchId& id, Micros now);
  void Keep(const BatchId& id, uint64_t fingerprint, Micros time, absl::string_view results);
  void ForgetOldest(Client& client);

  Micros window_;
  size_t max_bytes_;
  int shard_count_;
  size_t bytes_ = 0;
  absl::flat_hash_map<std::string, Client> clients_;
  ByteWriter scratch_;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_RUNTIME_DEDUP_H_
