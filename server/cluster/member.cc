#include "server/cluster/member.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "server/cluster/balance.h"
#include "server/cluster/scope_counts.h"
#include "server/hive/stored_definitions.h"

namespace statehive {
namespace {

constexpr int kBeatsInALease = 12;
// Shards are given up a few at a time, so that each is soon served again.
constexpr int64_t kInstancesInAMove = 250'000;
// The first node to start would take every shard, and may lack the memory for a large store. So it
// waits for the others, one second for every this many bytes of checkpoints.
constexpr size_t kBytesForASecondOfGathering = 64 << 20;

size_t CountServed(const Roster& roster) {
  size_t served = 0;
  for (const Roster::Node& node : roster.nodes) served += node.served.size();
  return served;
}

}  // namespace

Member::Member(ShardHost& host, PostgresStore& store, const ClusterOptions& options)
    : host_(host),
      store_(store),
      options_(options),
      shard_count_(static_cast<int>(host.local_routes().place_of_shard.size())),
      client_(store, options.lease),
      router_(host, options) {}

Roster Member::roster() const {
  const std::lock_guard lock(mutex_);
  return roster_;
}

int Member::CountDamagedShards() const {
  const std::lock_guard lock(mutex_);
  return static_cast<int>(roster_.damaged.size());
}

int Member::CountSoundShards(const Roster& roster) const {
  return shard_count_ - static_cast<int>(roster.damaged.size());
}

// Runs before joining, so that a node which cannot run the definitions disturbs no other.
absl::Status Member::LoadCatalog() {
  const absl::StatusOr<RosterClient::Closed> now = client_.ReadClosed();
  if (!now.ok()) return now.status();
  const absl::StatusOr<bool> has_company = client_.HasOtherLiveNodes();
  if (!has_company.ok()) return has_company.status();
  absl::StatusOr<std::vector<Blob>> blobs = store_.ReadBlobsSince(-1, kDefinitionPrefix);
  if (blobs.ok())
    blobs =
        LoadStoredDefinitions(*blobs, host_.options().nodes, !*has_company, host_.shared_catalog());
  if (!blobs.ok()) return blobs.status();
  catalog_version_ = now->version;
  return blobs->empty() ? absl::OkStatus()
                        : store_.WriteUnlessChanged(0, now->version, *blobs).status();
}

// A dead process may still hold the lease at this address, so retry until that runs out.
absl::Status Member::BeginEpoch() {
  const Micros limit = SteadyMicros() + options_.lease + kLoadingTimeout;
  for (;;) {
    absl::Status joined = client_.Join(options_, shard_count_);
    if (!absl::IsAlreadyExists(joined) || SteadyMicros() > limit) return joined;
    std::this_thread::sleep_for(std::chrono::microseconds(BeatPeriod()));
  }
}

Micros Member::BeatPeriod() const { return std::min(options_.lease / kBeatsInALease, kSecond / 4); }

absl::Status Member::Join() {
  absl::Status status = LoadCatalog();
  if (status.ok()) status = BeginEpoch();
  if (status.ok()) status = Beat();
  if (status.ok()) status = SyncCatalog().status();
  // The Supervisor retries after ABORTED without logging it, so log it here.
  if (absl::IsAborted(status)) options_.log(absl::StrCat("could not join yet: ", status.message()));
  if (!status.ok()) return status;
  const absl::StatusOr<std::vector<CheckpointInfo>> checkpoints =
      ReadCheckpointInfos(store_, shard_count_);
  if (!checkpoints.ok()) return checkpoints.status();
  size_t bytes = 0;
  for (const CheckpointInfo& checkpoint : *checkpoints) bytes += checkpoint.bytes;
  gather_until_ =
      SteadyMicros() + static_cast<Micros>(bytes / kBytesForASecondOfGathering) * kSecond;
  options_.log(absl::StrCat("joined the cluster as ", options_.address, ", in epoch ", epoch()));
  lease_keeper_ = std::thread([this] { KeepLease(); });
  catalog_keeper_ = std::thread([this] { KeepCatalog(); });
  shard_keeper_ = std::thread([this] { KeepShards(); });
  count_keeper_ = std::thread([this] { KeepScopeCounts(); });
  return absl::OkStatus();
}

void Member::Leave() {
  std::unique_lock lock(mutex_);
  leaving_ = true;
  lock.unlock();
  changed_.notify_all();
  const bool had_joined = shard_keeper_.joinable();
  if (had_joined) shard_keeper_.join();
  lock.lock();
  stopping_ = true;
  lock.unlock();
  changed_.notify_all();
  if (had_joined) catalog_keeper_.join();
  if (had_joined) count_keeper_.join();
  // Leaving sends a NOTIFY, which also wakes the lease's thread. If it fails, the lease runs out.
  if (had_joined && host_.status().ok() && held_.empty()) client_.Leave().IgnoreError();
  if (lease_keeper_.joinable()) lease_keeper_.join();
  router_.Close();
}

absl::StatusOr<int64_t> Member::SyncCatalog() {
  const std::lock_guard lock(catalog_mutex_);
  // Read the closed list before the blobs, so that a definition just deleted never looks open.
  absl::StatusOr<RosterClient::Closed> closed = client_.ReadClosed();
  if (!closed.ok()) return closed.status();
  if (closed->version == catalog_version_) return catalog_version_;
  Catalog& catalog = host_.shared_catalog();
  absl::StatusOr<std::vector<Blob>> blobs =
      store_.ReadBlobsSince(catalog_version_, kDefinitionPrefix);
  if (blobs.ok())
    blobs =
        LoadStoredDefinitions(*blobs, host_.options().nodes, /*may_lay_out_anew=*/false, catalog);
  if (!blobs.ok()) return blobs.status();
  catalog.SetClosed(std::move(closed->definitions));
  return catalog_version_ = closed->version;
}

absl::Status Member::AwaitAllSeen(const absl::StatusOr<int64_t>& version) {
  if (!version.ok()) return version.status();
  const Micros limit = SteadyMicros() + 10 * options_.lease;
  for (std::chrono::microseconds pause(500); SteadyMicros() < limit && host_.status().ok();
       pause = std::min(pause * 3 / 2, std::chrono::microseconds(50'000))) {
    const absl::StatusOr<bool> seen = client_.HaveAllSeen(*version);
    if (!seen.ok() || *seen) return seen.status();
    std::this_thread::sleep_for(pause);
  }
  return absl::UnavailableError("not every node has taken in the change yet; try again");
}

// A node that cannot load a stored definition cannot serve, so nodes of other builds check it
// first. A node that joins meanwhile changes the cluster's version, and the put starts over.
absl::Status Member::CheckOnOtherBuilds(int64_t version_seen, absl::Span<const Blob> blobs) {
  std::unique_lock lock(mutex_);
  if (!changed_.wait_for(lock, std::chrono::microseconds(options_.lease),
                         [&] { return roster_.version >= version_seen; })) {
    return absl::UnavailableError("this node cannot read who is in the cluster; try again");
  }
  const Roster roster = roster_;
  lock.unlock();
  for (const auto& [epoch, link] : router_.links()) {
    const auto node = std::ranges::find(roster.nodes, epoch, &Roster::Node::epoch);
    if (node == roster.nodes.end() || node->program == options_.program || !node->listening ||
        node->expired) {
      continue;
    }
    for (const Blob& blob : blobs) {
      if (!HoldsAVersion(blob)) continue;
      if (absl::Status checked = link->CheckDefinition(blob.bytes); !checked.ok()) return checked;
    }
  }
  return absl::OkStatus();
}

absl::Status Member::StoreDefinitions(int64_t version_seen, const CatalogChange& change) {
  const std::vector<Blob>& blobs = change.blobs;
  // Unchanged files of --definitions must not make a start wait for a node that has died.
  if (blobs.empty() && !options_.is_listening()) return absl::OkStatus();
  if (absl::Status checked = CheckOnOtherBuilds(version_seen, blobs); !checked.ok()) return checked;
  // With nothing to store, the caller still relies on what another node may just have stored.
  return AwaitAllSeen(blobs.empty() ? version_seen
                                    : store_.WriteUnlessChanged(epoch(), version_seen, blobs));
}

absl::Status Member::SetClosedDefinitions(const std::vector<int>& ids) {
  const absl::StatusOr<int64_t> version = client_.SetClosed(ids);
  // The definitions might stay closed, and only ending the epoch is sure to reopen them.
  if (!version.ok()) host_.Fail(version.status());
  return AwaitAllSeen(version);
}

void Member::KeepLease() {
  for (;;) {
    client_.AwaitChange(BeatPeriod());
    if (const std::lock_guard lock(mutex_); stopping_) return;
    const absl::Status renewed = Beat();
    if (renewed.ok()) continue;
    if (const std::lock_guard lock(mutex_); stopping_) return;
    if (absl::IsAborted(renewed) || !store_.holds_lease()) return host_.Fail(renewed);
    // Set the routes anyway: only then do calls that wait for a shard notice their timeout.
    router_.Update(roster(), epoch());
  }
}

absl::Status Member::Beat() {
  absl::StatusOr<Roster> roster = client_.Renew(router_.CannotReach());
  if (!roster.ok()) return roster.status();
  MarkUnreachable(*roster);
  router_.Update(*roster, epoch());
  {
    const std::lock_guard lock(mutex_);
    roster_ = *std::move(roster);
    ++beats_;
  }
  changed_.notify_all();
  return absl::OkStatus();
}

// Retries while the database is unavailable. If that lasts, the lease ends and the hive fails.
void Member::KeepCatalog() {
  int64_t marked = 0;
  for (uint64_t beats_seen = 0;;) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock,
                  [&] { return stopping_ || (beats_ != beats_seen && marked < roster_.version); });
    if (stopping_) return;
    beats_seen = beats_;
    lock.unlock();
    const absl::StatusOr<int64_t> version = SyncCatalog();
    if (!version.ok() && !absl::IsUnavailable(version.status()))
      return host_.Fail(version.status());
    if (version.ok() && client_.MarkSeen(*version).ok()) marked = *version;
  }
}

void Member::KeepScopeCounts() {
  constexpr std::chrono::milliseconds kPeriod(250);
  for (ScopeCounts counts;;) {
    std::unique_lock lock(mutex_);
    if (changed_.wait_for(lock, kPeriod, [&] { return stopping_; })) return;
    lock.unlock();
    const std::shared_ptr<Fences> fences = host_.options().fences();
    if (fences != nullptr && !fences->quotas().empty()) counts.Refresh(router_, *fences);
  }
}

void Member::KeepShards() {
  bool listening = false;
  for (uint64_t beats_seen = 0; host_.status().ok();) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, std::chrono::microseconds(listening ? BeatPeriod() : 5 * kMillisecond),
                      [&] { return beats_ != beats_seen || leaving_ != leave_by_.has_value(); });
    const bool has_news = std::exchange(beats_seen, beats_) != beats_;
    const Roster roster = roster_;
    const bool begins_to_leave = leaving_ && !leave_by_.has_value();
    lock.unlock();
    // Evict even before listening, since loading --definitions may be waiting for a dead node.
    if (has_news && std::ranges::any_of(roster.nodes, &Roster::Node::expired))
      client_.EvictExpired().IgnoreError();
    absl::Status status;
    if (begins_to_leave) {
      leave_by_ = kNever;
      status = client_.MarkLeaving();
    } else if (listening) {
      status = Rebalance(roster);
    } else if (options_.is_listening()) {
      listening = true;
      status = client_.MarkListening();
    }
    if (!status.ok()) return host_.Fail(status);
    if (!leave_by_.has_value() || !held_.empty()) continue;
    // Keep forwarding until the others serve this node's shards, so that its clients see no error.
    leave_by_ = std::min(*leave_by_, SteadyMicros() + options_.lease);
    if (IsDoneLeaving(roster)) return;
  }
}

