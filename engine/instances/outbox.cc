#include "engine/instances/outbox.h"

#include <algorithm>
#include <iterator>

#include "absl/strings/str_cat.h"
#include "engine/base/check.h"
#include "engine/instances/accounts.h"
#include "engine/instances/id_index.h"
#include "engine/step/family.h"

namespace statehive {
namespace {

constexpr uint8_t kIsReturn = 1;
constexpr uint8_t kIsTraced = 2;
constexpr uint8_t kHasReach = 4;

// With a null `envelope`, the record holds only the last number used.
void WriteSentRecord(ByteWriter& out, ShardPair shards, uint64_t number, const Envelope* envelope) {
  const size_t begin = BeginRecord(out, RecordKind::kMessageSent);
  if (envelope != nullptr) {
    WriteEnvelope(out, *envelope);
  } else {
    WriteAck(out, {shards, number});
  }
  EndRecord(out, begin);
}

void WriteDeliveryRecord(ByteWriter& out, ShardPair shards, uint64_t number) {
  const size_t begin = BeginRecord(out, RecordKind::kDelivery);
  out.Varint(shards.to_shard);
  out.Varint(shards.from_shard);
  out.Varint(number);
  EndRecord(out, begin);
}

}  // namespace

int64_t BytesOf(const Message& message) {
  constexpr size_t kBytesOfAnyMessage = 256;
  return static_cast<int64_t>(kBytesOfAnyMessage + message.name.byte_size() +
                              message.data.byte_size());
}

void WriteAck(ByteWriter& out, const Ack& ack) {
  out.Varint(ack.shards.from_shard);
  out.Varint(ack.shards.to_shard);
  out.Varint(ack.number);
}

Ack ReadAck(ByteReader& in, int shard_count) {
  return {{in.Below(shard_count), in.Below(shard_count)}, in.Varint()};
}

void WriteEnvelope(ByteWriter& out, const Envelope& envelope) {
  WriteAck(out, {envelope.shards, envelope.number});
  out.Byte((envelope.is_return ? kIsReturn : 0) | (envelope.trace.is_string() ? kIsTraced : 0) |
           (envelope.reach.is_array() ? kHasReach : 0));
  out.Text(envelope.sender);
  out.Text(envelope.message.to.string());
  out.Text(envelope.message.name.string());
  out.Data(envelope.message.data);
  if (envelope.trace.is_string()) out.Data(envelope.trace);
  if (envelope.reach.is_array()) out.Data(envelope.reach);
}

Envelope ReadEnvelope(ByteReader& in, int shard_count) {
  const Ack head = ReadAck(in, shard_count);
  const uint8_t flags = in.Byte();
  Envelope envelope{head.shards,
                    head.number,
                    std::string(in.Text()),
                    {Value::String(in.Text()), Value::String(in.Text()), in.Data()},
                    (flags & kIsReturn) != 0,
                    (flags & kIsTraced) != 0 ? in.Data() : Value(),
                    (flags & kHasReach) != 0 ? in.Data() : Value()};
  if (ShardOfHash(HashId(envelope.message.to.string()), shard_count) != head.shards.to_shard)
    in.Reject();
  return envelope;
}

std::vector<MessageBatch> SplitByPlace(MessageBatch messages,
                                       absl::Span<const uint16_t> place_of_shard,
                                       size_t place_count) {
  std::vector<MessageBatch> by_place(place_count);
  for (Envelope& envelope : messages.envelopes) {
    by_place[place_of_shard[envelope.shards.to_shard]].envelopes.push_back(std::move(envelope));
  }
  for (const Ack& ack : messages.acks)
    by_place[place_of_shard[ack.shards.from_shard]].acks.push_back(ack);
  return by_place;
}

void MessageBatch::Append(MessageBatch other) {
  std::ranges::move(other.envelopes, std::back_inserter(envelopes));
  std::ranges::move(other.acks, std::back_inserter(acks));
}

absl::Status Outbox::CheckRoom(absl::string_view sender, const Backlog& of_definition,
                               absl::Span<const Message> messages) const {
  int64_t bytes = 0;
  for (const Message& message : messages) bytes += IsFamilyNotice(message) ? 0 : BytesOf(message);
  if (bytes == 0) return absl::OkStatus();
  const auto own = backlog_by_sender_.find(sender);
  if (bytes + (own == backlog_by_sender_.end() ? 0 : own->second->bytes.load()) >
      kMaxMessageBytesOfAnInstance) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "it sends faster than its messages are delivered, and would pass the limit of ",
        kMaxMessageBytesOfAnInstance, " bytes under way"));
  }
  if (HasShareOfRoom(of_definition.bytes + bytes, backlog_->bytes + bytes, room_bytes_)) {
    return absl::OkStatus();
  }
  return absl::ResourceExhaustedError(absl::StrCat(
      "its definition sends faster than its messages are delivered, and has used its share of the ",
      room_bytes_, " bytes that a thread may have under way"));
}

