// GetStats and GetCluster, which report on the whole cluster.
#include <algorithm>
#include <future>
#include <string>

#include "absl/container/btree_map.h"
#include "server/cluster/member.h"
#include "server/rpc/handlers/handlers.h"
#include "server/rpc/handlers/stats.h"

namespace statehive {
namespace {

const Member* MemberOf(const Call& call) {
  return dynamic_cast<const Member*>(&call.hive->cluster());
}

}  // namespace

absl::Status FillNodeStats(const Call& call, const std::string& definition,
                           const AccessScope* scope, v1::GetStatsResponse& response) {
  const absl::StatusOr<Census> census = TakeCensus(*call.hive, {}, definition, scope);
  if (!census.ok()) return census.status();
  FillStats(*census, call.hive->clock(), /*by_version=*/!definition.empty(), response);
  response.set_watchers(call.stats.watchers);
  return absl::OkStatus();
}

absl::Status Handle(const Call& call, const v1::GetStatsRequest& request,
                    v1::GetStatsResponse& response) {
  const AccessScope* scope = call.scope();
  if (scope != nullptr && !request.definition().empty() &&
      !scope->HasDefinition(request.definition()))
    return scope->CheckName(request.definition());
  absl::btree_map<std::string, std::future<absl::StatusOr<std::string>>> others;  // By address.
  if (const Member* member = MemberOf(call)) {
    for (const auto& entry : member->router().links()) {
      others[entry.second->address()] =
          std::async(std::launch::async, [&request, scope, link = entry.second] {
            return link->GetNodeStats(request.definition(), scope);
          });
    }
  }
  absl::Status status = FillNodeStats(call, request.definition(), scope, response);
  for (auto& [address, other] : others) {
    const absl::StatusOr<std::string> bytes = other.get();
    if (v1::GetStatsResponse stats; bytes.ok() && stats.ParseFromString(*bytes)) {
      AddStats(stats, response);
    } else {
      response.add_missing_nodes(address);
    }
  }
  if (scope != nullptr) WithholdSharedStats(response);
  return status;
}

absl::Status Handle(const Call& call, const v1::GetClusterRequest&,
                    v1::GetClusterResponse& response) {
  if (absl::Status ended = call.hive->journal().CheckServing(); !ended.ok()) return ended;
  response.set_shard_count(call.hive->header().shard_count);
  const Member* member = MemberOf(call);
  Roster roster = member != nullptr ? member->roster()
                                    : Roster{0, {{.served = AllShards(response.shard_count())}}};
  std::ranges::stable_sort(roster.nodes, {}, &Roster::Node::address);
  for (const Roster::Node& node : roster.nodes) {
    v1::Node& added = *response.add_nodes();
    added.set_address(node.address);
    added.set_epoch(node.epoch);
    added.mutable_shards()->Add(node.served.begin(), node.served.end());
    added.set_leaving(node.leaving);
    added.set_unreachable(node.unreachable);
    added.set_answering(member == nullptr || node.epoch == member->epoch());
  }
  response.mutable_damaged_shards()->insert(roster.damaged.begin(), roster.damaged.end());
  // A reason may name any definition or instance.
  for (auto& [shard, reason] : *response.mutable_damaged_shards()) {
    if (call.scope() != nullptr) reason = "it is set aside; ask the operator";
  }
  return absl::OkStatus();
}

}  // namespace statehive