bool Member::IsDoneLeaving(const Roster& roster) const {
  const std::vector<const Roster::Node*> staying = StayingNodes(roster);
  size_t served_by_others = 0;
  for (const Roster::Node* node : staying)
    served_by_others += node->epoch == epoch() ? 0 : node->served.size();
  return staying.empty() || std::cmp_equal(served_by_others, CountSoundShards(roster)) ||
         SteadyMicros() >= leave_by_;
}

absl::Status Member::Rebalance(const Roster& roster) {
  const auto own = std::ranges::find(roster.nodes, epoch(), &Roster::Node::epoch);
  const bool is_current =
      own != roster.nodes.end() && own->served == held_ && own->leaving == leave_by_.has_value();
  if (!is_current) return absl::OkStatus();
  room_.Review();
  const int capacity = room_.is_short() ? static_cast<int>(held_.size()) : kMaxShards;
  if (own->capacity != capacity) return client_.SetCapacity(capacity);

  const int sound = CountSoundShards(roster);
  const int placeable = TotalCapacity(roster, sound);
  const int surplus = static_cast<int>(held_.size()) - ShareOf(roster, epoch(), sound);
  Balance balance = OrderShards(roster, held_, shard_count_, [&](int shard) {
    return host_.local_routes().place_of_shard[shard];
  });
  std::erase_if(balance.free_shards, [&](int shard) { return room_.IsTooLarge(shard); });
  // When every node is short of memory, each still tries the free shards that it has not tried.
  const bool is_staying = own->listening && !own->leaving && !own->unreachable;
  const int wanted = placeable < sound && is_staying ? sound - placeable : -surplus;
  const size_t served = CountServed(roster);
  if (wanted > 0 && !balance.free_shards.empty() && (served > 0 || SteadyMicros() >= gather_until_))
    return Take(balance.free_shards, wanted);
  // The last move must be over before the next begins, unless no node can finish it.
  if (surplus <= 0 || std::cmp_less(served, placeable)) return absl::OkStatus();
  const int64_t of_a_shard = host_.instance_count() / std::ssize(held_) + 1;
  balance.spare_shards.resize(std::clamp<int64_t>(kInstancesInAMove / of_a_shard, 1, surplus));
  return GiveUp(std::move(balance.spare_shards));
}

