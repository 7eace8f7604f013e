#include "server/metrics/metrics_server.h"

#include <prometheus/collectable.h>
#include <prometheus/exposer.h>
#include <prometheus/metric_family.h>

#include <algorithm>
#include <deque>
#include <exception>
#include <limits>
#include <mutex>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "server/history/history_keeper.h"
#include "server/history/subscription.h"
#include "server/metrics/expected_series.h"
#include "server/metrics/guarded_exposer.h"
#include "server/query/census.h"

namespace statehive {
namespace {

using Labels = std::vector<prometheus::ClientMetric::Label>;
using prometheus::MetricType;

// Limits on series with labels from definitions. A series counts once more for each
// kLabelBytesOfASeries bytes of its labels.
constexpr int64_t kMaxSeries = 100'000;
constexpr int64_t kMaxSeriesOfADefinition = 10'000;
constexpr size_t kLabelBytesOfASeries = 200;
// Series that are still at 0 get only the room that others leave, and at most this much.
constexpr int64_t kMaxZeroSeries = 20'000;
// A definition's stable version has series of its own, and so have this many of its newest.
constexpr size_t kNewestVersionsCompared = 3;
// The dashboard's timeline has a color for each number below this.
constexpr int kTimelineColors = 20;

// Collects one scrape's metric families. A family is created with its first series.
class Scrape {
 public:
  void Counter(absl::string_view name, const char* help, Labels labels, auto value) {
    if (!TakeRoom(labels, 1)) return;
    Add(name, help, MetricType::Counter, std::move(labels)).counter.value =
        static_cast<double>(value);
  }
  void Gauge(absl::string_view name, const char* help, Labels labels, double value) {
    if (!TakeRoom(labels, 1)) return;
    Add(name, help, MetricType::Gauge, std::move(labels)).gauge.value = value;
  }
  void Histogram(absl::string_view name, const char* help, Labels labels, const auto& durations) {
    if (!TakeRoom(labels, std::ssize(durations.counts) + 2)) return;  // With the sum and the count.
    auto& histogram = Add(name, help, MetricType::Histogram, std::move(labels)).histogram;
    for (size_t bucket = 0; bucket < durations.counts.size(); ++bucket) {
      histogram.sample_count += durations.counts[bucket];
      histogram.bucket.push_back(
          {histogram.sample_count, bucket < durations.kBounds.size()
                                       ? ToSeconds(durations.kBounds[bucket])
                                       : std::numeric_limits<double>::infinity()});
    }
    histogram.sample_sum = durations.sum / kSecond;
  }

  // Runs `add`, and drops its series beyond `most`, or beyond kMaxSeries over all calls. Returns
  // how much of the limit it used.
  int64_t Limit(int64_t most, absl::FunctionRef<void()> add) {
    const int64_t given = room_ = std::min(most, room_in_all_);
    add();
    const int64_t taken = given - std::exchange(room_, kUnlimited);
    room_in_all_ -= taken;
    return taken;
  }
  int64_t dropped() const { return dropped_; }

  std::vector<prometheus::MetricFamily> Finish() {
    std::vector<prometheus::MetricFamily> families;
    for (auto& [name, family] : families_) families.push_back(std::move(family));
    return families;
  }

 private:
  static constexpr int64_t kUnlimited = std::numeric_limits<int64_t>::max();

  bool TakeRoom(const Labels& labels, int64_t series) {
    size_t bytes = 0;
    for (const auto& label : labels) bytes += label.value.size();
    const int64_t needed = series * static_cast<int64_t>(1 + bytes / kLabelBytesOfASeries);
    if (needed > room_) {
      dropped_ += series;
      return false;
    }
    room_ -= needed;
    return true;
  }

  prometheus::ClientMetric& Add(absl::string_view name, const char* help, MetricType type,
                                Labels labels) {
    prometheus::MetricFamily& family = families_[name];
    if (family.name.empty()) family = {absl::StrCat("statehive_", name), help, type};
    prometheus::ClientMetric& metric = family.metric.emplace_back();
    metric.label = std::move(labels);
    return metric;
  }

