#include "engine/verify/search.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "engine/base/check.h"
#include "engine/base/text.h"

namespace statehive::verify {
namespace {

constexpr int kHarvestsInABatch = 32;
constexpr size_t kLeastStatesInAHarvest = 8;
constexpr size_t kBytesInABatch = 32 << 20;
constexpr size_t kMostStatesInABatch = 1 << 18;
constexpr size_t kDeadEndsShown = 5;

bool IsOfSetup(absl::string_view key) { return (key.front() & 1) != 0; }

}  // namespace

void Search::InParallel(int count, SearchOptions::Job job) const {
  if (count > 1 && options_->threads > 1) return options_->run_in_parallel(count, job);
  for (int index = 0; index < count; ++index) job(index, 0);
}

Report Search::Run(const SearchOptions& options) {
  options_ = &options;
  for (int thread = 0; thread < options.threads; ++thread) workers_.emplace_back(model_);
  harvests_.resize(kHarvestsInABatch);

  BitWriter key;
  WriteSnapshot(model_, {.setup_left = static_cast<int>(model_.problem.setup.size())}, key);
  ByteWriter start;
  StateRecord{.key = key.bytes()}.Write(start);
  const uint64_t hash = HashOfKey(key.bytes());
  shards_[ShardOfKeyHash(hash)].Add(start.view().data(), hash, 0);

  std::string limit;
  while (limit.empty() && !first_flaw_.has_value()) {
    std::vector<Stretch> level;
    for (int shard = 0; shard < kStateShards; ++shard) {
      const uint32_t begin = std::exchange(level_ends_[shard], shards_[shard].end());
      if (begin < level_ends_[shard]) level.push_back({shard, begin, level_ends_[shard]});
    }
    if (level.empty()) break;
    counts_.depth = static_cast<int>(levels_.size());
    levels_.push_back(std::move(level));
    limit = counts_.depth > options.max_depth ? "depth (--max-depth)" : RunLevel();
  }
  Report report;
  Conclude(limit, report);
  return report;
}

// A level is finished even after a flaw, since a later state of it may have a shorter one.
std::string Search::RunLevel() {
  std::vector<Place> batch;
  for (const auto& [shard, begin, end] : levels_.back()) {
    for (uint32_t offset = begin; offset < end;) {
      const StateRecord record = shards_[shard].At(offset);
      if (!record.is_covered) batch.push_back({shard, offset});
      offset += record.size;
      const bool is_last = offset == end && shard == levels_.back().back().shard;
      if (batch.size() < batch_size_ && !is_last) continue;
      RunBatch(batch);
      batch.clear();
      if (options_->show_progress) options_->show_progress(counts_);
      if (options_->is_out_of_time && options_->is_out_of_time()) return "time (--max-time)";
      // A shard's offsets have 32 bits.
      if (counts_.bytes > std::min(options_->max_bytes, uint64_t{kStateShards} << 30) ||
          shards_[shard].end() > 1U << 31) {
        return "memory (--max-memory)";
      }
    }
  }
  return "";
}

// Threads first expand the states, and then each stores the successors of its own shards. The
// order within a shard is that of one thread, whatever the size of a batch.
void Search::RunBatch(absl::Span<const Place> batch) {
  const size_t share = std::max(kLeastStatesInAHarvest, batch.size() / kHarvestsInABatch + 1);
  const int harvests = static_cast<int>((batch.size() + share - 1) / share);
  InParallel(harvests, [&](int index, int thread) {
    Worker& worker = workers_[thread];
    Harvest& harvest = harvests_[index];
    harvest.records.Keep(harvest.records.view().data());
    harvest.flaws.clear();
    harvest.transitions = 0;
    worker.unsorted.clear();
    int count = 0;
    for (const Place place : batch.subspan(index * share, share)) {
      if (++count % 16 == 0 && options_->is_out_of_time && options_->is_out_of_time()) break;
      Expand(place, worker, harvest);
    }
    std::array<uint32_t, kStateShards + 1>& starts = harvest.starts;
    starts.fill(0);
    for (const auto& successor : worker.unsorted) ++starts[ShardOfKeyHash(successor.hash)];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    harvest.successors.resize(worker.unsorted.size());
    for (auto next = worker.unsorted.rbegin(); next != worker.unsorted.rend(); ++next)
      harvest.successors[--starts[ShardOfKeyHash(next->hash)]] = *next;
  });

  size_t bytes = 1;
  for (const Harvest& harvest : absl::MakeSpan(harvests_).first(harvests)) {
    bytes += harvest.records.size() + 2 * harvest.successors.size() * sizeof(Harvest::Successor);
    counts_.transitions += harvest.transitions;
    for (const Flaw& flaw : harvest.flaws) {
      if (flaw.kind != Violation::Kind::kDeadEnd) {
        if (!first_flaw_.has_value() || flaw.kind < first_flaw_->kind) first_flaw_ = flaw;
      } else if (++dead_end_count_ <= kDeadEndsShown) {
        dead_ends_.push_back(flaw);
      }
    }
  }
  batch_size_ = std::clamp<size_t>(batch.size() * kBytesInABatch / bytes, 1,
                                   std::min(kMostStatesInABatch, 4 * batch_size_));
  const int parts = harvests == 1 ? 1 : kHarvestsInABatch;
  InParallel(parts, [&](int part, int thread) {
    for (int shard = part * kStateShards / parts; shard < (part + 1) * kStateShards / parts;
         ++shard)
      Store(shard, harvests, workers_[thread].added);
  });
  for (Worker& worker : workers_) {
    const Counts added = std::exchange(worker.added, {});
    counts_.states += added.states;
    counts_.zones += added.zones;
    counts_.bytes += added.bytes;
  }
}

void Search::Expand(Place place, Worker& worker, Harvest& harvest) {
  const StateRecord record = shards_[place.shard].At(place.offset);
  const Snapshot& from = worker.snapshot;
  ReadSnapshot(model_, record.key, record.zone, worker.snapshot);
  const auto note = [&](Violation::Kind kind) {
    if (harvest.flaws.empty() || kind != harvest.flaws.back().kind ||
        kind == Violation::Kind::kDeadEnd) {
      harvest.flaws.push_back({place, counts_.depth, kind});
    }
  };
  if (worker.explorer.judge().Inspect(from) != nullptr) note(Violation::Kind::kNever);
  if (FindOverdue(from) != nullptr) note(Violation::Kind::kLate);

  bool has_progress = !model_.no_dead_end;
  worker.explorer.Expand(from, [&](const Edge& edge) {
    has_progress = has_progress || Explorer::IsProgress(edge);
    if (!edge.result.failure.empty()) return note(Violation::Kind::kFailure);
    if (edge.to == nullptr) return;
    harvest.transitions += from.setup_left == 0 ? 1 : 0;
    WriteSnapshot(model_, *edge.to, worker.key);
    const StateRecord next{static_cast<uint8_t>(place.shard), worker.key.bytes(),
                           edge.to->zone.bytes()};
    worker.unsorted.push_back({HashOfKey(next.key), static_cast<uint32_t>(harvest.records.size())});
    next.Write(harvest.records);
  });
  if (!has_progress && worker.explorer.IsDeadEnd(from)) note(Violation::Kind::kDeadEnd);
}

void Search::Store(int number, int harvests, Counts& added) {
  StateShard& shard = shards_[number];
  const size_t bytes_before = shard.bytes();
  for (const Harvest& harvest : absl::MakeSpan(harvests_).first(harvests)) {
    const auto successors = absl::MakeSpan(harvest.successors.data() + harvest.starts[number],
                                           harvest.successors.data() + harvest.starts[number + 1]);
    for (const auto& [hash, offset] : successors) {
      shard.Prefetch(hash);
      __builtin_prefetch(harvest.records.view().data() + offset);
    }
    for (const auto& [hash, offset] : successors) {
      const char* record = harvest.records.view().data() + offset;
      const StateShard::Added what = shard.Add(record, hash, level_ends_[number]);
      if (what == StateShard::Added::kNothing || IsOfSetup(StateRecord::At(record).key)) continue;
      ++added.zones;
      added.states += what == StateShard::Added::kState ? 1 : 0;
    }
  }
  added.bytes += shard.bytes() - bytes_before;
}

std::vector<StateRecord> Search::PathTo(const Flaw& flaw) {
  Worker& worker = workers_.front();
  std::vector<StateRecord> path{shards_[flaw.place.shard].At(flaw.place.offset)};
  for (int level = flaw.level - 1; level >= 0; --level) {
    const StateRecord child = path.back();
    const Stretch stretch = *std::ranges::find(levels_[level], child.parent_shard, &Stretch::shard);
    bool is_parent = false;
    StateRecord record;
    for (uint32_t offset = stretch.begin; !is_parent; offset += record.size) {
      Check(offset < stretch.end, "a state is reached again from the state that it came from");
      record = shards_[stretch.shard].At(offset);
      ReadSnapshot(model_, record.key, record.zone, worker.snapshot);
      worker.explorer.Expand(worker.snapshot, [&](const Edge& edge) {
        is_parent = is_parent || LeadsTo(model_, edge, child);
      });
    }
    path.push_back(record);
  }
  std::ranges::reverse(path);
  return path;
}

void Search::ForEachZone(uint64_t stride, absl::FunctionRef<void(const Snapshot&)> visit) const {
  Snapshot snapshot;
  uint64_t count = 0;
  for (const StateShard& shard : shards_) {
    for (uint32_t offset = 0; offset < shard.end(); offset += shard.At(offset).size) {
      const StateRecord record = shard.At(offset);
      if (IsOfSetup(record.key) || count++ % stride != 0) continue;
      ReadSnapshot(model_, record.key, record.zone, snapshot);
      visit(snapshot);
    }
  }
}

// Names the variable that has the most values in a sample of the states.
std::string Search::NameWhatGrows() const {
  constexpr uint64_t kSampleSize = 5000;
  std::map<std::string, std::set<uint64_t>> values;
  BitWriter bits;
  ForEachZone(counts_.zones / kSampleSize + 1, [&](const Snapshot& snapshot) {
    for (const Instance& instance : snapshot.instances) {
      const RowView row = instance.row.view();
      const std::string whose =
          model_.roles.size() == 1 ? "" : " of " + Quote(model_.roles[instance.role].name);
      values["the number of instances"].insert(snapshot.instances.size());
      for (int slot = 1; slot < row.layout().variables.size(); ++slot) {
        const absl::string_view name = row.layout().variables[slot];
        bits.Clear();
        bits.Data(row.variable(slot));
        values[absl::StrCat("the variable ", Quote(name.substr(name[0] == '\0' ? 1 : 0)), whose)]
            .insert(HashOfKey(bits.bytes()));
      }
      for (const Layout::Slot& slot : row.layout().slots) {
        if (slot.kind != Layout::Slot::Kind::kWord || !row.IsActive(slot.state)) continue;
        values[absl::StrCat("the counter ", Quote(slot.name), whose)].insert(
            row.words()[slot.offset]);
      }
    }
  });
  const auto most =
      std::ranges::max_element(values, {}, [](const auto& entry) { return entry.second.size(); });
  if (most == values.end() || most->second.size() <= 2) return "";
  return absl::StrCat("; ", most->first, " keeps growing, with at least ", most->second.size(),
                      " values: bound it, or list it under `verify.ignore`");
}

void Search::Conclude(const std::string& limit, Report& report) {
  report.counts = counts_;
  report.dead_ends = dead_end_count_;
  report.ran_to_the_end = limit.empty() && !first_flaw_.has_value();
  std::set<std::string> gaps = model_.gaps;
  for (Worker& worker : workers_) {
    Findings& findings = worker.explorer.findings();
    gaps.insert(findings.gaps.begin(), findings.gaps.end());
    Trail& trail = report.trails.emplace_back(findings.trail);
    for (size_t role = 0; role < model_.roles.size(); ++role) {
      const std::vector<Layout::State>& states = model_.roles[role].machine->layout().states;
      for (size_t state = 0; state < states.size(); ++state) {
        if (findings.entered[role][state] != 0) trail.Add(&states[state]);
      }
    }
  }
  report.missed_moves = !gaps.empty();
  if (!limit.empty())
    report.gaps.push_back("the search met its limit of " + limit + NameWhatGrows());

  if (first_flaw_.has_value()) dead_ends_.insert(dead_ends_.begin(), *first_flaw_);
  for (const Flaw& flaw : dead_ends_)
    report.violations.push_back(Retrace(model_, PathTo(flaw), flaw.kind));
  const bool is_complete = report.ran_to_the_end && gaps.empty();
  for (size_t number = 0; report.ran_to_the_end && number < model_.rules.size(); ++number) {
    const Rule& rule = model_.rules[number];
    for (const Term& term : rule.condition) {
      const auto has_tested = [&](Worker& one) { return one.explorer.judge().HasTested(term); };
      if (!term.text.id.empty() && std::ranges::none_of(workers_, has_tested))
        gaps.insert(absl::StrCat(term.text.where, ": there is never such an instance as ",
                                 Quote(term.text.id)));
    }
    const auto has_reached = [&](Worker& one) {
      return one.explorer.findings().reached[number] != 0;
    };
    if (rule.kind == Rule::Kind::kReach && is_complete &&
        std::ranges::none_of(workers_, has_reached)) {
      report.violations.push_back(
          {Violation::Kind::kUnreached, absl::StrCat(rule.condition.front().text.where, ": ",
                                                     TextOf(rule.condition), " is never reached")});
    }
  }
  report.gaps.insert(report.gaps.end(), gaps.begin(), gaps.end());
}

}  // namespace statehive::verify
