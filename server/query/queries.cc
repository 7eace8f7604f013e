#include "server/query/queries.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/container/btree_set.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "engine/world/sort_keys.h"
#include "server/journal/countdown.h"
#include "server/query/broadcast_ids.h"
#include "server/query/token.h"

namespace statehive {
namespace {

constexpr size_t kBroadcastBatch = 1000;
// Enough to keep every worker thread and the store busy.
constexpr size_t kBroadcastsUnderWay = 16;

// A page token holds the id of the last instance that was listed.

absl::StatusOr<std::string> DecodePageToken(absl::string_view token) {
  if (token.empty()) return "";
  if (std::optional<std::string> id = DecodeToken(token)) return *std::move(id);
  return absl::InvalidArgumentError("that is not a page token; pass next_page_token unchanged");
}

// Checks first that the node is serving, so that a stale catalog cannot refuse a good filter.
absl::Status CheckQuery(Hive& hive, const Filter& filter) {
  const absl::Status serving = hive.journal().CheckServing();
  return serving.ok() ? filter.Check(hive.catalog()) : serving;
}

class PageFiller {
 public:
  PageFiller(DefinitionCache definitions, size_t size)
      : definitions_(std::move(definitions)), size_(size) {}

  // One more than fits, to tell whether there is another page.
  size_t rows_wanted() const { return size_ - page.instances.size() + 1; }
  bool full() const { return !page.next_token.empty(); }

  absl::Status Add(const ScanResult& scanned) {
    if (!full()) page.errors.Add(scanned.errors);
    for (ByteReader in(scanned.bytes); !full() && (!in.empty() || scanned.cut_short);) {
      if (in.empty() || page.instances.size() == size_ || bytes_ > kMaxPageBytes) {
        page.next_token = EncodeToken(page.instances.back().id);
        break;
      }
      page.instances.push_back(ReadSnapshot(in, definitions_));
      if (!in.ok()) return absl::UnavailableError("a definition was deleted meanwhile; try again");
      bytes_ += EstimateBytes(page.instances.back().view());
    }
    return absl::OkStatus();
  }

  InstancePage page;

