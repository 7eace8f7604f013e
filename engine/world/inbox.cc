#include "engine/world/inbox.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "engine/base/check.h"
#include "engine/base/text.h"

namespace statehive {
namespace {

void WriteHeldRecord(ByteWriter& out, const Envelope& envelope) {
  const size_t begin = BeginRecord(out, RecordKind::kMessageHeld);
  out.Text(envelope.message.to.string());
  WriteEnvelope(out, envelope);
  EndRecord(out, begin);
}

void ReleaseSender(Envelope& envelope) {
  if (envelope.backlog != nullptr)
    std::exchange(envelope.backlog, {})->Add(-BytesOf(envelope.message));
}

// Gives steps the message's trace and no caller, and returns what puts the earlier ones back.
auto TraceAs(const Envelope& envelope, Partition& partition) {
  return [&partition, earlier = std::exchange(partition.trace(), envelope.trace),
          caller = std::exchange(partition.caller(), {})] {
    partition.trace() = earlier;
    partition.caller() = caller;
  };
}

Mailbox* FindMailbox(Shard& shard, absl::string_view id) {
  if (shard.mailboxes.empty()) return nullptr;
  const auto found = shard.mailboxes.find(id);
  return found == shard.mailboxes.end() ? nullptr : &found->second;
}

// Wrong data is the sender's mistake, so it must not fault the receiver.
absl::Status CheckEventData(const Machine& receiver, const Message& message) {
  if (receiver.parts().types == nullptr) return absl::OkStatus();
  Value data = message.data;
  int64_t work = 0;
  return receiver.parts().types->FitEvent(message.name.string(), data, work);
}

bool IsThereAndFrozen(const std::optional<RowRef>& ref) {
  return ref.has_value() && IsFrozen(ref->row().status());
}

}  // namespace

Account& Inbox::Receive(const Envelope& envelope) {
  Shard& shard = partition_.shard(envelope.shards.to_shard);
  if (!shard.served || !partition_.outbox().Accept(envelope, partition_.records())) {
    return partition_.no_account();
  }
  const absl::string_view id = envelope.message.to.string();
  const absl::Cleanup traced = TraceAs(envelope, partition_);
  // What a parent orders is never held, since it also applies to a child that is paused.
  if (const auto order = FamilyMessage::Of(envelope.message);
      order.has_value() && !order->is_for_parent()) {
    Account& account = nursery_.Obey(envelope, *order);
    Release(shard, id);
    return account;
  }
  const uint64_t hash = HashId(id);
  std::optional<RowRef> ref = shard.Find(hash, id);
  if (ReturnIfOutOfReach(envelope, ref)) return partition_.no_account();
  Account& account = ref.has_value() ? ref->table->account() : partition_.no_account();
  const Mailbox* earlier = FindMailbox(shard, id);
  if (earlier == nullptr && (!ref.has_value() || partition_.accounts().IsWithinShare(account))) {
    ref = partition_.Open(hash, id);
    if (!IsThereAndFrozen(ref)) {
      Deliver(envelope, ref);
      return account;
    }
  }
  const bool is_frozen = IsThereAndFrozen(ref);
  if (!HasRoom(envelope, earlier, account, is_frozen)) {
    Return(envelope, "mailbox-full", "it has its limit of messages waiting");
    return account;
  }
  Envelope held = envelope;
  if (is_frozen) held.backlog = nullptr;  // Do not charge the sender for the receiver's pause.
  WriteHeldRecord(partition_.records(), held);
  Mailbox& mailbox = Hold(shard, std::move(held), account);
  if (!is_frozen) Queue(mailbox, id);
  return account;
}

bool Inbox::ReturnIfOutOfReach(const Envelope& envelope, const std::optional<RowRef>& receiver) {
  if (envelope.reach.is_undefined() ||
      (receiver.has_value() ? IsWithinReach(envelope.reach, receiver->table->definition()->name)
                            : !envelope.reach.items().empty())) {
    return false;
  }
  constexpr absl::string_view kWhy = "it is outside the sender's scope";
  partition_.options().on_refusal("",
                                  absl::StrCat("a message from ", Quote(envelope.sender), " to ",
                                               Quote(envelope.message.to.string())),
                                  absl::PermissionDeniedError(kWhy));
  Return(envelope, "forbidden", kWhy);
  return true;
}

bool Inbox::HasRoom(const Envelope& envelope, const Mailbox* mailbox, const Account& account,
                    bool is_frozen) {
  // A return always fits: it cannot be returned itself, and there is at most one per message sent.
  // So does a message that still counts against its sender, whose limits bound it.
  if (envelope.is_return || (envelope.backlog != nullptr && !is_frozen)) return true;
  const int64_t bytes = BytesOf(envelope.message) + (mailbox == nullptr ? 0 : mailbox->bytes);
  return (!is_frozen || bytes <= kMaxMessageBytesOfAnInstance) &&
         partition_.memory().MayHoldMore(account.held_message_bytes, BytesOf(envelope.message));
}

Mailbox& Inbox::Hold(Shard& shard, Envelope envelope, Account& account) {
  Mailbox& mailbox = shard.mailboxes[envelope.message.to.string()];
  if (mailbox.account == nullptr) mailbox.account = &account;
  const int64_t bytes = BytesOf(envelope.message);
  if (envelope.backlog != nullptr) envelope.backlog->Add(bytes);
  mailbox.bytes += bytes;
  mailbox.account->held_message_bytes += bytes;
  ++mailbox.account->held_messages;
  mailbox.envelopes.push_back(std::move(envelope));
  return mailbox;
}

Envelope Inbox::Take(Shard& shard, absl::string_view id) {
  const auto found = shard.mailboxes.find(id);
  Check(found != shard.mailboxes.end(), "a message is taken only from a mailbox that has one");
  Mailbox& mailbox = found->second;
  Envelope envelope = std::move(mailbox.envelopes.front());
  mailbox.envelopes.pop_front();
  ReleaseSender(envelope);
  mailbox.bytes -= BytesOf(envelope.message);
  mailbox.account->held_message_bytes -= BytesOf(envelope.message);
  --mailbox.account->held_messages;
  if (mailbox.envelopes.empty()) shard.mailboxes.erase(found);
  return envelope;
}

void Inbox::Queue(Mailbox& mailbox, absl::string_view id) {
  if (std::exchange(mailbox.is_queued, true)) return;
  mailbox.account->mailboxes.emplace_back(id);
  partition_.accounts().Wake(*mailbox.account);
}

bool Inbox::DeliverFromMailbox(Shard& shard, absl::string_view id) {
  Mailbox* mailbox = FindMailbox(shard, id);
  if (mailbox == nullptr || !shard.served) return false;
  const std::optional<RowRef> ref = partition_.Open(HashId(id), id);
  if (IsThereAndFrozen(ref)) {
    if (std::exchange(mailbox->is_queued, false))
      std::ranges::for_each(mailbox->envelopes, ReleaseSender);
    return false;
  }
  const size_t begin = BeginRecord(partition_.records(), RecordKind::kMessageTaken);
  partition_.records().Text(id);
  EndRecord(partition_.records(), begin);
  Deliver(Take(shard, id), ref);
  return FindMailbox(shard, id) != nullptr;
}

void Inbox::DeliverNext(Account& account) {
  std::string id = std::move(account.mailboxes.front());
  account.mailboxes.pop_front();
  if (DeliverFromMailbox(partition_.ShardOf(HashId(id)), id))
    account.mailboxes.push_back(std::move(id));
}

void Inbox::Release(Shard& shard, absl::string_view id) {
  const Mailbox* mailbox = FindMailbox(shard, id);
  if (mailbox == nullptr || mailbox->is_queued) return;
  // Deliver held messages before the caller's next command, unless that would hold others up.
  const int64_t enough = partition_.work() + Environment::kStepBudget * 4;
  while (DeliverFromMailbox(shard, id)) {
    if (partition_.work() > enough && !partition_.clock().manual())
      return Queue(*FindMailbox(shard, id), id);
  }
}

void Inbox::Deliver(const Envelope& envelope, const std::optional<RowRef>& receiver) {
  const absl::Cleanup traced = TraceAs(envelope, partition_);
  if (envelope.message.data.is_array()) {
    const std::optional<FamilyMessage> news = FamilyMessage::Of(envelope.message);
    if (news.has_value() && receiver.has_value()) nursery_.Report(envelope, *news, *receiver);
    return;
  }
  // The id may have gone to another instance while the message was held.
  if (ReturnIfOutOfReach(envelope, receiver)) return;
  const absl::string_view name = envelope.message.name.string();
  if (!receiver.has_value()) {
    if (!envelope.is_return) return Return(envelope, "not-found", "there is no such instance");
    ++partition_.schedule_stats().undelivered_sends_of_the_deleted;
    return;
  }
  DefinitionStats& stats = receiver->table->stats();
  if (envelope.is_return) {
    ++stats.undelivered_sends;
    partition_.Begin(*receiver).ReportUndelivered(envelope.message.data, name);
  } else if (const RunStatus status = receiver->row().status(); IsFinished(status)) {
    return Return(envelope, "finished", absl::StrCat("its status is ", RunStatusName(status)));
  } else if (const absl::Status fits = CheckEventData(receiver->table->machine(), envelope.message);
             !fits.ok()) {
    return Return(envelope, "invalid", fits.message());
  } else {
    if (const auto& explain = partition_.options().explain) {
      explain(absl::StrCat("event ", name, " from ", envelope.sender));
    }
    Stepper& stepper = partition_.Begin(*receiver);
    const Outcome outcome = stepper.SendEvent(name, envelope.message.data, envelope.sender);
    ++stats.events[static_cast<int>(stepper.context().failed() ? Outcome::kError : outcome)];
    const bool failed = stepper.context().failed();
    partition_.ConcludeUnattended();
    if (!failed && (outcome != Outcome::kApplied || stepper.impact() == Impact::kHidden)) {
      partition_.RecordRefusal(*receiver, stepper.cause(), outcome, [&] {
        return ExplainOutcome(receiver->table->machine(), stepper.context(), name, outcome);
      });
    }
    return partition_.Keep(*receiver);
  }
  partition_.ConcludeUnattended();
  partition_.Keep(*receiver);
}

void Inbox::Return(const Envelope& envelope, absl::string_view reason, absl::string_view why) {
  const absl::string_view receiver = envelope.message.to.string();
  Value data = Value::Object();
  data.Set("to", envelope.message.to);
  data.Set("event", envelope.message.name);
  data.Set("reason", Value::String(reason));
  const std::string detail = absl::StrCat(Quote(envelope.message.name.string()), " did not reach ",
                                          Quote(receiver), ": ", why);
  partition_.outbox().Send(envelope.shards.to_shard, receiver, /*of_definition=*/nullptr,
                           {Value::String(envelope.sender), Value::String(detail), data},
                           partition_.records());
}

bool Inbox::Restore(Shard& shard, const Record& record) {
  ByteReader in(record.body);
  const absl::string_view id = in.Text();
  if (record.kind == RecordKind::kMessageTaken) {
    if (FindMailbox(shard, id) == nullptr) return false;
    Take(shard, id);
    return true;
  }
  Envelope envelope = ReadEnvelope(in, partition_.shard_count());
  if (!in.ok() || envelope.message.to.string() != id) return false;
  Hold(shard, std::move(envelope), partition_.AccountOfInstance(HashId(id), id));
  return true;
}

void Inbox::Serve(Shard& shard) {
  std::vector<absl::string_view> ids;
  for (const auto& [id, mailbox] : shard.mailboxes) {
    if (!IsThereAndFrozen(shard.Find(HashId(id), id))) ids.push_back(id);
  }
  std::ranges::sort(ids);
  for (const absl::string_view id : ids) Queue(*FindMailbox(shard, id), id);
}

void Inbox::Forget(Shard& shard) {
  std::vector<std::string> ids;
  for (const auto& [id, mailbox] : shard.mailboxes) ids.push_back(id);
  for (const std::string& id : ids) {
    while (FindMailbox(shard, id) != nullptr) Take(shard, id);
  }
}

void Inbox::WriteCheckpoint(const Shard& shard, ByteWriter& out) {
  for (const auto& [id, mailbox] : shard.mailboxes) {
    for (const Envelope& envelope : mailbox.envelopes) WriteHeldRecord(out, envelope);
  }
}

}  // namespace statehive