  absl::btree_map<absl::string_view, prometheus::MetricFamily> families_;
  int64_t room_ = kUnlimited;
  int64_t room_in_all_ = kMaxSeries;
  int64_t dropped_ = 0;
};

void AddUndelivered(Labels labels, uint64_t count, Scrape& scrape) {
  scrape.Counter("undelivered_sends_total", "Messages to other instances that found no taker.",
                 std::move(labels), count);
}

Labels LabelsOf(const std::string& definition, const char* label, absl::string_view value) {
  return {{"definition", definition}, {label, std::string(value)}};
}

// The few series that every definition has.
void AddTotals(const std::string& name, const Census::OfDefinition& counts, Scrape& scrape) {
  for (size_t outcome = 1; outcome < counts.events.size(); ++outcome) {
    scrape.Counter("events_total", "Events sent to instances.",
                   LabelsOf(name, "outcome", kOutcomeNames[outcome]), counts.events[outcome]);
  }
  for (int status = 1; status < kRunStatusCount; ++status) {
    scrape.Gauge("instances", "Instances that exist.",
                 LabelsOf(name, "status", RunStatusName(static_cast<RunStatus>(status))),
                 counts.by_status[status]);
  }
  const Labels alone = {{"definition", name}};
  scrape.Counter("faults_total", "Steps that went wrong with no caller to tell.", alone,
                 counts.faults);
  scrape.Counter("deferred_steps_total", "State-tree steps that left completions to the next tick.",
                 alone, counts.deferred_steps);
  AddUndelivered(alone, counts.undelivered_sends, scrape);
  scrape.Counter("busy_seconds_total", "Time that worker threads have spent on the definition.",
                 alone, ToSeconds(counts.busy_time));
  scrape.Gauge("instance_bytes", "The size of its instances, as the limits on values count it.",
               alone, static_cast<double>(counts.instance_bytes));
  scrape.Gauge("held_messages", "Messages that wait in its instances' mailboxes.", alone,
               static_cast<double>(counts.held_messages));
}

void AddMove(const std::string& name, const std::pair<std::string, std::string>& move,
             uint64_t count, Scrape& scrape) {
  scrape.Counter("transitions_total", "Moves from one leaf state to another.",
                 {{"definition", name}, {"from", move.first}, {"to", move.second}}, count);
}

void AddStays(const std::string& name, const std::string& state, const StateHistogram& stays,
              Scrape& scrape) {
  scrape.Histogram("state_duration_seconds", "Time in a state, counted when it is left.",
                   LabelsOf(name, "state", state), stays);
}

// The series that grow with the definition's size. The last are the first to be dropped.
void AddDetails(const std::string& name, const Census::OfDefinition& counts, Scrape& scrape) {
  for (const auto& [state, leaf] : counts.leaves) {
    scrape.Gauge("state_instances", "Instances in a leaf state.", LabelsOf(name, "state", state),
                 leaf.instances);
    scrape.Gauge("state_oldest_seconds",
                 "The longest that a running instance has been in the state.",
                 LabelsOf(name, "state", state), ToSeconds(leaf.longest_stay));
  }
  for (const auto& [tag, count] : counts.by_tag) {
    scrape.Gauge("tag_instances", "Instances that hold a tag.", LabelsOf(name, "tag", tag), count);
  }
  for (const auto& [move, count] : counts.transitions) AddMove(name, move, count, scrape);
  for (const auto& [state, stays] : counts.time_in_state) AddStays(name, state, stays, scrape);
}

// The series that compare versions. A definition with only one version has none.
void AddVersions(const Census::OfDefinition& all, const VersionSplit& split, Scrape& scrape) {
  if (all.versions.size() < 2 || split.stable == nullptr) return;
  size_t newer = all.versions.size();
  for (const auto& [version, counts] : all.versions) {
    const bool is_stable = version == split.stable->version;
    if (--newer >= kNewestVersionsCompared && !is_stable) continue;
    const Labels own = {{"definition", split.stable->name}, {"version", absl::StrCat(version)}};
    const auto with = [&](const char* label, absl::string_view value) {
      Labels labels = own;
      labels.push_back({label, std::string(value)});
      return labels;
    };
    const bool is_canary = split.canary != nullptr && version == split.canary->version;
    const uint32_t share =
        (is_stable ? kWholeShare - split.share : 0) + (is_canary ? split.share : 0);
    scrape.Gauge("version_share", "The share of the ids that get this version.", own,
                 static_cast<double>(share) / kWholeShare);
    scrape.Counter("version_faults_total", "Faults, by version.", own, counts.faults);
    for (size_t outcome = 1; outcome < counts.events.size(); ++outcome) {
      scrape.Counter("version_events_total", "Events, by version.",
                     with("outcome", kOutcomeNames[outcome]), counts.events[outcome]);
    }
    for (int status = 1; status < kRunStatusCount; ++status) {
      scrape.Gauge("version_instances", "Instances, by version.",
                   with("status", RunStatusName(static_cast<RunStatus>(status))),
                   counts.by_status[status]);
    }
  }
}

// Only during a rollout, and only for its two versions, since these grow with a definition's size.
void AddStatesOfRollout(const Census::OfDefinition& all, const VersionSplit& split,
                        Scrape& scrape) {
  if (split.canary == nullptr) return;
  for (const DefinitionPtr& compared : {split.canary, split.stable}) {
    const auto counts = all.versions.find(compared->version);
    if (counts == all.versions.end()) continue;
    for (const auto& [state, leaf] : counts->second.leaves) {
      scrape.Gauge("version_state_instances", "Instances in a leaf state, by version.",
                   {{"definition", compared->name},
                    {"version", absl::StrCat(compared->version)},
                    {"state", state}},
                   leaf.instances);
    }
  }
}

// Leaves are numbered in turn, so that each has a color of its own until the colors run out.
int ColorOfState(const Layout& layout, int state) {
  int leaves_before = 0;
  for (int other = 1; other < state; ++other)
    leaves_before += layout.states[other].end == other + 1 ? 1 : 0;
  return leaves_before % kTimelineColors;
}

void AddTracked(const Census& census, Scrape& scrape) {
  for (const InstanceSnapshot& instance : census.tracked) {
    for (const int state : instance.row.view().ActiveLeaves()) {
      scrape.Gauge("tracked_state", "1 for each leaf state that a tracked instance is in.",
                   {{"instance_id", instance.id},
                    {"definition", instance.definition->name},
                    {"state", instance.definition->layout().paths[state]},
                    {"color", absl::StrCat(ColorOfState(instance.definition->layout(), state))}},
                   1);
    }
  }
}

// Gives the room that each definition has left.
absl::flat_hash_map<std::string, int64_t> AddDefinitions(const Census& census,
                                                         const Catalog& catalog, Scrape& scrape) {
  absl::flat_hash_map<std::string, int64_t> room_left;
  scrape.Limit(kMaxSeriesOfADefinition, [&] { AddTracked(census, scrape); });
  const auto add_for_each = [&](auto add) {
    for (const auto& entry : census.definitions) {
      const int64_t taken =
          scrape.Limit(kMaxSeriesOfADefinition, [&] { add(entry.first, entry.second); });
      room_left.try_emplace(entry.first, kMaxSeriesOfADefinition).first->second -= taken;
    }
  };
  const auto split_of = [&](const std::string& name) {
    return catalog.FindSplit(name, 0).value_or(VersionSplit());
  };
  add_for_each(
      [&](const std::string& name, const auto& counts) { AddTotals(name, counts, scrape); });
  add_for_each([&](const std::string& name, const auto& counts) {
    AddVersions(counts, split_of(name), scrape);
  });
  add_for_each([&](const std::string& name, const auto& counts) {
    AddDetails(name, counts, scrape);
    AddStatesOfRollout(counts, split_of(name), scrape);
  });
  scrape.Gauge("dropped_series", "Series left out of this scrape, as they were past the limit.", {},
               static_cast<double>(scrape.dropped()));
  return room_left;
}

void AddServerFigures(const Census& census, Scrape& scrape) {
  AddUndelivered({{"definition", ""}}, census.schedule.undelivered_sends_of_the_deleted, scrape);
  scrape.Gauge("shards", "Shards that the store has.", {}, census.shard_count);
  scrape.Gauge("shards_served", "Shards that this server serves.", {}, census.shards_served);
  scrape.Counter("forwarded_commands_total", "Commands passed to other nodes.", {},
                 census.forwarded_commands);
  scrape.Histogram("tick_duration_seconds", "Time that a worker thread took over a tick.", {},
                   census.schedule.tick_duration);
  scrape.Counter("tick_overruns_total", "Ticks that ended after the next was due.", {},
                 census.schedule.tick_overruns);
  scrape.Histogram("timer_lateness_seconds", "Time from a timer's deadline to its firing.", {},
                   census.schedule.timer_lateness);
  scrape.Histogram("commit_duration_seconds", "Time that the store took over a write.", {},
                   census.commit_duration);
}

void AddMemoryAndClock(const Hive& hive, Scrape& scrape) {
  scrape.Gauge("memory_bytes", "Resident memory.", {},
               static_cast<double>(hive.memory().resident()));
  scrape.Gauge("memory_limit_bytes", "The --max-memory.", {},
               static_cast<double>(hive.options().max_memory));
  scrape.Gauge("memory_near_limit", "1 while the growth of large definitions is refused.", {},
               hive.memory().near() ? 1 : 0);
  const std::shared_ptr<const WallHistory> history = hive.clock().history();
  scrape.Counter("clock_steps_total", "Jumps of the wall clock that the server has followed.", {},
                 hive.timekeeper().step_count());
  scrape.Gauge("clock_offset_seconds", "The wall clock, less the store's steady time.", {},
               ToSeconds(history->offset()));
  scrape.Gauge("timers_held", "1 while timers and expiry are held after a long gap.", {},
               history->holds_timers() && !hive.clock().manual() ? 1 : 0);
}

void AddHistory(Hive& hive, Scrape& scrape) {
  const HistoryFigures history = MeasureHistory(hive).value_or(HistoryFigures());
  scrape.Gauge("journal_age_seconds", "Age of the oldest change that a watch can resume from.", {},
               ToSeconds(history.journal_age));
  scrape.Limit(kMaxSeriesOfADefinition, [&] {
    for (const auto& [name, kept] : history.definitions) {
      scrape.Gauge("history_age_seconds", "How far back the definition's history reaches.",
                   {{"definition", name}}, ToSeconds(kept.age));
      scrape.Gauge("history_bytes", "Its archived history, compressed.", {{"definition", name}},
                   kept.archived_bytes);
    }
  });
  v1::ListSubscriptionsResponse list;
  ListSubscriptions(hive, list).IgnoreError();
  for (const v1::SubscriptionStatus& one : list.subscriptions()) {
    const auto add = [&](const char* name, const char* help, int64_t value) {
      scrape.Gauge(name, help, {{"subscription", one.subscription().name()}},
                   static_cast<double>(value));
    };
    add("subscription_backlog_bytes", "What it has kept from beyond the retention.",
        one.backlog_bytes());
    add("subscription_max_backlog_bytes", "The cap on its backlog.",
        one.subscription().max_backlog_bytes());
    add("subscription_journal_bytes", "The journal that its slowest member has yet to pass.",
        one.journal_bytes());
    add("subscription_members", "Members that have a lease.", one.members());
    add("subscription_broken", "1 once it has reached its cap.", one.broken() ? 1 : 0);
  }
}

void AddTokens(const Gate& gate, Scrape& scrape) {
  for (const Gate::Count& count : gate.counts()) {
    scrape.Counter("token_uses_total", "Calls with the token, and signs of life of its streams.",
                   {{"token", count.name}}, count.uses);
    scrape.Counter("token_refusals_total", "Calls, commands and messages that were not allowed.",
                   {{"token", count.name}}, count.refusals);
  }
}

class Collector final : public prometheus::Collectable {
 public:
  Collector(const Supervisor& supervisor, const RpcStats& rpc_stats, const Gate& gate,
            std::vector<std::string> tracked_ids)
      : supervisor_(supervisor),
        rpc_stats_(rpc_stats),
        gate_(gate),
        tracked_ids_(std::move(tracked_ids)) {}

