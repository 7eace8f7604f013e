#include "engine/world/scan.h"

#include <algorithm>
#include <array>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "engine/base/prefetch.h"
#include "engine/value/conversions.h"
#include "engine/value/json.h"
#include "engine/world/sort_keys.h"

namespace statehive {
namespace {

constexpr size_t kMaxPieceBytes = 128 << 10;
// The work that `where` may take at a time: a few milliseconds, and about what reading a row costs.
constexpr int64_t kWorkOfASlice = 250'000;
constexpr int64_t kWorkForEachRow = 20;

using VisitRow = absl::FunctionRef<void(const RowRef&)>;

constexpr size_t kScanLookahead = 16;

bool Selects(Matcher& matcher, const RowRef& ref, Micros now, bool with_errors) {
  const int64_t errors_before = matcher.errors().count;
  return matcher.Matches(ref.view(), now) ||
         (with_errors && matcher.errors().count > errors_before);
}

void ScanTable(Shard& shard, uint32_t number, Matcher& matcher, Micros now, VisitRow visit,
               bool with_errors) {
  Table& table = *shard.tables()[number];
  const Matcher::Sieve sieve = matcher.SieveFor(*table.definition());
  const uint64_t tested = sieve.wanted | sieve.unwanted;
  const uint64_t* tag_bits = table.tag_bits().data();
  // Filter a run of rows by tags first, so that the remaining rows can be prefetched.
  std::array<uint32_t, 2048> rows;
  // A row with a wanted tag is in use, so a count need not read it unless the machine has states.
  const bool is_settled = sieve.decides && sieve.wanted != 0;
  const bool reads_rows = !is_settled || table.machine().layout().states.size() > 1;
  for (uint32_t next = 0; next < table.end();) {
    size_t count = 0;
    for (const uint32_t end = std::min<uint32_t>(table.end(), next + rows.size()); next < end;
         ++next) {
      rows[count] = next;
      count += tested == 0 || (tag_bits[next] & tested) == sieve.wanted ? 1 : 0;
    }
    for (size_t index = 0; index < count; ++index) {
      if (reads_rows && index + kScanLookahead < count)
        PrefetchLine(table.row(rows[index + kScanLookahead]).words());
      const RowRef ref(&shard, &table, {number, rows[index]});
      if (is_settled ||
          (sieve.decides ? table.holds(rows[index]) : Selects(matcher, ref, now, with_errors)))
        visit(ref);
    }
  }
}

// Writes the count of each leaf, and returns the number of matches.
uint64_t WriteCount(Partition& partition, Shard& shard, Matcher& matcher, ByteWriter& out) {
  uint64_t total = 0;
  std::vector<std::vector<uint64_t>> by_table(shard.tables().size());
  absl::flat_hash_map<std::string, uint64_t> groups;
  const bool has_key = !matcher.filter().key.empty();
  ForEachMatch(partition, shard, matcher, [&](const RowRef& ref) {
    std::vector<uint64_t>& by_state = by_table[ref.handle.table];
    if (by_state.empty()) by_state.resize(ref.row().layout().states.size());
    if (by_state.size() > 1) ref.row().ForEachActiveLeaf([&](int leaf) { ++by_state[leaf]; });
    ++total;
    // One group past the limit is enough for the caller to refuse the count.
    if (has_key && groups.size() <= kMaxGroups) {
      const Value& key = matcher.key();
      ++groups[key.is_array() || key.is_object() ? ToJson(key) : ToText(key)];
    }
  });
  for (const auto& [name, count] : groups) {
    out.Text(absl::StrCat(kGroupMark, name));
    out.Varint(count);
  }

  for (size_t table = 0; table < by_table.size(); ++table) {
    for (int state = 0; state < std::ssize(by_table[table]); ++state) {
      if (by_table[table][state] == 0) continue;
      out.Text(shard.tables()[table]->machine().layout().paths[state]);
      out.Varint(by_table[table][state]);
    }
  }
  return total;
}

void WriteSorted(Partition& partition, Shard& shard, Matcher& matcher, const ScanRequest& request,
                 ByteWriter& out) {
  const SortOrder order{matcher.filter().descending};
  ByteReader in(request.after_id);
  const SortKey after = in.empty() ? SortKey() : SortKey::Read(in);
  std::vector<SortKey> heap;  // The last in order is on top.
  SortKey next;
  ForEachMatch(partition, shard, matcher, [&](const RowRef& ref) {
    next.key = matcher.key();
    next.id.assign(ref.id().data(), ref.id().size());
    if (!after.id.empty() && !order(after, next)) return;
    if (!heap.empty() && heap.size() >= request.max_rows) {
      if (!order(next, heap.front())) return;
      std::ranges::pop_heap(heap, order);
      heap.pop_back();
    }
    heap.push_back(next);
    std::ranges::push_heap(heap, order);
  });
  for (const SortKey& key : heap) key.Write(out);
}

// Pages are ordered by a rank computed from the id, so a page token survives a restart or a move of
// the shard. The rank comes from the hash bits in the index. They are scrambled, or creating
// instances in the order of a listing would crowd them into one end of the index.
constexpr uint32_t kRanks = 1 << IdIndex::kTagBits;
uint32_t RankOfTag(uint32_t tag) { return tag * 0x9e3779b1U % kRanks; }
using PageOrder = std::pair<uint32_t, absl::string_view>;
PageOrder PageOrderOf(absl::string_view id) {
  return {id.empty() ? 0 : RankOfTag(HashId(id) >> RowHandle::kBits), id};
}

// The next matches after `request.after_id`: at least `max_rows` of them, or all.
std::vector<std::pair<PageOrder, RowHandle>> FindPage(Partition& partition, Shard& shard,
                                                      Matcher& matcher,
                                                      const ScanRequest& request) {
  const PageOrder after = PageOrderOf(request.after_id);
  std::vector<std::pair<PageOrder, RowHandle>> found;
  uint32_t from = after.first;
  const auto take = [&](const RowRef& ref) {
    const PageOrder order = PageOrderOf(ref.id());
    if (order.first >= from && order > after) found.emplace_back(order, ref.handle);
  };
  // Where most rows match, a narrow range of ranks holds a page, and the rest need not be read.
  std::vector<RowHandle> candidates;
  for (size_t rows = request.max_rows * 5 / 4 + 16;
       found.size() < request.max_rows && from < kRanks; rows *= 4) {
    if (rows > shard.size() / 4 || !request.filter->ids.empty() ||
        (found.empty() && !candidates.empty())) {
      matcher.TakeErrors();  // The full scan will report the same errors again.
      ForEachMatch(partition, shard, matcher, take);
      break;
    }
    const auto width =
        static_cast<uint32_t>(std::min<uint64_t>(kRanks * rows / shard.size() + 1, kRanks - from));
    candidates.clear();
    shard.index().ForEach([&](uint32_t tag, RowHandle handle) {
      if (RankOfTag(tag) - from < width) candidates.push_back(handle);
    });
    for (const RowHandle handle : candidates) shard.tables()[handle.table]->Prefetch(handle.row);
    for (const RowHandle handle : candidates) {
      if (matcher.Matches(shard.At(handle).view(), partition.now())) take(shard.At(handle));
    }
    from += width;
  }
  return found;
}

// Gives false, having stopped, when the piece is too large and could be divided.
bool WriteStates(Partition& partition, Shard& shard, Matcher& matcher, const ScanRequest& request,
                 ByteWriter& out) {
  const auto is_full = [&] {
    return out.size() > kMaxPieceBytes && request.piece_bits < kMaxPieceBits;
  };
  const auto write = [&](const RowRef& ref) {
    if (!is_full()) WriteStateRecord(out, ref.view(), partition.now());
  };
  if (request.piece_bits == 0) {
    ForEachMatch(partition, shard, matcher, write);
    return !is_full();
  }
  shard.index().ForEach([&](uint32_t tag, RowHandle handle) {
    if (PieceOfHash(uint64_t{tag} << RowHandle::kBits, request.piece_bits) != request.piece) return;
    if (matcher.Matches(shard.At(handle).view(), partition.now())) write(shard.At(handle));
  });
  return !is_full();
}

// Gives whether it was cut short.
bool WritePage(Partition& partition, Shard& shard, Matcher& matcher, const ScanRequest& request,
               ByteWriter& out, size_t& rows) {
  std::vector<std::pair<PageOrder, RowHandle>> found = FindPage(partition, shard, matcher, request);
  const auto by_order = &std::pair<PageOrder, RowHandle>::first;
  if (found.size() > request.max_rows) {
    std::ranges::nth_element(found, found.begin() + static_cast<ptrdiff_t>(request.max_rows), {},
                             by_order);
    found.resize(request.max_rows);
  }
  std::ranges::sort(found, {}, by_order);
  size_t bytes = 0;
  for (const auto& [order, handle] : found) {
    if (bytes > kMaxPageBytes) return true;
    bytes += EstimateBytes(shard.At(handle).view());
    WriteSnapshot(out, shard.At(handle).view());
    ++rows;
  }
  return false;
}

}  // namespace

void ForEachMatch(Partition& partition, Shard& shard, Matcher& matcher, VisitRow visit,
                  bool with_errors) {
  const Filter& filter = matcher.filter();
  for (const std::string& id : filter.ids) {
    const uint64_t hash = HashId(id);
    if (ShardOfHash(hash, partition.shard_count()) != shard.number()) continue;
    const std::optional<RowRef> ref = shard.Find(hash, id);
    if (ref.has_value() && Selects(matcher, *ref, partition.now(), with_errors)) visit(*ref);
  }
  for (uint32_t number = 0; filter.ids.empty() && number < shard.tables().size(); ++number) {
    const Table* table = shard.tables()[number].get();
    if (table == nullptr || !matcher.MayMatch(*table->definition())) continue;
    ScanTable(shard, number, matcher, partition.now(), visit, with_errors);
  }
}

size_t EstimateBytes(const InstanceView& instance) {
  const RowView row = instance.row;
  const Layout& layout = row.layout();
  size_t bytes = instance.id.size() + instance.definition->name.size();
  for (int slot = 0; slot < layout.variables.size(); ++slot) {
    bytes += row.variable(slot).byte_size() + layout.variables[slot].size();
  }
  row.ForEachActiveLeaf([&](int leaf) { bytes += layout.paths[leaf].size(); });
  for (int event = 0; event < layout.events.size(); ++event)
    bytes += layout.events[event].size() + 3;
  return bytes;
}

ShardScan::ShardScan(const ScanRequest& request)
    : request_(request), matcher_(*request.filter), rank_count_(kRanks) {
  matcher_.set_gate([this](absl::string_view id) { return MayEvaluate(id); });
}

bool ShardScan::MayEvaluate(absl::string_view id) {
  if (rank_count_ < kRanks && PageOrderOf(id).first - from_rank_ >= rank_count_) return false;
  if (matcher_.work() > work_limit_) passed_limit_ = true;
  return !passed_limit_;
}

void ShardScan::ReadRange(Partition& partition, Shard& shard, ByteWriter& out) {
  rows_in_range_ = 0;
  if (request_.kind == ScanRequest::Kind::kCount) {
    rows_in_range_ = WriteCount(partition, shard, matcher_, out);
  } else if (request_.kind == ScanRequest::Kind::kIds) {
    ForEachMatch(
        partition, shard, matcher_, [&](const RowRef& ref) { out.Text(ref.id()); },
        /*with_errors=*/true);
  } else if (request_.kind == ScanRequest::Kind::kSorted) {
    WriteSorted(partition, shard, matcher_, request_, out);
  } else if (request_.kind == ScanRequest::Kind::kStates) {
    result_.cut_short = !WriteStates(partition, shard, matcher_, request_, out);
  } else if (request_.kind == ScanRequest::Kind::kPage) {
    result_.cut_short = WritePage(partition, shard, matcher_, request_, out, rows_in_range_);
  }
}

std::optional<absl::StatusOr<ScanResult>> ShardScan::Continue(Partition& partition, Shard& shard) {
  partition.PublishAll(shard);
  matcher_.set_wall_offset(partition.wall_offset());
  // A watch needs each piece as it is at one moment, so it is given smaller pieces instead.
  const bool is_states = request_.kind == ScanRequest::Kind::kStates;
  const bool can_narrow = is_states ? request_.piece_bits < kMaxPieceBits : rank_count_ > 1;
  const int64_t work_before = matcher_.work();
  const int64_t allowance = kWorkOfASlice + kWorkForEachRow * static_cast<int64_t>(shard.size());
  work_limit_ = can_narrow ? work_before + allowance : INT64_MAX;
  passed_limit_ = false;
  const int overruns_before = matcher_.overruns();
  ByteWriter out;
  ReadRange(partition, shard, out);
  if (is_states && (passed_limit_ || result_.cut_short)) return ScanResult{.cut_short = true};
  if (!matcher_.status().ok()) return matcher_.status();
  const int overruns = passed_limit_ ? overruns_before : matcher_.overruns();
  FilterErrors errors = matcher_.TakeErrors();
  matcher_.set_overruns(overruns);
  if (passed_limit_) {
    if (request_.kind == ScanRequest::Kind::kPage)
      from_rank_ = std::max(from_rank_, PageOrderOf(request_.after_id).first);
    rank_count_ = std::clamp<uint32_t>(rank_count_ / 4, 1, kRanks - from_rank_);
    return std::nullopt;
  }

  result_.bytes.append(out.view().data(), out.size());
  result_.errors.Add(std::move(errors));
  rows_ += rows_in_range_;
  from_rank_ += rank_count_;
  if (from_rank_ >= kRanks || result_.cut_short) return Finish();
  if (request_.kind == ScanRequest::Kind::kPage) {
    request_.max_rows -= rows_in_range_;
    result_.cut_short = request_.max_rows > 0 && result_.bytes.size() > kMaxPageBytes;
    if (request_.max_rows == 0 || result_.cut_short) return Finish();
  }
  if (matcher_.work() - work_before < allowance / 4)
    rank_count_ = std::min(2 * rank_count_, kRanks / 2);
  rank_count_ = std::min(rank_count_, kRanks - from_rank_);
  return std::nullopt;
}

ScanResult ShardScan::Finish() {
  if (request_.kind == ScanRequest::Kind::kCount) {
    ByteWriter total;
    total.Varint(rows_);
    result_.bytes.insert(0, total.ToString());
  }
  return std::move(result_);
}

}  // namespace statehive