 private:
  DefinitionCache definitions_;
  size_t size_;
  size_t bytes_ = 0;
};

// Finds the first keys in each shard, and then reads only the instances that come first of all.
absl::StatusOr<InstancePage> ListSorted(Hive& hive, const Filter& filter, size_t size,
                                        std::string after) {
  const absl::StatusOr<std::vector<ScanResult>> results =
      hive.scanner().Scan(ShardsFor(filter, hive.header().shard_count),
                          {ScanRequest::Kind::kSorted, &filter, std::move(after), size + 1});
  if (!results.ok()) return results.status();
  InstancePage page;
  std::vector<SortKey> keys;
  for (const ScanResult& result : *results) {
    page.errors.Add(result.errors);
    for (ByteReader in(result.bytes); !in.empty();) keys.push_back(SortKey::Read(in));
  }
  size = std::min(size, keys.size());
  std::ranges::partial_sort(keys, keys.begin() + static_cast<ptrdiff_t>(size),
                            SortOrder{filter.descending});
  Submission reads;
  reads.return_instances = true;
  reads.scope = filter.scope;
  for (size_t at = 0; at < size; ++at) reads.commands.push_back({.id = keys[at].id});
  hive.Apply(reads);
  size_t taken = 0;
  for (size_t bytes = 0; taken < size && bytes <= kMaxPageBytes; ++taken) {
    Result& result = reads.results[taken];
    // It was deleted since the scan, and another scope may have taken its id.
    if (absl::IsNotFound(result.status()) || absl::IsPermissionDenied(result.status())) continue;
    if (!result.status().ok()) return result.status();

    if (result.details == nullptr || !result.details->instance.has_value()) continue;
    bytes +=
        EstimateBytes(page.instances.emplace_back(*std::move(result.details->instance)).view());
  }
  if (taken < keys.size()) {
    ByteWriter token;
    keys[taken - 1].Write(token);
    page.next_token = EncodeToken(token.view());
  }
  return page;
}

// Submits all the batches at once, and shows each to `on_batch` once all are done.
absl::Status BroadcastTo(Hive& hive, absl::Span<const absl::string_view> ids, const Filter& filter,
                         const Command& command, bool dry_run, BroadcastIds& batch_ids,
                         absl::FunctionRef<bool(const Submission&)> on_batch, const Value& trace,
                         absl::string_view caller) {
  batch_ids.AcknowledgeAll();
  std::vector<Submission> batches((ids.size() + kBroadcastBatch - 1) / kBroadcastBatch);
  Countdown countdown(static_cast<int>(batches.size()));
  for (Submission& batch : batches) {
    if (hive.in_cluster()) batch.id = batch_ids.Next();
    batch.only_if = &filter;
    batch.dry_run = dry_run;
    batch.trace = trace;
    batch.caller = caller;
    batch.scope = filter.scope;
    batch.queue_even_if_full = true;
    batch.commands.assign(std::min(kBroadcastBatch, ids.size()), command);
    for (size_t index = 0; index < batch.commands.size(); ++index)
      batch.commands[index].id = ids[index];
    ids.remove_prefix(batch.commands.size());
    batch.done = [done = countdown.Callback()]() mutable { done(absl::OkStatus()); };
    hive.Submit(batch);
  }
  countdown.Wait().IgnoreError();
  for (Submission& batch : batches) {
    if (!batch.results.Unsettled().ok()) {
      Await([&](Journal::Done done) {
        batch.done = [done = std::move(done)]() mutable { done(absl::OkStatus()); };
        hive.Resume(batch);
      }).IgnoreError();
    }
    if (absl::Status unsettled = batch.results.Unsettled(); !unsettled.ok()) return unsettled;
    if (!on_batch(batch)) return absl::CancelledError("the broadcast was cancelled part way");
  }
  return absl::OkStatus();
}

}  // namespace

std::vector<int> ShardsFor(const Filter& filter, int shard_count) {
  if (filter.ids.empty()) return AllShards(shard_count);
  absl::btree_set<int> shards;
  for (const std::string& id : filter.ids) shards.insert(ShardOfHash(HashId(id), shard_count));
  return {shards.begin(), shards.end()};
}

absl::StatusOr<InstancePage> ListInstances(Hive& hive, const Filter& filter, size_t size,
                                           absl::string_view token) {
  if (absl::Status checked = CheckQuery(hive, filter); !checked.ok()) return checked;
  absl::StatusOr<std::string> last_id = DecodePageToken(token);
  if (!last_id.ok()) return last_id.status();
  if (!filter.key.empty()) return ListSorted(hive, filter, size, *std::move(last_id));
  const int shard_count = hive.header().shard_count;
  std::vector<int> shards = ShardsFor(filter, shard_count);
  const int first = last_id->empty() ? 0 : ShardOfHash(HashId(*last_id), shard_count);
  std::erase_if(shards, [&](int shard) { return shard < first; });
  ScanRequest request{ScanRequest::Kind::kPage, &filter};
  if (!shards.empty() && shards.front() == first) request.after_id = *std::move(last_id);
  PageFiller filler(hive.NewDefinitionCache(), size);
  // Each scan waits for a commit, so read more shards at a time while the page stays unfilled.
  for (size_t next = 0, width = 1; next < shards.size() && !filler.full();
       next += width, width = next) {
    request.max_rows = filler.rows_wanted();
    const absl::StatusOr<std::vector<ScanResult>> results =
        hive.scanner().Scan(absl::MakeSpan(shards).subspan(next, width), request);
    if (!results.ok()) return results.status();
    for (const ScanResult& result : *results) {
      if (absl::Status added = filler.Add(result); !added.ok()) return added;
    }
    request.after_id.clear();
  }
  std::ranges::sort(filler.page.instances, {}, &InstanceSnapshot::id);
  return std::move(filler.page);
}

absl::StatusOr<InstanceCount> CountInstances(Hive& hive, const Filter& filter) {
  if (absl::Status checked = CheckQuery(hive, filter); !checked.ok()) return checked;
  const absl::StatusOr<std::vector<ScanResult>> results = hive.scanner().Scan(
      ShardsFor(filter, hive.header().shard_count), {ScanRequest::Kind::kCount, &filter});
  if (!results.ok()) return results.status();
  InstanceCount count;
  for (const ScanResult& result : *results) {
    count.errors.Add(result.errors);
    ByteReader in(result.bytes);
    count.total += static_cast<int64_t>(in.Varint());
    while (!in.empty()) {
      absl::string_view name = in.Text();
      auto& counts = absl::ConsumePrefix(&name, kGroupMark) ? count.by_group : count.by_leaf;
      counts[name] += static_cast<int64_t>(in.Varint());
    }
    if (count.by_group.size() > kMaxGroups) {
      return absl::ResourceExhaustedError(absl::StrCat("there are more groups than the limit of ",
                                                       kMaxGroups,
                                                       "; round the value, or narrow the filter"));
    }
  }
  return count;
}

absl::Status Broadcast(Hive& hive, const Filter& filter, const Command& command, bool dry_run,
                       absl::FunctionRef<bool(const Submission&)> on_batch, const Value& trace,
                       absl::string_view caller) {
  // Each round takes every eighth shard, so that all the worker threads have work at once.
  constexpr size_t kRounds = 8;
  BroadcastIds batch_ids;
  const std::vector<int> shards = ShardsFor(filter, hive.header().shard_count);
  for (size_t round = 0; round < kRounds; ++round) {
    std::vector<int> some;
    for (size_t at = round; at < shards.size(); at += kRounds) some.push_back(shards[at]);
    // Collect the ids first, since a command may move a row to where the scan has yet to look.
    const absl::StatusOr<std::vector<ScanResult>> results =
        hive.scanner().Scan(some, {ScanRequest::Kind::kIds, &filter});
    if (!results.ok()) return results.status();
    std::vector<ByteReader> readers;
    for (const ScanResult& result : *results) readers.emplace_back(result.bytes);
    for (std::vector<absl::string_view> ids; !readers.empty(); ids.clear()) {
      while (!readers.empty() && ids.size() < kBroadcastsUnderWay * kBroadcastBatch) {
        std::erase_if(readers, [](const ByteReader& in) { return in.empty(); });
        for (ByteReader& in : readers) ids.push_back(in.Text());
      }
      absl::Status sent =
          BroadcastTo(hive, ids, filter, command, dry_run, batch_ids, on_batch, trace, caller);
      if (!sent.ok()) return sent;
    }
  }
  return absl::OkStatus();
}

}  // namespace statehive
