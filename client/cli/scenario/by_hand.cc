#include "client/cli/scenario/by_hand.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/base/check.h"
#include "engine/base/text.h"

namespace statehive::cli {

absl::Status ByHand::FireDueTimers(absl::string_view id) {
  if (!world_.Look(id).has_value()) return absl::NotFoundError("no instance " + Quote(id));
  world_.partition().Open(HashId(id), id);
  return absl::OkStatus();
}

absl::Status ByHand::Tick(absl::string_view id, int count) {
  for (; count > 0; --count) {
    const std::optional<RowRef> ref = world_.partition().Open(HashId(id), id);
    if (!ref.has_value()) return absl::NotFoundError("no instance " + Quote(id));
    if (!ref->table->awake.contains(ref->handle.row)) break;
    world_.partition().TickRow(*ref, 1.0 / world_.clock().tick_rate());
  }
  return absl::OkStatus();
}

const std::vector<Envelope>& ByHand::UnderWay() {
  MessageBatch sent = world_.partition().outbox().TakeOutgoing();
  std::ranges::move(sent.envelopes, std::back_inserter(under_way_));
  world_.scheduler().Receive({.acks = std::move(sent.acks)});
  return under_way_;
}

absl::Status ByHand::Deliver(absl::string_view sender, absl::string_view receiver) {
  Check(world_.partition().shard_count() == 1, "a world that is driven by hand has one shard");
  const auto oldest = std::ranges::find_if(UnderWay(), [&](const Envelope& envelope) {
    return envelope.sender == sender && envelope.message.to.string() == receiver;
  });
  if (oldest == under_way_.end()) {
    return absl::NotFoundError(
        absl::StrCat("no message from ", Quote(sender), " to ", Quote(receiver), " is under way"));
  }
  MessageBatch batch{.envelopes = {*oldest}};
  under_way_.erase(oldest);
  // A shard takes only the next number, but on a server these two may have shards of their own.
  batch.envelopes.front().number = ++delivered_;
  world_.scheduler().Receive(batch);
  return absl::OkStatus();
}

}  // namespace statehive::cli
