#include "server/cluster/router.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "server/cluster/balance.h"

namespace statehive {
namespace {

// A link that was merely reset reconnects well within this.
constexpr Micros kDownUntilUnreachable = kSecond;
// After this long, the other nodes have reported whether they can reach the node.
constexpr Micros kReportsGathered = 3 * kSecond / 4;
constexpr Micros kFailureLogPeriod = 10 * kSecond;

// Stands for shards that cannot be served from here, and says why at once.
class RefusingPeer final : public Peer {
 public:
  explicit RefusingPeer(absl::Status refusal) : refusal_(std::move(refusal)) {}

  void Run(const BatchShare& share, Journal::Done done) override {
    for (Result& result : share.results) {
      result.Fail(refusal_);
      result.cut_off = true;
    }
    done(absl::OkStatus());
  }
  void Scan(int, const ScanRequest&, ScanDone done) override { done(refusal_); }
  void Post(const MessageBatch&) override {}  // The senders will resend the messages.

 private:
  const absl::Status refusal_;
};

bool IsCutOff(const Roster& roster, int64_t own_epoch) {
  const auto own = std::ranges::find(roster.nodes, own_epoch, &Roster::Node::epoch);
  std::vector<const Roster::Node*> serving = StayingNodes(roster);
  std::erase_if(serving, [&](const Roster::Node* node) {
    return node->epoch == own_epoch || node->served.empty();
  });
  return own != roster.nodes.end() && !serving.empty() &&
         std::ranges::all_of(serving, [&](const Roster::Node* node) {
           return std::ranges::count(own->cannot_reach, node->epoch) > 0;
         });
}

}  // namespace

void Router::Relink(const Roster::Node& node, Neighbor& neighbor) {
  const Micros now = SteadyMicros();
  if (neighbor.link->is_up()) {
    neighbor = {.link = neighbor.link, .quiet_until = neighbor.quiet_until};
    return;
  }
  if (now >= neighbor.unreachable_from && !neighbor.lease_end_then.has_value())
    neighbor.lease_end_then = node.lease_end;
  const absl::Status broken = neighbor.link->status();
  if (broken.ok()) return;
  const bool matters = !node.served.empty() || (node.unreachable && neighbor.has_broken);
  if (matters && now >= neighbor.quiet_until) {
    options_.log(broken.message());
    neighbor.quiet_until = now + kFailureLogPeriod;
  }
  neighbor.has_broken = true;
  neighbor.unreachable_from = std::min(neighbor.unreachable_from, now + kDownUntilUnreachable);
  to_close_.push_back(std::exchange(neighbor.link, PeerLink::Open(node.address, options_, host_)));
}

std::shared_ptr<Peer> Router::WayTo(const Roster::Node& node, const Neighbor& neighbor) {
  if (!neighbor.has_broken) return neighbor.link;
  // Waiting helps only if the node's shards are about to move: it has died, or nobody reaches it.
  const bool keeps_its_shards =
      neighbor.lease_end_then.value_or(node.lease_end) != node.lease_end &&
      SteadyMicros() - neighbor.unreachable_from > kReportsGathered && !node.unreachable &&
      !node.leaving;
  if (!keeps_its_shards) return nullptr;
  return std::make_shared<RefusingPeer>(absl::UnavailableError(
      absl::StrCat("this node cannot reach the one at ", node.address, "; try another")));
}

void Router::Update(const Roster& roster, int64_t own_epoch) {
  const Routes& local = host_.local_routes();
  const size_t nowhere = local.worker_count;
  Routes routes{roster.version,
                local.worker_count,
                std::vector<uint16_t>(local.place_of_shard.size(), nowhere),
                {nullptr}};
  const auto route = [&](absl::Span<const int> shards, std::shared_ptr<Peer> peer) {
    for (const int shard : shards) routes.place_of_shard[shard] = nowhere + routes.peers.size();
    routes.peers.push_back(std::move(peer));
  };
  for (const auto& [shard, damage] : roster.damaged)
    route({shard}, std::make_shared<RefusingPeer>(absl::DataLossError(damage)));

  std::unique_lock lock(mutex_);
  absl::btree_map<int64_t, Neighbor> former = std::exchange(neighbors_, {});
  for (const Roster::Node& node : roster.nodes) {
    if (node.epoch == own_epoch) {
      for (const int shard : node.served)
        routes.place_of_shard[shard] = local.place_of_shard[shard];
      continue;
    }
    Neighbor& neighbor = neighbors_[node.epoch] = std::exchange(former[node.epoch], {});
    if (neighbor.link == nullptr) {
      neighbor.link = PeerLink::Open(node.address, options_, host_);
      // A newcomer gets no shards until some node has reached it.
      if (node.epoch > own_epoch) neighbor.unreachable_from = 0;
    }
    Relink(node, neighbor);
    route(node.served, WayTo(node, neighbor));
  }
  lock.unlock();
  host_.SetRoutes(std::make_shared<Routes>(std::move(routes)), options_.lease + kLoadingTimeout);
  for (const auto& [epoch, gone] : former) {
    if (gone.link != nullptr) gone.link->Close();
  }
  for (const std::shared_ptr<PeerLink>& link : std::exchange(to_close_, {})) link->Close();
  SetCutOff(IsCutOff(roster, own_epoch));
}

void Router::SetCutOff(bool cut_off) {
  if (std::exchange(cut_off_, cut_off) != cut_off) options_.on_cut_off(cut_off);
}

void Router::Close() {
  std::unique_lock lock(mutex_);
  const absl::btree_map<int64_t, Neighbor> neighbors = std::exchange(neighbors_, {});
  lock.unlock();
  for (const auto& [epoch, neighbor] : neighbors) neighbor.link->Close();
  SetCutOff(false);
}

std::vector<int64_t> Router::CannotReach() const {
  const std::lock_guard lock(mutex_);
  std::vector<int64_t> epochs;
  for (const auto& [epoch, neighbor] : neighbors_) {
    if (SteadyMicros() >= neighbor.unreachable_from && !neighbor.link->is_up())
      epochs.push_back(epoch);
  }
  return epochs;
}

absl::btree_map<int64_t, std::shared_ptr<PeerLink>> Router::links() const {
  const std::lock_guard lock(mutex_);
  absl::btree_map<int64_t, std::shared_ptr<PeerLink>> links;
  for (const auto& [epoch, neighbor] : neighbors_) links[epoch] = neighbor.link;
  return links;
}

}  // namespace statehive