absl::Status Member::Take(const std::vector<int>& wanted, int most) {
  const absl::StatusOr<RosterClient::Taken> taken = client_.Take(wanted, most);
  if (!taken.ok() || taken->shards.empty()) return taken.status();
  const Micros started = SteadyMicros();
  const size_t held_before = held_.size();
  const absl::StatusOr<std::vector<CheckpointInfo>> checkpoints =
      ReadCheckpointInfos(store_, shard_count_);
  absl::Status status = checkpoints.ok() ? SyncCatalog().status() : checkpoints.status();
  if (status.ok()) status = Load(taken->shards, taken->since_version, *checkpoints);
  std::vector<int> too_large = taken->shards;
  std::erase_if(too_large, [&](int shard) { return !room_.IsTooLarge(shard); });
  if (status.ok() && !too_large.empty()) {
    options_.log(absl::StrCat("left ", too_large.size(),
                              " shards to other nodes, as they do not "
                              "fit in this one's --max-memory"));
    status = client_.Release(too_large);
  }
  if (status.ok()) status = client_.MarkServed();
  if (!status.ok()) return status;
  std::ranges::sort(held_);
  options_.log(absl::StrCat("took ", held_.size() - held_before, " shards in ",
                            (SteadyMicros() - started) / kMillisecond, " ms, and serves ",
                            held_.size()));
  return absl::OkStatus();
}