const Envelope& Outbox::Keep(Envelope envelope, const std::shared_ptr<Backlog>& of_definition) {
  if (envelope.is_return) {
    envelope.backlog = backlog_;  // A return is not charged to its nominal sender.
  } else {
    std::shared_ptr<Backlog>& own = backlog_by_sender_[envelope.sender];
    if (own == nullptr) own = std::make_shared<Backlog>(of_definition);
    envelope.backlog = own;
  }
  envelope.backlog->Add(BytesOf(envelope.message));
  return channels_[envelope.shards].unacknowledged.emplace_back(std::move(envelope));
}

void Outbox::Send(int from_shard, absl::string_view sender,
                  const std::shared_ptr<Backlog>& of_definition, const Message& message,
                  ByteWriter& records, const Value& trace, Value reach) {
  const ShardPair shards{from_shard, ShardOfHash(HashId(message.to.string()), shard_count_)};
  const Envelope& envelope = Keep(
      {shards, ++channels_[shards].last_number, std::string(sender), message,
       /*is_return=*/of_definition == nullptr || IsFamilyNotice(message), trace, std::move(reach)},
      of_definition);
  WriteSentRecord(records, shards, envelope.number, &envelope);
  outgoing_.envelopes.push_back(envelope);
}

bool Outbox::Accept(const Envelope& envelope, ByteWriter& records) {
  uint64_t& delivered = delivered_[envelope.shards];
  if (envelope.number > delivered + 1) return false;
  outgoing_.acks.push_back({envelope.shards, envelope.number});
  if (envelope.number <= delivered) return false;
  delivered = envelope.number;
  WriteDeliveryRecord(records, envelope.shards, envelope.number);
  return true;
}

void Outbox::Acknowledge(const Ack& ack) {
  const auto channel = channels_.find(ack.shards);
  if (channel == channels_.end()) return;
  std::deque<Envelope>& envelopes = channel->second.unacknowledged;
  for (; !envelopes.empty() && envelopes.front().number <= ack.number; envelopes.pop_front()) {
    const Envelope& envelope = envelopes.front();
    envelope.backlog->Add(-BytesOf(envelope.message));
    Check(envelope.backlog->bytes >= 0, "a backlog loses only what it has gained");
    if (envelope.backlog->bytes == 0 && !envelope.is_return)
      backlog_by_sender_.erase(envelope.sender);
  }
  if (ack.number >= channel->second.awaited && std::exchange(channel->second.probing, false)) {
    std::ranges::copy(envelopes, std::back_inserter(outgoing_.envelopes));
  }
}

void Outbox::WriteAcknowledgements(ByteWriter& records) {
  if (unrecorded_.empty()) return;
  const size_t begin = BeginRecord(records, RecordKind::kAcknowledgement);
  for (const auto& [shards, number] : unrecorded_) WriteAck(records, {shards, number});
  EndRecord(records, begin);
  unrecorded_.clear();
}

bool Outbox::Restore(const Record& record) {
  ByteReader in(record.body);
  const auto [shards, number] = ReadAck(in, shard_count_);
  if (record.kind == RecordKind::kDelivery) {
    delivered_[{shards.to_shard, shards.from_shard}] = number;
    return in.ok();
  }
  channels_[shards].last_number = number;
  if (in.empty()) return in.ok();
  in = ByteReader(record.body);
  Envelope envelope = ReadEnvelope(in, shard_count_);
  if (in.ok()) Keep(std::move(envelope), backlog_);
  return in.ok();
}

std::vector<Ack> Outbox::Deliveries() const {
  std::vector<Ack> acks;
  acks.reserve(delivered_.size());
  for (const auto& [shards, number] : delivered_) acks.push_back({shards, number});
  return acks;
}

void Outbox::Resend(int shard) {
  for (const auto& [shards, channel] : channels_) {
    if (shards.from_shard != shard) continue;
    std::ranges::copy(channel.unacknowledged, std::back_inserter(outgoing_.envelopes));
  }
}

void Outbox::ResendStalled(absl::FunctionRef<bool(int shard)> is_served) {
  for (auto& [shards, channel] : channels_) {
    if (channel.unacknowledged.empty() || !is_served(shards.from_shard)) continue;
    const uint64_t first = channel.unacknowledged.front().number;
    if (std::exchange(channel.awaited, first) != first) continue;
    channel.probing = true;
    outgoing_.envelopes.push_back(channel.unacknowledged.front());
  }
}

void Outbox::Forget(int shard) {
  for (int other = 0; other < shard_count_; ++other) {
    Acknowledge({{shard, other}, UINT64_MAX});
    channels_.erase({shard, other});
    delivered_.erase({other, shard});
  }
}

// Drops the backlogs that Acknowledge could not, because a message was still in a mailbox.
void Outbox::Tidy() {
  absl::erase_if(backlog_by_sender_, [](const auto& entry) { return entry.second->bytes == 0; });
}

void Outbox::WriteCheckpoint(int shard, ByteWriter& out) const {
  for (const auto& [shards, channel] : channels_) {
    if (shards.from_shard != shard) continue;
    for (const Envelope& envelope : channel.unacknowledged) {
      WriteSentRecord(out, shards, envelope.number, &envelope);
    }
    WriteSentRecord(out, shards, channel.last_number, nullptr);
  }
  for (const auto& [shards, number] : delivered_) {
    if (shards.to_shard == shard) WriteDeliveryRecord(out, shards, number);
  }
}

}  // namespace statehive
