// Delivers messages to their receivers. If a receiver is paused, or its definition has had its
// share of the time, the message goes into the receiver's mailbox. Mailboxes are recorded, so later
// messages for other instances need not wait.
//
// Not thread-safe: an inbox belongs to one world.
#ifndef STATEHIVE_ENGINE_WORLD_INBOX_H_
#define STATEHIVE_ENGINE_WORLD_INBOX_H_

#include <string>

#include "engine/partition/partition.h"
#include "engine/world/nursery.h"

namespace statehive {

class Inbox {
 public:
  Inbox(Partition& partition, const Catalog& catalog)
      : partition_(partition), nursery_(partition, catalog) {}

  // Delivers or holds the message, and returns the account to charge for the work.
  Account& Receive(const Envelope& envelope);
  // Delivers one message from the first of the account's mailboxes.
  void DeliverNext(Account& account);
  // Delivers the instance's held messages. Call it after a command, which may have resumed, ended
  // or deleted the instance.
  void Release(Shard& shard, absl::string_view id);

  // For recovery. False when the record is damaged.
  bool Restore(Shard& shard, const Record& record);
  void Serve(Shard& shard);
  void Forget(Shard& shard);
  static void WriteCheckpoint(const Shard& shard, ByteWriter& out);

 private:
  // Steps the receiver, which is not frozen, or tells the sender why not.
  void Deliver(const Envelope& envelope, const std::optional<RowRef>& receiver);
  void Return(const Envelope& envelope, absl::string_view reason, absl::string_view why);
  // Gives true, having told the sender, if the receiver is outside the sender's scope.
  bool ReturnIfOutOfReach(const Envelope& envelope, const std::optional<RowRef>& receiver);
  bool HasRoom(const Envelope& envelope, const Mailbox* mailbox, const Account& account,
               bool is_frozen);
  Mailbox& Hold(Shard& shard, Envelope envelope, Account& account);
  Envelope Take(Shard& shard, absl::string_view id);
  // Gives false when the mailbox is empty, or must wait for a resume.
  bool DeliverFromMailbox(Shard& shard, absl::string_view id);
  void Queue(Mailbox& mailbox, absl::string_view id);

  Partition& partition_;
  Nursery nursery_;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_WORLD_INBOX_H_