// Shards load together, to read the journal once. Halving finds any that is damaged or too large.
absl::Status Member::Load(absl::Span<const int> shards, int64_t since_version,
                          absl::Span<const CheckpointInfo> checkpoints) {
  absl::Status status = room_.MayFit(shards, checkpoints) ? host_.TakeShards(shards, since_version)
                                                          : absl::ResourceExhaustedError("");
  if (status.ok()) held_.insert(held_.end(), shards.begin(), shards.end());
  if (!absl::IsDataLoss(status) && !absl::IsResourceExhausted(status)) return status;
  if (const size_t half = shards.size() / 2; half > 0) {
    status = Load(shards.first(half), since_version, checkpoints);
    return status.ok() ? Load(shards.subspan(half), since_version, checkpoints) : status;
  }
  const int shard = shards.front();
  if (absl::IsResourceExhausted(status)) {
    room_.NoteTooLarge(shard);
    return absl::OkStatus();
  }
  const std::string damage =
      absl::StrCat("shard ", shard, " is set aside: ", status.message(),
                   " (statehive-server --store URL --restore FILE --restore-shard ", shard, ")");
  options_.log(damage);
  return client_.SetAside(shard, damage);
}

absl::Status Member::GiveUp(std::vector<int> spare) {
  absl::Status status = host_.GiveUpShards(spare);
  if (status.ok()) status = client_.Release(spare);
  if (!status.ok()) return status;
  std::erase_if(held_, [&](int shard) { return std::ranges::count(spare, shard) > 0; });
  options_.log(absl::StrCat("handed over ", spare.size(), " shards, and serves ", held_.size()));
  return absl::OkStatus();
}

}  // namespace statehive
