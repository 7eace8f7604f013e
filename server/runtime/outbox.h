// Messages between instances, delivered exactly once. A letter is committed with the step that
// sent it and numbered within its pair of shards; its delivery is committed with the step that
// took it; and the sender's shard keeps it, to send again after a restart, until told of that.
//
// Not thread-safe: an outbox belongs to one worker, and serves its shards.
#ifndef STATEHIVE_SERVER_RUNTIME_OUTBOX_H_
#define STATEHIVE_SERVER_RUNTIME_OUTBOX_H_

#include <cstdint>
#include <deque>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "server/runtime/records.h"

namespace statehive {

struct Route {
  auto operator<=>(const Route&) const = default;
  int from_shard = 0;
  int to_shard = 0;
};

struct Letter {
  Route route;
  uint64_t number = 0;
  std::string sender;
  Message message;
  // It tells its receiver that an earlier letter was not delivered; the data says which, and why.
  bool is_return = false;
};

struct Receipt {
  Route route;
  uint64_t number = 0;  // This one, and all before it.
};

void WriteReceipt(ByteWriter& out, const Receipt& receipt);
Receipt ReadReceipt(ByteReader& in, int shard_count);
void WriteLetter(ByteWriter& out, const Letter& letter);
Letter ReadLetter(ByteReader& in, int shard_count);

struct Mail {
  bool empty() const { return letters.empty() && receipts.empty(); }
  void Append(Mail other);

  std::vector<Letter> letters;
  std::vector<Receipt> receipts;
};

class Outbox {
 public:
  explicit Outbox(int shard_count) : shard_count_(shard_count) {}

  // RESOURCE_EXHAUSTED when the sender has too much under way already.
  absl::Status CheckRoom(absl::string_view sender, absl::Span<const Message> messages) const;
  void Send(int from_shard, absl::string_view sender, const Message& message, bool is_return,
            ByteWriter& journal);
  // Gives false for a letter that has been delivered before, or that follows one which was lost.
  bool Accept(const Letter& letter, ByteWriter& journal);
  void Acknowledge(const Receipt& receipt);
  // What to pass on once the records written so far are durable.
  Mail TakeOutgoing() { return std::exchange(outgoing_, {}); }

  // These records start with the number of their shard. False when one is damaged.
  bool Restore(const Record& record);
  // What this outbox has delivered, as receipts that recovery hands to the senders.
  std::vector<Receipt> Deliveries() const;
  // Queues every letter of the shard that has no receipt.
  void Resend(int shard);
  // Mail between nodes can be lost. Wherever no receipt has come since the last call, this queues
  // the first letter, and its receipt then brings the rest.
  void ResendStalled(absl::FunctionRef<bool(int shard)> is_served);
  void Forget(int shard);
  void WriteCheckpoint(int shard, ByteWriter& out) const;

 private:
  struct Channel {
    uint64_t last_number = 0;
    std::deque<Letter> unacknowledged;
    uint64_t awaited = 0;  // The first of those, when ResendStalled last looked.
    bool probing = false;
  };

  void Keep(Letter letter);

  int shard_count_;
  absl::btree_map<Route, Channel> channels_;
  absl::btree_map<Route, uint64_t> delivered_;
  absl::flat_hash_map<std::string, size_t> bytes_by_sender_;
  size_t bytes_ = 0;
  Mail outgoing_;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_RUNTIME_OUTBOX_H_
