// Sends messages between instances, exactly once. A message is numbered within its pair of shards,
// and recorded with the step that sent it. Its delivery is recorded with the step that took it. The
// sender's shard keeps the message until it is acknowledged, to resend it after a restart.
//
// Not thread-safe: an outbox belongs to one world.
#ifndef STATEHIVE_ENGINE_INSTANCES_OUTBOX_H_
#define STATEHIVE_ENGINE_INSTANCES_OUTBOX_H_

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "engine/records/records.h"

namespace statehive {

struct ShardPair {
  auto operator<=>(const ShardPair&) const = default;
  int from_shard = 0;
  int to_shard = 0;
};

// Counts the bytes of messages that have been sent and not yet taken. An instance's backlog is part
// of its definition's, which is part of its world's. A message counts until its receiver takes it,
// so the limits stop a fast sender and not its slow receiver. Thread-safe.
struct Backlog {
  explicit Backlog(std::shared_ptr<Backlog> part_of = nullptr) : whole(std::move(part_of)) {}
  void Add(int64_t more) {
    for (Backlog* next = this; next != nullptr; next = next->whole.get()) {
      next->bytes.fetch_add(more, std::memory_order_relaxed);
    }
  }

  const std::shared_ptr<Backlog> whole;
  std::atomic<int64_t> bytes = 0;
};

// Limits both an instance's undelivered messages and the mailbox of a frozen instance.
inline constexpr int64_t kMaxMessageBytesOfAnInstance = 4 << 20;
int64_t BytesOf(const Message& message);

// A message with its sender and number.
struct Envelope {
  ShardPair shards;
  uint64_t number = 0;
  std::string sender;
  Message message;
  // Set if it reports that an earlier message was not delivered. The data says which, and why.
  // Also set on a notice between a parent and its child, which no limit refuses either.
  bool is_return = false;
  Value trace;
  // If the sender is within a scope: an array of patterns, for the definitions that the receiver
  // may have. It is empty if the receiver's id is outside the scope.
  Value reach;
  std::shared_ptr<Backlog> backlog;  // The sender's. Null if the message came from another node.
};

struct Ack {
  ShardPair shards;
  uint64_t number = 0;  // Acknowledges this message and all earlier ones.
};

void WriteAck(ByteWriter& out, const Ack& ack);
Ack ReadAck(ByteReader& in, int shard_count);
void WriteEnvelope(ByteWriter& out, const Envelope& envelope);
Envelope ReadEnvelope(ByteReader& in, int shard_count);

struct MessageBatch {
  bool empty() const { return envelopes.empty() && acks.empty(); }
  void Append(MessageBatch other);

  std::vector<Envelope> envelopes;
  std::vector<Ack> acks;
};

// Sorts messages by the place that serves their receiver, and acknowledgements by the place that
// serves the sender.
std::vector<MessageBatch> SplitByPlace(MessageBatch messages,
                                       absl::Span<const uint16_t> place_of_shard,
                                       size_t place_count);

class Outbox {
 public:
  Outbox(int shard_count, int64_t room_bytes)
      : shard_count_(shard_count), room_bytes_(room_bytes) {}

  // Makes the backlog for one definition's messages.
  std::shared_ptr<Backlog> NewBacklog() const { return std::make_shared<Backlog>(backlog_); }
  // RESOURCE_EXHAUSTED when the sender, or its definition, has too much under way already.
  absl::Status CheckRoom(absl::string_view sender, const Backlog& of_definition,
                         absl::Span<const Message> messages) const;
  // A null `of_definition` marks the message as a return; see Envelope::is_return.
  void Send(int from_shard, absl::string_view sender, const std::shared_ptr<Backlog>& of_definition,
            const Message& message, ByteWriter& records, const Value& trace = {}, Value reach = {});
  // Returns false for a message that was already delivered, or that follows a lost one.
  bool Accept(const Envelope& envelope, ByteWriter& records);
  void Acknowledge(const Ack& ack);
  // Records how far messages have been acknowledged since the last call. A node of a cluster needs
  // this, because its heir does not read the receivers' logs.
  void WriteAcknowledgements(ByteWriter& records);
  void NoteAcknowledgement(const Ack& ack) { unrecorded_[ack.shards] = ack.number; }
  // What to pass on once the records written so far are durable.
  MessageBatch TakeOutgoing() { return std::exchange(outgoing_, {}); }

  // Restores a kMessageSent or kDelivery record, which starts with its shard. False if damaged.
  bool Restore(const Record& record);
  // Acknowledgements of all that was delivered here, which recovery hands to the senders.
  std::vector<Ack> Deliveries() const;
  // Queues every unacknowledged message that the shard has sent.
  void Resend(int shard);
  // Messages between nodes can be lost. For each pair of shards with no acknowledgement since the
  // last call, this resends the oldest message. The rest follow once that one is acknowledged.
  void ResendStalled(absl::FunctionRef<bool(int shard)> is_served);
  void Forget(int shard);
  void Tidy();
  void WriteCheckpoint(int shard, ByteWriter& out) const;

 private:
  struct Channel {
    uint64_t last_number = 0;
    std::deque<Envelope> unacknowledged;
    uint64_t awaited = 0;  // The oldest unacknowledged number when ResendStalled last ran.
    bool probing = false;
  };

  const Envelope& Keep(Envelope envelope, const std::shared_ptr<Backlog>& of_definition);

  int shard_count_;
  int64_t room_bytes_;
  absl::btree_map<ShardPair, Channel> channels_;
  absl::btree_map<ShardPair, uint64_t> delivered_;
  absl::btree_map<ShardPair, uint64_t> unrecorded_;
  absl::flat_hash_map<std::string, std::shared_ptr<Backlog>> backlog_by_sender_;
  std::shared_ptr<Backlog> backlog_ = std::make_shared<Backlog>();
  MessageBatch outgoing_;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_INSTANCES_OUTBOX_H_
