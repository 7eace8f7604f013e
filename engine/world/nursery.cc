#include "engine/world/nursery.h"

#include "absl/strings/str_cat.h"
#include "engine/base/text.h"

namespace statehive {

Account& Nursery::Obey(const Envelope& envelope, const FamilyMessage& order) {
  const absl::string_view id = envelope.message.to.string();
  const uint64_t hash = HashId(id);
  if (!IsWithinReach(envelope.reach, envelope.message.name.string())) {
    const absl::Status refusal = absl::PermissionDeniedError("it is outside the parent's scope");
    LogRefusal(envelope, refusal);
    return RefuseSpawn(envelope, order, refusal);
  }
  const std::optional<RowRef> ref = partition_.Open(hash, id);
  if (order.kind == FamilyMessage::Kind::kSpawn) {
    if (!ref.has_value()) return Spawn(envelope, order, hash);
    return RefuseSpawn(envelope, order,
                       absl::AlreadyExistsError("there is already an instance " + Quote(id)));
  }
  // If the spawn failed, the id may be a stranger's.
  if (!ref.has_value() || !IsChildOf(ref->row(), envelope.sender, order.token))
    return partition_.no_account();
  Account& account = ref->table->account();
  partition_.Begin(*ref).FollowParent(envelope.sender, order.kind, /*by_force=*/false);
  if (!partition_.Conclude()) {
    partition_.Begin(*ref).FollowParent(envelope.sender, order.kind, /*by_force=*/true);
    partition_.ConcludeUnattended(/*must_halt=*/true);
  }
  partition_.Keep(*ref);
  return account;
}

Account& Nursery::Spawn(const Envelope& envelope, const FamilyMessage& order, uint64_t hash) {
  const absl::StatusOr<VersionSplit>& versions =
      definitions_.Find(envelope.message.name.string(), 0);
  absl::Status status = versions.status();
  const absl::string_view name = envelope.message.name.string();
  // The catalog's hint could name a definition outside the scope.
  if (!status.ok() && envelope.reach.is_array())
    status = absl::NotFoundError("no definition " + Quote(name));
  status.Update(partition_.CheckRoomForAnInstance());
  const FenceKeeper::Place place =
      partition_.fences().TakePlaceFor(name, envelope.message.to.string());
  if (!place.status.ok()) LogRefusal(envelope, place.status);
  status.Update(place.status);
  Shard& shard = partition_.ShardOf(hash);
  if (shard.full()) status.Update(absl::ResourceExhaustedError("its shard is full"));
  if (!status.ok()) return RefuseSpawn(envelope, order, status);
  const DefinitionPtr& definition = versions->For(envelope.message.to.string());
  Stepper& stepper = partition_.BeginDraft(*definition, envelope.message.to.string());
  stepper.CreateChild(envelope.sender, order, shard.floor);
  if (partition_.Conclude())
    return partition_.KeepDraft(hash, definition, std::nullopt).table->account();
  RefuseSpawn(envelope, order, stepper.error());
  return partition_.accounts().Of(definition->name);
}

void Nursery::LogRefusal(const Envelope& spawn, const absl::Status& why) const {
  partition_.options().on_refusal(
      "", absl::StrCat("the child ", Quote(spawn.message.to.string()), " of ", Quote(spawn.sender)),
      why);
}

Account& Nursery::RefuseSpawn(const Envelope& envelope, const FamilyMessage& order,
                              const absl::Status& error) {
  absl::string_view reason = "refused";
  if (absl::IsAlreadyExists(error)) reason = "exists";
  if (absl::IsNotFound(error)) reason = "not-found";
  if (absl::IsPermissionDenied(error)) reason = "forbidden";
  const Message& spawn = envelope.message;
  partition_.outbox().Send(envelope.shards.to_shard, spawn.to.string(), /*of_definition=*/nullptr,
                           SpawnFailure(Value::String(envelope.sender), order.token, spawn.name,
                                        spawn.to, reason, error.message()),
                           partition_.records());
  return partition_.no_account();
}

void Nursery::Report(const Envelope& envelope, const FamilyMessage& news, const RowRef& parent) {
  const absl::string_view event = envelope.message.name.string();
  if (const auto& explain = partition_.options().explain)
    explain(absl::StrCat("event ", event, " from ", envelope.sender));
  Stepper& stepper = partition_.Begin(parent);
  stepper.HearOfChild(envelope.sender, event, news);
  partition_.ConcludeUnattended();
  partition_.Keep(parent);
  if (!stepper.context().faulted()) return;
  // The fault undid the whole step, but the child has ended all the same.
  partition_.Begin(parent).HearOfChild(envelope.sender, event, {news.kind, news.token});
  if (partition_.Conclude()) partition_.Keep(parent);
}

}  // namespace statehive
