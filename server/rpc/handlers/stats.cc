#include "server/rpc/handlers/stats.h"

#include <algorithm>
#include <string>
#include <utility>

#include "proto/mapping/values.h"

namespace statehive {
namespace {

void FillHistogram(const LatencyHistogram& durations, v1::Histogram& out) {
  for (const Micros bound : LatencyHistogram::kBounds) out.add_bounds_seconds(ToSeconds(bound));
  out.mutable_counts()->Add(durations.counts.begin(), durations.counts.end());
  out.set_sum_seconds(durations.sum / kSecond);
}

void FillDefinitionStats(const CensusCounts& counts, v1::DefinitionStats& out) {
  for (int status = 1; status < kRunStatusCount; ++status) {
    (*out.mutable_by_status())[std::string(RunStatusName(static_cast<RunStatus>(status)))] =
        counts.by_status[status];
  }
  for (const auto& [state, leaf] : counts.leaves) (*out.mutable_by_state())[state] = leaf.instances;
  for (const auto& [tag, count] : counts.by_tag) (*out.mutable_by_tag())[tag] = count;
  for (size_t outcome = 1; outcome < counts.events.size(); ++outcome) {
    (*out.mutable_events())[kOutcomeNames[outcome]] = counts.events[outcome];
  }
  for (const auto& [pair, count] : counts.transitions) {
    v1::TransitionCount& added = *out.add_transitions();
    added.set_from(pair.first);
    added.set_to(pair.second);
    added.set_count(count);
  }
  out.set_faults(counts.faults);
}

void AddHistogram(const v1::Histogram& other, v1::Histogram& total) {
  for (int bucket = 0; bucket < std::min(other.counts_size(), total.counts_size()); ++bucket) {
    total.set_counts(bucket, total.counts(bucket) + other.counts(bucket));
  }
  total.set_sum_seconds(total.sum_seconds() + other.sum_seconds());
}

void AddByName(const auto& other, auto& total) {
  for (const auto& entry : other) total[entry.first] += entry.second;
}

void AddDefinitionStats(const v1::DefinitionStats& other, v1::DefinitionStats& total) {
  AddByName(other.by_status(), *total.mutable_by_status());
  AddByName(other.by_state(), *total.mutable_by_state());
  AddByName(other.by_tag(), *total.mutable_by_tag());
  AddByName(other.events(), *total.mutable_events());
  total.set_faults(total.faults() + other.faults());
  if (other.counters_withheld()) total.set_counters_withheld(true);
  absl::btree_map<std::pair<std::string, std::string>, v1::TransitionCount*> known;
  for (v1::TransitionCount& moves : *total.mutable_transitions()) {
    known[{moves.from(), moves.to()}] = &moves;
  }
  for (const v1::TransitionCount& moves : other.transitions()) {
    if (v1::TransitionCount* same = known[{moves.from(), moves.to()}]) {
      same->set_count(same->count() + moves.count());
    } else {
      *total.add_transitions() = moves;
    }
  }
  auto& versions = *total.mutable_versions();
  for (const v1::DefinitionStats& version : other.versions()) {
    const auto same = std::ranges::find(versions, version.version(), &v1::DefinitionStats::version);
    if (same != versions.end()) AddDefinitionStats(version, *same);
  }
}

void WithholdCounters(v1::DefinitionStats& stats) {
  stats.set_counters_withheld(true);
  stats.clear_events();
  stats.clear_transitions();
  stats.clear_faults();
  for (v1::DefinitionStats& version : *stats.mutable_versions()) WithholdCounters(version);
}

}  // namespace

void FillStats(const Census& census, const Clock& clock, bool by_version,
               v1::GetStatsResponse& out) {
  for (const auto& [name, counts] : census.definitions) {
    v1::DefinitionStats& added = *out.add_definitions();
    added.set_name(name);
    FillDefinitionStats(counts, added);
    added.set_counters_withheld(counts.is_shared);
    if (!by_version) continue;
    for (const auto& [version, own] : counts.versions) {
      v1::DefinitionStats& of_version = *added.add_versions();
      of_version.set_name(name);
      of_version.set_version(version);
      FillDefinitionStats(own, of_version);
    }
  }
  FillTime(clock.ToWall(clock.Now()), *out.mutable_clock_time());
  out.set_timers_held(!clock.manual() && clock.history()->holds_timers());
  out.set_manual_clock(clock.manual());
  out.set_tick_rate(clock.tick_rate());
  FillHistogram(census.schedule.tick_duration, *out.mutable_tick_duration());
  out.set_tick_overruns(census.schedule.tick_overruns);
  FillHistogram(census.schedule.timer_lateness, *out.mutable_timer_lateness());
  FillHistogram(census.commit_duration, *out.mutable_commit_duration());
}

void AddStats(const v1::GetStatsResponse& other, v1::GetStatsResponse& total) {
  auto& definitions = *total.mutable_definitions();
  for (const v1::DefinitionStats& definition : other.definitions()) {
    // A definition that only the other node knows is being put or deleted, and is skipped.
    const auto same = std::partition_point(
        definitions.begin(), definitions.end(),
        [&](const v1::DefinitionStats& known) { return known.name() < definition.name(); });
    if (same != definitions.end() && same->name() == definition.name()) {
      AddDefinitionStats(definition, *same);
    }
  }
  AddHistogram(other.tick_duration(), *total.mutable_tick_duration());
  AddHistogram(other.timer_lateness(), *total.mutable_timer_lateness());
  AddHistogram(other.commit_duration(), *total.mutable_commit_duration());
  total.set_tick_overruns(total.tick_overruns() + other.tick_overruns());
  total.set_watchers(total.watchers() + other.watchers());
}

void WithholdSharedStats(v1::GetStatsResponse& stats) {
  for (v1::DefinitionStats& definition : *stats.mutable_definitions()) {
    if (definition.counters_withheld()) WithholdCounters(definition);
  }
  stats.clear_tick_duration();
  stats.clear_tick_overruns();
  stats.clear_timer_lateness();
  stats.clear_commit_duration();
  stats.clear_watchers();
}

}  // namespace statehive
