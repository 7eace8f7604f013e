#include "server/history/archivist.h"

#include <algorithm>
#include <numeric>

#include "os/clocks.h"
#include "server/history/segment_io.h"

namespace statehive {
namespace {

constexpr size_t kReadBytes = 1 << 20;
constexpr size_t kMaxItemBytes = 32 << 20;
// A query reads the journal that is not archived yet, so that is kept short.
constexpr Position kUnarchivedBytes = 2 << 20;
constexpr Micros kLeastTimeBetweenSegments = 250 * kMillisecond;
// A definition floods once it has written this much more than the steady rate allows.
constexpr int64_t kBurstBytes = 16 << 20;
constexpr int64_t kBytesASecond = 64 << 10;

}  // namespace

std::vector<int> OwnShards(const Hive& hive) {
  const std::shared_ptr<const Routes> routes = hive.routes().Get();
  std::vector<int> shards = AllShards(hive.header().shard_count);
  std::erase_if(shards,
                [&](int shard) { return !routes->is_local(routes->place_of_shard[shard]); });
  return shards;
}

void UpdatePolicies(const Catalog& catalog, Manifest& manifest) {
  for (const DefinitionPtr& definition : catalog.List()) {
    // A version on trial must not erase history, which no rollback would bring back.
    const DefinitionPtr stable = catalog.Find(definition->name, 0).value_or(nullptr);
    if (stable == nullptr || definition->version > stable->version) continue;
    const MachineParts::Retention& wanted = definition->machine->parts().retention;
    if (wanted.transitions == 0 && !manifest.policies.contains(definition->name)) continue;
    manifest.policies[definition->name].transitions = wanted.transitions;
    manifest.policies[definition->name].others = wanted.others;
  }
}

// A flood must have ebbed away before the definition is archived again, or its history would be
// shreds.
bool Archivist::Allowance::Take(size_t bytes, Micros now) {
  if (is_unlimited) return true;
  if (const Micros passed = std::min(now - time, 3600 * kSecond); passed > 100 * kMillisecond) {
    used = std::max<int64_t>(used - kBytesASecond * passed / kSecond, 0);
    time = now;
  }
  floods = used > (floods ? 0 : kBurstBytes);
  used = std::min<int64_t>(used + static_cast<int64_t>(bytes), 2 * kBurstBytes);
  was_left_out = was_left_out || floods;
  return !floods;
}

uint64_t Archivist::bytes_behind() const {
  const Position wanted = hive_.journal().retention().wanted();
  return shards_.empty() ? 0 : wanted - std::min(wanted, flushed_);
}

absl::Status Archivist::Begin(std::vector<int> shards) {
  shards_.clear();
  absl::StatusOr<Manifest> manifest = Manifest::Read(hive_);
  if (!manifest.ok()) return manifest.status();
  if (absl::Status written = manifest->Write(hive_); !written.ok()) return written;
  shards_ = std::move(shards);
  cursors_.assign(manifest->cursors.size(), UINT64_MAX);
  latest_cursor_ = 0;
  for (const int shard : shards_)
    latest_cursor_ = std::max(latest_cursor_, cursors_[shard] = manifest->cursors[shard]);
  next_ = flushed_ = std::ranges::min(cursors_);
  items_.clear();
  item_bytes_ = 0;
  purges_.clear();
  return absl::OkStatus();
}

// A single server has the newest entries in memory. A node would have to fetch them, so it waits
// for as long as it can.
bool Archivist::FollowsClosely() const {
  const auto has_retention = [](const DefinitionPtr& definition) {
    return definition->machine->parts().retention.transitions > 0;
  };
  return !hive_.in_cluster() || hive_.options().retention.age == kNever ||
         std::ranges::any_of(hive_.catalog().List(), has_retention);
}

absl::StatusOr<bool> Archivist::Step() {
  if (std::vector<int> shards = OwnShards(hive_); shards != shards_) {
    if (absl::Status begun = Begin(std::move(shards)); !begun.ok()) return begun;
  }
  if (shards_.empty()) return false;
  if (const uint64_t generation = hive_.catalog().generation();
      !maker_.has_value() || generation != catalog_generation_) {
    catalog_generation_ = generation;
    maker_.emplace(hive_.journal(), hive_.NewDefinitionCache(),
                   std::min<uint64_t>(hive_.options().max_memory / 32, 64 << 20));
    by_id_.clear();
    last_allowance_ = {UINT64_MAX, nullptr};
  }
  const Position wanted = hive_.journal().retention().wanted();
  const bool is_pressed = wanted > flushed_;
  Position end = hive_.journal().durable();
  if (!FollowsClosely()) end = is_pressed ? std::min(end, wanted + (64 << 20)) : 0;
  absl::Status status = next_ < end ? ReadOn(end) : absl::OkStatus();
  const bool has_waited = SteadyMicros() > flushed_at_ + kLeastTimeBetweenSegments;
  const bool is_due =
      item_bytes_ >= std::min<uint64_t>(kMaxItemBytes, hive_.options().max_memory / 32) ||
      (next_ >= end && (is_pressed || !purges_.empty())) ||
      (has_waited && next_ - flushed_ >= kUnarchivedBytes && (next_ >= end || items_.empty()));
  if (status.ok() && is_due && next_ > flushed_) status = Flush();
  if (status.ok()) return next_ < end;
  shards_.clear();  // Begin again from what is stored.
  return absl::IsAborted(status) ? absl::StatusOr<bool>(true) : status;
}

absl::Status Archivist::ReadOn(Position end) {
  SharedStore* const shared = hive_.journal().store().shared();
  const absl::StatusOr<std::vector<JournalEntry>> entries =
      shared == nullptr ? hive_.journal().Read(next_, kReadBytes)
                        : shared->ReadLogsOf(shards_, next_, kReadBytes);
  const bool is_missing = absl::IsOutOfRange(entries.status()) ||
                          (entries.ok() && !entries->empty() && entries->front().bytes->empty());
  if (is_missing && next_ < hive_.journal().trimmed()) {
    next_ = hive_.journal().trimmed();  // The store is older than its archive.
    return absl::OkStatus();
  }
  if (is_missing) {
    // A node that was frozen may not know yet that others have its shards.
    const absl::StatusOr<Manifest> manifest = Manifest::Read(hive_);
    if (!manifest.ok()) return manifest.status();
    const auto has_moved = [&](int shard) { return manifest->cursors[shard] != cursors_[shard]; };
    return std::ranges::any_of(shards_, has_moved)
               ? absl::AbortedError("another node has archived this")
               : absl::DataLossError(
                     absl::StrCat("the store is damaged at byte ", next_, " of its journal"));
  }
  if (!entries.ok()) return entries.status();
  if (entries->empty()) next_ = end;
  for (const JournalEntry& entry : *entries) {
    if (entry.bytes->empty()) break;
    for (ByteReader in = RecordsOf(entry); !in.empty();) {
      const Record record = ReadRecord(in);
      if (!IsOfHistory(record) && record.kind != RecordKind::kPurge) continue;
      if (absl::Status taken = Take(entry, record); !taken.ok()) return taken;
    }
    next_ = entry.end();
  }
  return absl::OkStatus();
}

Archivist::Allowance* Archivist::AllowanceOf(uint64_t definition_id) {
  if (last_allowance_.first == definition_id) return last_allowance_.second;
  const auto [known, is_new] = by_id_.try_emplace(definition_id);
  const Definition* definition =
      is_new && maker_.has_value() ? maker_->definitions().Find(definition_id).get() : nullptr;
  if (definition != nullptr) {
    known->second = &allowances_[definition->name];
    const DefinitionPtr stable = hive_.catalog().Find(definition->name, 0).value_or(nullptr);
    if (stable != nullptr)
      known->second->is_unlimited = stable->machine->parts().retention.transitions > 0;
  }
  last_allowance_ = *known;
  return known->second;
}

absl::Status Archivist::Take(const JournalEntry& entry, const Record& record) {
  ByteReader head(record.body);
  const absl::string_view id = head.Text();
  const uint64_t number = head.Varint();  // A definition's id, or a purge's revision.
  const bool may_be_foreign = shards_.size() < cursors_.size() || entry.start < latest_cursor_;
  if (may_be_foreign &&
      entry.start < cursors_[ShardOfHash(HashId(id), static_cast<int>(cursors_.size()))])
    return absl::OkStatus();
  if (record.kind == RecordKind::kPurge) {
    purges_[HashId(id)] = {static_cast<int64_t>(number), entry.end()};
    return absl::OkStatus();
  }
  Allowance* allowance = AllowanceOf(number);
  // In a cluster, this node may not have heard of a new definition yet.
  if (allowance == nullptr && number >= hive_.catalog().NextId()) {
    maker_.reset();
    return absl::UnavailableError("this node cannot read the newest definitions just now");
  }
  if (allowance == nullptr || !maker_.has_value() ||
      !allowance->Take(record.body.size(), TimeOfEntry(entry)))
    return absl::OkStatus();
  absl::StatusOr<Item> item = maker_->Make(entry, record);
  if (!item.ok()) return absl::IsOutOfRange(item.status()) ? absl::OkStatus() : item.status();
  if (record.is_edit) allowance->Take(item->rest.size(), TimeOfEntry(entry));
  item_bytes_ += sizeof(Item) + item->rest.size() + sizeof(uint64_t) * item->words.size();
  items_.push_back(*std::move(item));
  return absl::OkStatus();
}

absl::Status Archivist::Flush() {
  std::vector<std::pair<uint64_t, size_t>> order;  // Newest first within each hash.
  order.reserve(items_.size());
  for (size_t at = 0; at < items_.size(); ++at)
    order.emplace_back(items_[at].hash, items_.size() - 1 - at);
  std::ranges::sort(order);
  SegmentWriter writer;
  for (const auto& [hash, from_end] : order) writer.Add(items_[items_.size() - 1 - from_end]);
  const Segment segment = writer.Finish();
  const std::vector<Blob> chunks = writer.TakeChunks();

  for (absl::Status status = absl::AbortedError(""); !status.ok();) {
    absl::StatusOr<Manifest> manifest = absl::IsAborted(status) ? Manifest::Read(hive_) : status;
    if (!manifest.ok()) return manifest.status();
    for (const int shard : shards_) {
      if (manifest->cursors[shard] != cursors_[shard])
        return absl::AbortedError("another node has archived this");
      manifest->cursors[shard] = std::max(cursors_[shard], next_);
    }
    if (segment.chunks > 0) manifest->segments.push_back(segment);
    for (const auto& [kind, share] : segment.shares) {
      if (const DefinitionPtr definition = hive_.catalog().FindById(kind.first))
        manifest->names[kind.first] = definition->name;
    }
    for (const auto& [name, allowance] : allowances_) {
      if (allowance.was_left_out)
        manifest->policies[name].lacks_until =
            std::max(manifest->policies[name].lacks_until, next_);
    }
    for (const auto& [hash, purge] : purges_)
      manifest->purges[hash] = {purge.revision, purge.position, hive_.clock().Now()};
    UpdatePolicies(hive_.catalog(), *manifest);
    status = manifest->Write(hive_, chunks);
  }
  for (const int shard : shards_) cursors_[shard] = std::max(cursors_[shard], next_);
  for (auto& [name, allowance] : allowances_) allowance.was_left_out = false;
  flushed_ = next_;
  flushed_at_ = SteadyMicros();
  items_ = {};
  item_bytes_ = 0;
  purges_.clear();
  maker_.reset();  // Frees the rows that it has built.
  return absl::OkStatus();
}

}  // namespace statehive
