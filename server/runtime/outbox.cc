#include "server/runtime/outbox.h"

#include <algorithm>
#include <iterator>

#include "absl/strings/str_cat.h"
#include "engine/base/check.h"
#include "server/runtime/accounts.h"
#include "server/runtime/id_index.h"

namespace statehive {
namespace {

// With no letter, it only says how far the numbers have got.
void WriteLetterRecord(ByteWriter& out, Route route, uint64_t number, const Letter* letter) {
  const size_t begin = BeginRecord(out, RecordKind::kLetter);
  if (letter != nullptr) {
    WriteLetter(out, *letter);
  } else {
    WriteReceipt(out, {route, number});
  }
  EndRecord(out, begin);
}

void WriteDeliveryRecord(ByteWriter& out, Route route, uint64_t number) {
  const size_t begin = BeginRecord(out, RecordKind::kDelivery);
  out.Varint(route.to_shard);
  out.Varint(route.from_shard);
  out.Varint(number);
  EndRecord(out, begin);
}

}  // namespace

int64_t BytesOf(const Message& message) {
  constexpr size_t kBytesOfAnyLetter = 256;
  return static_cast<int64_t>(kBytesOfAnyLetter + message.name.byte_size() +
                              message.data.byte_size());
}

void WriteReceipt(ByteWriter& out, const Receipt& receipt) {
  out.Varint(receipt.route.from_shard);
  out.Varint(receipt.route.to_shard);
  out.Varint(receipt.number);
}

Receipt ReadReceipt(ByteReader& in, int shard_count) {
  return {{in.Below(shard_count), in.Below(shard_count)}, in.Varint()};
}

void WriteLetter(ByteWriter& out, const Letter& letter) {
  WriteReceipt(out, {letter.route, letter.number});
  out.Byte(letter.is_return ? 1 : 0);
  out.Text(letter.sender);
  out.Text(letter.message.to.string());
  out.Text(letter.message.name.string());
  out.Data(letter.message.data);
}

Letter ReadLetter(ByteReader& in, int shard_count) {
  const Receipt head = ReadReceipt(in, shard_count);
  const bool is_return = in.Byte() != 0;
  Letter letter{head.route,
                head.number,
                std::string(in.Text()),
                {Value::String(in.Text()), Value::String(in.Text()), in.Data()},
                is_return};
  if (ShardOfHash(HashId(letter.message.to.string()), shard_count) != head.route.to_shard)
    in.Reject();
  return letter;
}

void Mail::Append(Mail other) {
  std::ranges::move(other.letters, std::back_inserter(letters));
  std::ranges::move(other.receipts, std::back_inserter(receipts));
}

absl::Status Outbox::CheckRoom(absl::string_view sender, const Backlog& of_definition,
                               absl::Span<const Message> messages) const {
  int64_t bytes = 0;
  for (const Message& message : messages) bytes += BytesOf(message);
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

const Letter& Outbox::Keep(Letter letter, const std::shared_ptr<Backlog>& of_definition) {
  if (letter.is_return) {
    letter.backlog = backlog_;  // Its "sender" did not ask to send it.
  } else {
    std::shared_ptr<Backlog>& own = backlog_by_sender_[letter.sender];
    if (own == nullptr) own = std::make_shared<Backlog>(of_definition);
    letter.backlog = own;
  }
  letter.backlog->Add(BytesOf(letter.message));
  return channels_[letter.route].unacknowledged.emplace_back(std::move(letter));
}

void Outbox::Send(int from_shard, absl::string_view sender,
                  const std::shared_ptr<Backlog>& of_definition, const Message& message,
                  ByteWriter& journal) {
  const Route route{from_shard, ShardOfHash(HashId(message.to.string()), shard_count_)};
  const Letter& letter = Keep({route, ++channels_[route].last_number, std::string(sender), message,
                               /*is_return=*/of_definition == nullptr},
                              of_definition);
  WriteLetterRecord(journal, route, letter.number, &letter);
  outgoing_.letters.push_back(letter);
}

bool Outbox::Accept(const Letter& letter, ByteWriter& journal) {
  uint64_t& delivered = delivered_[letter.route];
  if (letter.number > delivered + 1) return false;
  outgoing_.receipts.push_back({letter.route, letter.number});
  if (letter.number <= delivered) return false;
  delivered = letter.number;
  WriteDeliveryRecord(journal, letter.route, letter.number);
  return true;
}

void Outbox::Acknowledge(const Receipt& receipt) {
  const auto channel = channels_.find(receipt.route);
  if (channel == channels_.end()) return;
  std::deque<Letter>& letters = channel->second.unacknowledged;
  for (; !letters.empty() && letters.front().number <= receipt.number; letters.pop_front()) {
    const Letter& letter = letters.front();
    letter.backlog->Add(-BytesOf(letter.message));
    Check(letter.backlog->bytes >= 0, "a backlog loses only what it has gained");
    if (letter.backlog->bytes == 0 && !letter.is_return) backlog_by_sender_.erase(letter.sender);
  }
  if (receipt.number >= channel->second.awaited && std::exchange(channel->second.probing, false)) {
    std::ranges::copy(letters, std::back_inserter(outgoing_.letters));
  }
}

bool Outbox::Restore(const Record& record) {
  ByteReader in(record.body);
  const auto [route, number] = ReadReceipt(in, shard_count_);
  if (record.kind == RecordKind::kDelivery) {
    delivered_[{route.to_shard, route.from_shard}] = number;
    return in.ok();
  }
  channels_[route].last_number = number;
  if (in.empty()) return in.ok();
  in = ByteReader(record.body);
  Letter letter = ReadLetter(in, shard_count_);
  if (in.ok()) Keep(std::move(letter), backlog_);
  return in.ok();
}

std::vector<Receipt> Outbox::Deliveries() const {
  std::vector<Receipt> receipts;
  receipts.reserve(delivered_.size());
  for (const auto& [route, number] : delivered_) receipts.push_back({route, number});
  return receipts;
}

void Outbox::Resend(int shard) {
  for (const auto& [route, channel] : channels_) {
    if (route.from_shard != shard) continue;
    std::ranges::copy(channel.unacknowledged, std::back_inserter(outgoing_.letters));
  }
}

void Outbox::ResendStalled(absl::FunctionRef<bool(int shard)> is_served) {
  for (auto& [route, channel] : channels_) {
    if (channel.unacknowledged.empty() || !is_served(route.from_shard)) continue;
    const uint64_t first = channel.unacknowledged.front().number;
    if (std::exchange(channel.awaited, first) != first) continue;
    channel.probing = true;
    outgoing_.letters.push_back(channel.unacknowledged.front());
  }
}

void Outbox::Forget(int shard) {
  for (int other = 0; other < shard_count_; ++other) {
    Acknowledge({{shard, other}, UINT64_MAX});
    channels_.erase({shard, other});
    delivered_.erase({other, shard});
  }
}

// These are of senders whose last message was taken after its receipt had come.
void Outbox::Tidy() {
  absl::erase_if(backlog_by_sender_, [](const auto& entry) { return entry.second->bytes == 0; });
}

void Outbox::WriteCheckpoint(int shard, ByteWriter& out) const {
  for (const auto& [route, channel] : channels_) {
    if (route.from_shard != shard) continue;
    for (const Letter& letter : channel.unacknowledged) {
      WriteLetterRecord(out, route, letter.number, &letter);
    }
    WriteLetterRecord(out, route, channel.last_number, nullptr);
  }
  for (const auto& [route, number] : delivered_) {
    if (route.to_shard == shard) WriteDeliveryRecord(out, route, number);
  }
}

}  // namespace statehive
