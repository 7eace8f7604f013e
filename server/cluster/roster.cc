#include "server/cluster/roster.h"

#include <atomic>
#include <chrono>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "server/cluster/wire.h"
#include "server/journal/store_header.h"

namespace statehive {
namespace {

absl::StatusOr<int64_t> OnlyNumber(const absl::StatusOr<SqlRows>& rows) {
  if (!rows.ok()) return rows.status();
  return rows->Number(0, 0);
}

absl::StatusOr<bool> OnlyTruth(const absl::StatusOr<SqlRows>& rows) {
  if (!rows.ok()) return rows.status();
  return rows->Number(0, 0) != 0;
}

std::string IntervalOf(Micros duration) { return absl::StrCat(duration, " microseconds"); }

// A row for each shard, and for each node that has none. A free shard's epoch reads as 0.
constexpr char kRosterQuery[] =
    "SELECT version, epoch, address, listening, leaving, statehive.is_over(lease_end), program, "
    "lease_end, array_to_string(unreachable, ','), shard, served, damage, capacity "
    "FROM statehive.cluster, statehive.nodes FULL JOIN statehive.shards USING (epoch) "
    "ORDER BY epoch, shard";

Roster::Node ToNode(const SqlRows& rows, int row) {
  Roster::Node node{.epoch = rows.Number(row, 1),
                    .address = std::string(rows.Bytes(row, 2)),
                    .listening = rows.Number(row, 3) != 0,
                    .leaving = rows.Number(row, 4) != 0,
                    .expired = rows.Number(row, 5) != 0,
                    .program = std::string(rows.Bytes(row, 6)),
                    .capacity = static_cast<int>(rows.Number(row, 12)),
                    .lease_end = rows.Number(row, 7)};
  for (const absl::string_view text : absl::StrSplit(rows.Bytes(row, 8), ',')) {
    if (int64_t epoch = 0; absl::SimpleAtoi(text, &epoch)) node.cannot_reach.push_back(epoch);
  }
  return node;
}

Roster ToRoster(const SqlRows& rows) {
  Roster roster;
  for (int row = 0; row < rows.size(); ++row) {
    roster.version = rows.Number(row, 0);
    const int64_t epoch = rows.Number(row, 1);
    const int shard = static_cast<int>(rows.Number(row, 9));
    if (!rows.Bytes(row, 11).empty()) roster.damaged[shard] = std::string(rows.Bytes(row, 11));
    if (epoch == 0) continue;
    if (roster.nodes.empty() || roster.nodes.back().epoch != epoch)
      roster.nodes.push_back(ToNode(rows, row));
    if (rows.Bytes(row, 9).empty()) continue;
    roster.nodes.back().held.push_back(shard);
    if (rows.Number(row, 10) != 0) roster.nodes.back().served.push_back(shard);
  }
  return roster;
}

// If several nodes do this at once, the first certificate is kept.
absl::Status StoreNewCertificate(PostgresStore& store) {
  const absl::StatusOr<NodeCertificate> made = MakeNodeCertificate();
  if (!made.ok()) return made.status();
  return store
      .Run(
          "UPDATE statehive.cluster SET node_certificate = $1, node_key = $2 "
          "WHERE node_certificate IS NULL",
          {made->certificate, made->key})
      .status();
}

}  // namespace

absl::StatusOr<ClusterSecrets> PrepareCluster(PostgresStore& store, int shard_count_if_new) {
  for (;;) {
    const absl::StatusOr<SqlRows> cluster = store.Run(
        "SELECT version, node_secret, client_token, "
        "EXISTS (SELECT FROM statehive.parts WHERE key = $1), node_certificate, node_key "
        "FROM statehive.cluster",
        {std::string(StoreHeader::kKey)});
    if (!cluster.ok()) return cluster.status();
    if (cluster->Bytes(0, 4).empty()) {
      if (absl::Status stored = StoreNewCertificate(store); !stored.ok()) return stored;
      continue;
    }
    if (cluster->Number(0, 3) != 0) {
      return ClusterSecrets{std::string(cluster->Bytes(0, 1)),
                            std::string(cluster->Bytes(0, 2)),
                            {std::string(cluster->Bytes(0, 4)), std::string(cluster->Bytes(0, 5))}};
    }
    absl::StatusOr<StoreHeader> header = ReadHeader(store, shard_count_if_new);
    // Another node may have written the header between ReadHeader's two reads.
    if (absl::IsDataLoss(header.status())) header = ReadHeader(store, shard_count_if_new);
    if (!header.ok()) return header.status();
    absl::Status written =
        store.WriteUnlessChanged(0, cluster->Number(0, 0), {header->ToBlob()}).status();
    if (!written.ok() && !absl::IsAborted(written)) return written;
  }
}

absl::Status RepairShard(PostgresStore& store, int shard,
                         absl::FunctionRef<absl::Status()> repair) {
  const absl::StatusOr<bool> is_set_aside = OnlyTruth(store.Run(
      "SELECT EXISTS (SELECT FROM statehive.shards WHERE shard = $1 AND damage IS NOT NULL)",
      {shard}));
  if (!is_set_aside.ok()) return is_set_aside.status();
  if (!*is_set_aside) {
    return absl::FailedPreconditionError(absl::StrCat(
        "shard ", shard, " is not set aside; `statehive cluster` lists those that are"));
  }
  if (absl::Status repaired = repair(); !repaired.ok()) return repaired;
  return store
      .Run(
          "UPDATE statehive.shards SET damage = NULL "
          "WHERE (SELECT statehive.begin_change(0)) > 0 AND shard = $1",
          {shard})
      .status();
}

// Ends before the database's count does: it starts earlier, and leaves 5% for clock drift.
PostgresStore::LeaseTime RosterClient::LeaseEndFromNow() const {
  return PostgresStore::LeaseNow() + std::chrono::microseconds(lease_ - lease_ / 20);
}

absl::StatusOr<bool> RosterClient::HasOtherLiveNodes() {
  return OnlyTruth(
      store_.Run("SELECT EXISTS (SELECT FROM statehive.nodes "
                 "WHERE process <> $1 AND NOT statehive.is_over(lease_end))",
                 {store_.address().process}));
}

absl::Status RosterClient::Join(const ClusterOptions& options, int shard_count) {
  static std::atomic<int64_t> attempts = 0;
  const PostgresStore::LeaseTime lease_end = LeaseEndFromNow();
  const absl::StatusOr<int64_t> epoch =
      OnlyNumber(store_.Run("SELECT statehive.join($1, $2, $3, $4, $5, $6, $7)",
                            {store_.address().process, ++attempts, options.address,
                             IntervalOf(lease_), shard_count, kPeerProtocol, options.program}));
  if (epoch.ok()) store_.HoldLease(epoch_ = *epoch, lease_end);
  return epoch.status();
}

absl::StatusOr<Roster> RosterClient::Renew(absl::Span<const int64_t> cannot_reach) {
  const auto run = [&](const char* sql, SqlValues values) {
    return listener_.Run(sql, values, [&] { return !store_.holds_lease(); });
  };
  if (!listening_) listening_ = run("LISTEN statehive", {}).ok();
  const PostgresStore::LeaseTime lease_end = LeaseEndFromNow();
  const std::string renewal = absl::StrCat(
      "UPDATE statehive.nodes SET lease_end = clock_timestamp() + $2, unreachable = $3 "
      "WHERE epoch = $1 RETURNING ",
      PostgresStore::kTimeSql);
  const PostgresStore::LeaseTime asked = PostgresStore::LeaseNow();
  absl::StatusOr<SqlRows> rows =
      run(renewal.c_str(),
          {epoch_, IntervalOf(lease_), absl::StrCat("{", absl::StrJoin(cannot_reach, ","), "}")});
  if (rows.ok() && rows->size() == 0) {
    return absl::AbortedError("this node's lease ran out, and the others have its shards");
  }
  if (rows.ok()) {
    store_.HoldLease(epoch_, lease_end);
    store_.NoteTime(rows->Number(0, 0), asked);
    rows = run(kRosterQuery, {});
  }
  listening_ = listening_ && rows.ok();
  if (!rows.ok()) return rows.status();
  return ToRoster(*rows);
}

void RosterClient::AwaitChange(Micros timeout) {
  listener_.AwaitNotice(std::chrono::milliseconds(timeout / kMillisecond));
  listening_ = listening_ && listener_.is_open();
}

absl::Status RosterClient::EvictExpired() {
  return store_.Run("SELECT statehive.evict_expired($1)", {epoch_}).status();
}

absl::StatusOr<RosterClient::Taken> RosterClient::Take(absl::Span<const int> wanted, int most) {
  const absl::StatusOr<SqlRows> rows = store_.Run("SELECT * FROM statehive.take($1, $2, $3)",
                                                  {epoch_, SqlValue::Numbers(wanted), most});
  if (!rows.ok()) return rows.status();
  Taken taken;
  for (int row = 0; row < rows->size(); ++row) {
    taken.shards.push_back(static_cast<int>(rows->Number(row, 0)));
    taken.since_version = rows->Number(row, 1);
  }
  return taken;
}

// In the statements below, the begin_change subquery runs once, before any row is locked.
absl::Status RosterClient::MarkServed() {
  return store_
      .Run(
          "UPDATE statehive.shards SET served = true "
          "WHERE (SELECT statehive.begin_change($1)) > 0 AND epoch = $1 AND NOT served",
          {epoch_})
      .status();
}

absl::Status RosterClient::Release(absl::Span<const int> shards) {
  return store_
      .Run(
          "UPDATE statehive.shards SET epoch = NULL, served = false "
          "WHERE (SELECT statehive.begin_change($1)) > 0 AND epoch = $1 AND shard = ANY ($2)",
          {epoch_, SqlValue::Numbers(shards)})
      .status();
}

absl::Status RosterClient::SetAside(int shard, const std::string& damage) {
  return store_
      .Run(
          "UPDATE statehive.shards SET epoch = NULL, served = false, damage = $3 "
          "WHERE (SELECT statehive.begin_change($1)) > 0 AND epoch = $1 AND shard = $2",
          {epoch_, shard, damage})
      .status();
}

absl::Status RosterClient::SetCapacity(int shards) {
  return store_
      .Run(
          "UPDATE statehive.nodes SET capacity = $2 "
          "WHERE (SELECT statehive.begin_change($1)) > 0 AND epoch = $1",
          {epoch_, shards})
      .status();
}

absl::Status RosterClient::MarkListening() {
  return store_
      .Run(
          "UPDATE statehive.nodes SET listening = true "
          "WHERE (SELECT statehive.begin_change($1)) > 0 AND epoch = $1",
          {epoch_})
      .status();
}

absl::Status RosterClient::MarkLeaving() {
  return store_
      .Run(
          "UPDATE statehive.nodes SET leaving = true "
          "WHERE (SELECT statehive.begin_change($1)) > 0 AND epoch = $1",
          {epoch_})
      .status();
}

absl::Status RosterClient::Leave() {
  return store_
      .Run(
          "DELETE FROM statehive.nodes WHERE (SELECT statehive.begin_change($1)) > 0 AND epoch = "
          "$1",
          {epoch_})
      .status();
}

absl::StatusOr<RosterClient::Closed> RosterClient::ReadClosed() {
  const absl::StatusOr<SqlRows> rows = store_.Run(
      "SELECT version, id FROM statehive.cluster LEFT JOIN "
      "(SELECT unnest(closed_definitions) AS id FROM statehive.nodes) AS closed ON true",
      {});
  if (!rows.ok()) return rows.status();
  Closed closed{rows->Number(0, 0)};
  for (int row = 0; row < rows->size() && !rows->Bytes(row, 1).empty(); ++row) {
    closed.definitions.push_back(static_cast<int>(rows->Number(row, 1)));
  }
  return closed;
}

absl::StatusOr<int64_t> RosterClient::SetClosed(absl::Span<const int> definitions) {
  return OnlyNumber(
      store_.Run("WITH change AS MATERIALIZED (SELECT statehive.begin_change($1) AS version), "
                 "closing AS (UPDATE statehive.nodes SET closed_definitions = $2 FROM change WHERE "
                 "epoch = $1) "
                 "SELECT version FROM change",
                 {epoch_, SqlValue::Numbers(definitions)}));
}

absl::Status RosterClient::MarkSeen(int64_t version) {
  return store_
      .Run("UPDATE statehive.nodes SET version_seen = $2 WHERE epoch = $1", {epoch_, version})
      .status();
}

absl::StatusOr<bool> RosterClient::HaveAllSeen(int64_t version) {
  return OnlyTruth(store_.Run(
      "SELECT NOT EXISTS (SELECT FROM statehive.nodes WHERE version_seen < $1)", {version}));
}

}  // namespace statehive
