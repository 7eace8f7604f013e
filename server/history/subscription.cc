#include "server/history/subscription.h"

#include <algorithm>

#include "absl/random/random.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "engine/base/text.h"
#include "proto/mapping/instances.h"
#include "proto/mapping/requests.h"
#include "server/journal/store_header.h"

namespace statehive {
namespace {

constexpr size_t kMaxSubscriptions = 1000;
constexpr size_t kMaxSettingsBytes = 64 << 10;
constexpr uint64_t kDefaultMaxBacklogBytes = uint64_t{10} << 30;

absl::StatusOr<Subscription> Decode(absl::string_view name, std::string bytes) {
  Subscription read{.stored = std::move(bytes)};
  ByteReader in(read.stored);
  in.Word();
  const absl::string_view settings = in.Text();
  if (!read.settings.ParseFromArray(settings.data(), static_cast<int>(settings.size())))
    in.Reject();
  read.id = in.Word();
  read.health = static_cast<Subscription::Health>(in.Below(3));
  read.spilled_to = in.Varint();
  read.backlog_bytes = in.Varint();
  for (Position& position : read.acknowledged) position = in.Varint();
  while (!in.empty())
    read.members.push_back(
        {in.Word(), in.Varint(), in.Word(), static_cast<Micros>(in.Varint()), in.Word()});
  if (!in.ok() || read.settings.name() != name)
    return absl::DataLossError("a stored subscription is damaged; restore it from a backup");
  return read;
}

absl::Status CheckName(absl::string_view name) {
  const auto is_plain = [](char letter) {
    return absl::ascii_isalnum(letter) || letter == '-' || letter == '_' || letter == '.';
  };
  if (!name.empty() && name.size() <= 100 && std::ranges::all_of(name, is_plain))
    return absl::OkStatus();
  return absl::InvalidArgumentError(
      "a subscription's name has 1 to 100 letters, digits, dots, dashes and underscores");
}

AccessScope ScopeOf(const v1::Subscription& settings) {
  const v1::Scope& scope = settings.scope();
  return {{scope.definitions().begin(), scope.definitions().end()},
          {scope.id_prefixes().begin(), scope.id_prefixes().end()}};
}

bool IsWithin(const v1::Subscription& settings, const AccessScope* scope) {
  if (scope == nullptr) return true;
  const AccessScope own = ScopeOf(settings);
  return settings.has_scope() && scope->HasIdsOf(own) && scope->HasDefinitionsOf(own);
}

absl::StatusOr<Filter> FilterOf(const v1::Subscription& settings) {
  absl::StatusOr<Filter> filter = ToFilter(settings.filter());
  if (filter.ok() && settings.has_scope())
    filter->scope = std::make_shared<AccessScope>(ScopeOf(settings));
  return filter;
}

// Gives the settings the scope of the token that makes them, unless they have one within that.
absl::Status BindToScope(const AccessScope& scope, const Fences* fences,
                         v1::Subscription& settings) {
  if (!settings.has_scope()) {
    settings.mutable_scope()->mutable_definitions()->Add(scope.definitions.begin(),
                                                         scope.definitions.end());
    settings.mutable_scope()->mutable_id_prefixes()->Add(scope.id_prefixes.begin(),
                                                         scope.id_prefixes.end());
  }
  if (!IsWithin(settings, &scope))
    return absl::PermissionDeniedError("a subscription's scope must lie within its token's");
  const std::string& definition = settings.filter().definition();
  if (!settings.refuse_callers() || definition.empty()) return absl::OkStatus();
  absl::Status own = CheckManages(scope, definition);
  if (!own.ok() || fences == nullptr || !fences->IsShared(definition, scope)) return own;
  return absl::PermissionDeniedError(absl::StrCat(
      Quote(definition), " has callers outside this token's scope, which it may not refuse"));
}

absl::Status CheckSettings(const v1::Subscription& settings, const Catalog& catalog) {
  absl::StatusOr<Filter> filter = FilterOf(settings);
  if (!filter.ok()) return filter.status();
  if (filter->no_transition_for != 0 || filter->in_state_for != 0) {
    return absl::InvalidArgumentError(
        "a subscription cannot filter by how long ago something happened, since time passing is no "
        "change");
  }
  if (settings.ByteSizeLong() > kMaxSettingsBytes || settings.max_backlog_bytes() < 0) {
    return absl::InvalidArgumentError(absl::StrCat("a subscription's settings take at most ",
                                                   kMaxSettingsBytes,
                                                   " bytes, and its cap is not negative"));
  }
  if (settings.refuse_callers() && filter->definition.empty())
    return absl::InvalidArgumentError("to refuse callers, the filter must name their definition");
  filter->for_watch = true;
  return filter->Check(catalog);
}

}  // namespace

absl::StatusOr<Subscription> Subscription::Read(Hive& hive, absl::string_view name,
                                                const AccessScope* scope) {
  absl::Status checked = hive.journal().status();
  checked.Update(CheckName(name));
  if (!checked.ok()) return checked;
  const absl::StatusOr<std::optional<std::string>> bytes =
      ReadBlob(hive.journal().store(), absl::StrCat(kPrefix, name));
  if (!bytes.ok()) return bytes.status();
  if (bytes->has_value()) {
    absl::StatusOr<Subscription> read = Decode(name, bytes->value_or(""));
    if (!read.ok() || IsWithin(read->settings, scope)) return read;
  }
  return absl::NotFoundError(
      absl::StrCat("no subscription ", Quote(name), "; `statehive subscriptions` lists them"));
}

absl::StatusOr<std::vector<Subscription>> Subscription::ReadAll(Hive& hive) {
  absl::StatusOr<std::vector<Blob>> blobs = ReadAllBlobs(hive.journal().store(), kPrefix);
  if (!blobs.ok()) return blobs.status();
  std::vector<Subscription> all;
  for (Blob& blob : *blobs) {
    absl::StatusOr<Subscription> one =
        Decode(blob.key.substr(kPrefix.size()), std::move(blob.bytes));
    if (!one.ok()) return one.status();
    all.push_back(*std::move(one));
  }
  return all;
}

absl::Status Subscription::Write(Hive& hive, std::vector<Blob> blobs) {
  ByteWriter out;
  out.Word(health == Health::kSound ? journal_from() : UINT64_MAX);
  out.Text(settings.SerializeAsString());
  out.Word(id);
  out.Varint(static_cast<int>(health));
  out.Varint(spilled_to);
  out.Varint(backlog_bytes);
  for (const Position position : acknowledged) out.Varint(position);
  for (const Member& member : members) {
    out.Word(member.id);
    out.Varint(member.turn);
    out.Word(member.call);
    out.Varint(member.lease_end);
    out.Word(member.lanes);
  }
  if (blobs.empty() && out.view() == stored) return absl::OkStatus();
  const std::string key = absl::StrCat(kPrefix, settings.name());
  blobs.push_back({key, out.ToString()});
  absl::Status swapped = hive.journal().Swap({key, stored}, blobs);
  if (swapped.ok()) stored = out.ToString();
  return swapped;
}

Position Subscription::OldestOf(LaneSet lanes) const {
  Position oldest = UINT64_MAX;
  for (int lane = 0; lane < kLanes; ++lane) {
    if ((lanes >> lane & 1) != 0) oldest = std::min(oldest, acknowledged[lane]);
  }
  return oldest;
}

uint64_t Subscription::max_backlog_bytes() const {
  return settings.max_backlog_bytes() > 0 ? settings.max_backlog_bytes() : kDefaultMaxBacklogBytes;
}
std::string Subscription::BacklogPrefix() const { return absl::StrFormat("backlog/%016x/", id); }
std::string Subscription::BacklogKey(Position end) const {
  return absl::StrFormat("%s%016x", BacklogPrefix(), end);
}

absl::StatusOr<std::unique_ptr<Watch>> Subscription::WatchFrom(Hive& hive, Position from) const {
  absl::StatusOr<Filter> filter = FilterOf(settings);
  if (!filter.ok()) return filter.status();
  return Watch::Start(std::shared_ptr<Hive>(std::shared_ptr<Hive>(), &hive),
                      {.filter = *std::move(filter),
                       .start = WatchSpec::Start::kSubscribed,
                       .skip_variable_only = settings.skip_variable_only(),
                       .position = from,
                       .actions = {settings.actions().begin(), settings.actions().end()}});
}

void WriteDelivery(const StoredChange& change, bool left_filter, const Clock& clock,
                   ByteWriter& bytes) {
  WireWriter out(bytes);
  WriteChange(change, clock, out);
  out.Number(v1::Change::kLeftFilterFieldNumber, left_filter ? 1 : 0);
  out.Text(v1::Change::kDeliveryIdFieldNumber,
           absl::StrCat(change.id, "@", change.after().row.revision()));
}

absl::Status FinishDeleting(Hive& hive, const Subscription& deleted) {
  for (;;) {
    std::vector<Blob> blobs;
    absl::Status listed = hive.journal().store().ReadBlobs(
        deleted.BacklogPrefix(), [&](absl::string_view key, absl::string_view) {
          blobs.push_back({std::string(key), ""});
          return blobs.size() < 256 ? absl::OkStatus() : absl::CancelledError();
        });
    if (!listed.ok() && !absl::IsCancelled(listed)) return listed;
    const std::string key = absl::StrCat(Subscription::kPrefix, deleted.settings.name());
    if (listed.ok()) blobs.push_back({key, ""});
    const absl::Status swapped = hive.journal().Swap({key, deleted.stored}, blobs);
    if (listed.ok() || !swapped.ok()) return absl::IsAborted(swapped) ? absl::OkStatus() : swapped;
  }
}

absl::Status PutSubscription(Hive& hive, v1::Subscription settings, const AccessScope* scope) {
  const bool takes_any_scope = scope != nullptr && !settings.has_scope();
  if (scope != nullptr) {
    absl::Status bound = BindToScope(*scope, hive.options().fences().get(), settings);
    if (!bound.ok()) return bound;
  }
  for (;;) {
    const absl::StatusOr<Subscription> found = Subscription::Read(hive, settings.name());
    if (found.ok() && found->health != Subscription::Health::kDeleted) {
      if (!IsWithin(found->settings, scope)) {
        return absl::PermissionDeniedError(absl::StrCat("the name ", Quote(settings.name()),
                                                        " is taken outside this token's scope"));
      }
      // The token's scope may have grown since it made the subscription.
      if (takes_any_scope) *settings.mutable_scope() = found->settings.scope();
      if (found->settings.SerializeAsString() == settings.SerializeAsString())
        return absl::OkStatus();
      return absl::AlreadyExistsError(absl::StrCat(
          "the subscription ", Quote(settings.name()),
          " has other settings; leave them out to use it as it is, or delete it first"));
    }
    absl::Status status = found.ok()                         ? FinishDeleting(hive, *found)
                          : absl::IsNotFound(found.status()) ? absl::OkStatus()
                                                             : found.status();
    if (status.ok()) status = CheckSettings(settings, hive.catalog());
    const absl::StatusOr<std::vector<Subscription>> all =
        status.ok() ? Subscription::ReadAll(hive) : status;
    if (!all.ok()) return all.status();
    if (all->size() >= kMaxSubscriptions)
      return absl::ResourceExhaustedError(
          absl::StrCat("the server has its limit of ", kMaxSubscriptions, " subscriptions"));

    const RetentionPolicy::Pin pin(hive.journal().retention());
    if (absl::Status caught_up = hive.journal().CatchUp(); !caught_up.ok()) return caught_up;
    Subscription made{settings, absl::Uniform<uint64_t>(absl::BitGen())};
    made.acknowledged.fill(hive.journal().durable());
    if (absl::Status written = made.Write(hive); !absl::IsAborted(written)) return written;
  }
}

absl::Status DeleteSubscription(Hive& hive, absl::string_view name, const AccessScope* scope) {
  for (;;) {
    absl::StatusOr<Subscription> found = Subscription::Read(hive, name, scope);
    if (!found.ok()) return found.status();
    found->health = Subscription::Health::kDeleted;
    absl::Status written = found->Write(hive);
    if (!absl::IsAborted(written)) return written.ok() ? FinishDeleting(hive, *found) : written;
  }
}

absl::Status ListSubscriptions(Hive& hive, v1::ListSubscriptionsResponse& response,
                               const AccessScope* scope) {
  const absl::Status serving = hive.journal().status();
  const absl::StatusOr<std::vector<Subscription>> all =
      serving.ok() ? Subscription::ReadAll(hive) : serving;
  if (!all.ok()) return all.status();
  const Position end = hive.journal().durable();
  for (const Subscription& one : *all) {
    if (one.health == Subscription::Health::kDeleted || !IsWithin(one.settings, scope)) continue;
    v1::SubscriptionStatus& status = *response.add_subscriptions();
    *status.mutable_subscription() = one.settings;
    status.mutable_subscription()->set_max_backlog_bytes(
        static_cast<int64_t>(one.max_backlog_bytes()));
    status.set_backlog_bytes(static_cast<int64_t>(one.backlog_bytes));
    status.set_broken(one.health == Subscription::Health::kBroken);
    if (!status.broken())
      status.set_journal_bytes(static_cast<int64_t>(end - std::min(end, one.journal_from())));
    status.set_members(static_cast<int>(std::ranges::count_if(
        one.members, [&](const auto& member) { return member.lease_end > hive.clock().Now(); })));
  }
  return absl::OkStatus();
}

}  // namespace statehive
