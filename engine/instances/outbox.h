// Messages between instances, delivered exactly once. A envelope is committed with the step that
// sent it and numbered within its pair of shards; its delivery is committed with the step that
// took it; and the sender's shard keeps it, to send again after a restart, until told of that.
//
// Not thread-safe: an outbox belongs to one worker, and serves its shards.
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

// The bytes of messages that have been sent and not yet taken: of an instance, which are also its
// definition's, which are also its worker's. A receiver's worker holds on to them until it gets
// round to a message, so a fast sender is stopped and not its slow receiver. Thread-safe.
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

// The most that one instance may have under way, and the most that is held for one.
inline constexpr int64_t kMaxMessageBytesOfAnInstance = 4 << 20;
int64_t BytesOf(const Message& message);

struct Envelope {
  ShardPair shards;
  uint64_t number = 0;
  std::string sender;
  Message message;
  // It tells its receiver that an earlier envelope was not delivered; the data says which, and why.
  bool is_return = false;
  std::shared_ptr<Backlog> backlog;  // Its sender's. Null if it has come from another node.
};

struct Ack {
  ShardPair shards;
  uint64_t number = 0;  // This one, and all before it.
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

  // For all the messages of a definition.
  std::shared_ptr<Backlog> NewBacklog() const { return std::make_shared<Backlog>(backlog_); }
  // RESOURCE_EXHAUSTED when the sender, or its definition, has too much under way already.
  absl::Status CheckRoom(absl::string_view sender, const Backlog& of_definition,
                         absl::Span<const Message> messages) const;
  // `of_definition` is null for a return.
  void Send(int from_shard, absl::string_view sender, const std::shared_ptr<Backlog>& of_definition,
            const Message& message, ByteWriter& journal);
  // Gives false for a envelope that has been delivered before, or that follows one which was lost.
  bool Accept(const Envelope& envelope, ByteWriter& journal);
  void Acknowledge(const Ack& ack);
  // What to pass on once the records written so far are durable.
  MessageBatch TakeOutgoing() { return std::exchange(outgoing_, {}); }

  // These records start with the number of their shard. False when one is damaged.
  bool Restore(const Record& record);
  // What this outbox has delivered, as acks that recovery hands to the senders.
  std::vector<Ack> Deliveries() const;
  // Queues every envelope of the shard that has no ack.
  void Resend(int shard);
  // MessageBatch between nodes can be lost. Wherever no ack has come since the last call, this
  // queues the first envelope, and its ack then brings the rest.
  void ResendStalled(absl::FunctionRef<bool(int shard)> is_served);
  void Forget(int shard);
  void Tidy();
  void WriteCheckpoint(int shard, ByteWriter& out) const;

 private:
  struct Channel {
    uint64_t last_number = 0;
    std::deque<Envelope> unacknowledged;
    uint64_t awaited = 0;  // The first of those, when ResendStalled last looked.
    bool probing = false;
  };

  const Envelope& Keep(Envelope envelope, const std::shared_ptr<Backlog>& of_definition);

  int shard_count_;
  int64_t room_bytes_;
  absl::btree_map<ShardPair, Channel> channels_;
  absl::btree_map<ShardPair, uint64_t> delivered_;
  absl::flat_hash_map<std::string, std::shared_ptr<Backlog>> backlog_by_sender_;
  std::shared_ptr<Backlog> backlog_ = std::make_shared<Backlog>();
  MessageBatch outgoing_;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_INSTANCES_OUTBOX_H_