  std::vector<prometheus::MetricFamily> Collect() const override {
    Scrape scrape;
    const std::shared_ptr<Hive> hive = supervisor_.hive();
    // A census would wait for a worker thread that is stuck.
    const absl::Status workers = hive->CheckWorkers();
    const absl::StatusOr<Census> census = workers.ok() ? TakeCensus(*hive, tracked_ids_) : workers;
    AddMemoryAndClock(*hive, scrape);
    if (census.ok()) {
      AddZeros(hive->catalog(), *census, AddDefinitions(*census, hive->catalog(), scrape), scrape);
      AddServerFigures(*census, scrape);
      AddHistory(*hive, scrape);
      scrape.Gauge("shards_damaged", "Shards that are set aside, as no node could load them.", {},
                   hive->cluster().CountDamagedShards());
    }
    scrape.Gauge("uptime_seconds", "Time since the server began to serve.", {},
                 ToSeconds(SteadyMicros() - started_));
    scrape.Gauge("serving", "0 while the store has failed or a worker is stuck, else 1.", {},
                 census.ok() ? 1 : 0);
    scrape.Gauge("watchers", "Open watch streams.", {}, rpc_stats_.watchers);
    AddTokens(gate_, scrape);
    for (const auto& [key, durations] : rpc_stats_.durations()) {
      scrape.Histogram(
          "rpc_duration_seconds", "Time from a call's arrival to its answer.",
          {{"method", std::string(key.first)}, {"code", absl::StatusCodeToString(key.second)}},
          durations);
    }
    return scrape.Finish();
  }

 private:
  // Adds, at 0, the expected series of each definition's stable version that have no count yet.
  void AddZeros(const Catalog& catalog, const Census& census,
                const absl::flat_hash_map<std::string, int64_t>& room_left, Scrape& scrape) const {
    const std::lock_guard lock(mutex_);
    absl::flat_hash_map<uint32_t, ExpectedSeries> known = std::exchange(expected_, {});
    int64_t room = kMaxZeroSeries;
    for (const auto& entry : census.definitions) {
      const std::string& name = entry.first;
      const DefinitionPtr definition = catalog.Find(name, 0).value_or(nullptr);
      if (definition == nullptr || room <= 0) continue;
      auto cached = known.extract(definition->id);
      const ExpectedSeries& expected = expected_[definition->id] =
          cached.empty() ? ExpectSeries(*definition) : std::move(cached.mapped());
      const SymbolTable& paths = definition->layout().paths;
      room -= scrape.Limit(std::min(room, room_left.at(name)), [&] {
        for (const auto& [from, to] : expected.moves) {
          const std::pair move(paths[from], paths[to]);
          if (!entry.second.transitions.contains(move)) AddMove(name, move, 0, scrape);
        }
        for (const int state : expected.states) {
          if (!entry.second.time_in_state.contains(paths[state]))
            AddStays(name, paths[state], {}, scrape);
        }
      });
    }
  }

  const Micros started_ = SteadyMicros();
  mutable std::mutex mutex_;                                        // Guards `expected_`.
  mutable absl::flat_hash_map<uint32_t, ExpectedSeries> expected_;  // By definition id.
  const Supervisor& supervisor_;
  const RpcStats& rpc_stats_;
  const Gate& gate_;
  const std::vector<std::string> tracked_ids_;
};

// The exposer is never destroyed, because its destructor waits two seconds for a poll to end.
prometheus::Exposer& NewExposer(const std::string& address) {
  static auto* const kept = new std::deque<prometheus::Exposer>;
  return kept->emplace_back(address);
}

class ExposingServer final : public MetricsServer {
 public:
  ExposingServer(const std::string& address, std::shared_ptr<Collector> collector)
      : collector_(std::move(collector)), exposer_(NewExposer(address)) {
    exposer_.RegisterCollectable(collector_);
  }
  ~ExposingServer() override { exposer_.RemoveCollectable(collector_); }
  int port() const override { return exposer_.GetListeningPorts().front(); }

 private:
  std::shared_ptr<Collector> collector_;
  prometheus::Exposer& exposer_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<MetricsServer>> MetricsServer::Start(const MetricsOptions& options,
                                                                    const Supervisor& supervisor,
                                                                    const RpcStats& rpc_stats,
                                                                    Gate& gate) {
  absl::Status failure = absl::UnavailableError(
      absl::StrCat("cannot serve metrics on ", options.address,
                   "; the port may be taken, so give another with --metrics-listen"));
  auto collector = std::make_shared<Collector>(supervisor, rpc_stats, gate, options.tracked_ids);
  if (options.needs_token) {
    auto guarded = StartGuardedExposer(options, std::move(collector), gate);
    if (guarded.ok()) return guarded;
    return failure;
  }
  try {
    return std::make_unique<ExposingServer>(options.address, std::move(collector));
  } catch (const std::exception&) {
    return failure;
  }
}

}  // namespace statehive
