// The counters and histograms that a world keeps as it steps.
//
// Not thread-safe: to read them from another thread, ask the world's thread for a copy.
#ifndef STATEHIVE_ENGINE_INSTANCES_STATS_H_
#define STATEHIVE_ENGINE_INSTANCES_STATS_H_

#include <array>
#include <bit>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/container/flat_hash_map.h"
#include "absl/types/span.h"
#include "engine/records/definition.h"
#include "engine/step/step_context.h"

namespace statehive {

// Each bound is at least twice the one before, so a duration's bucket follows from its width in
// bits and one comparison.
template <auto kUpperBounds>
struct DurationHistogram {
  static constexpr auto kBounds = kUpperBounds;

  void Add(Micros duration) {
    static constexpr auto kFirstBucketByWidth = [] {
      std::array<uint8_t, 65> first{};
      for (int width = 1; width < 64; ++width) {
        for (const Micros bound : kBounds) first[width] += bound < Micros{1} << (width - 1) ? 1 : 0;
      }
      return first;
    }();
    size_t bucket = kFirstBucketByWidth[std::bit_width(static_cast<uint64_t>(duration))];
    if (bucket < kBounds.size() && duration > kBounds[bucket]) ++bucket;
    ++counts[bucket];
    sum += static_cast<double>(duration);
  }
  void Merge(const DurationHistogram& other) {
    for (size_t bucket = 0; bucket < counts.size(); ++bucket)
      counts[bucket] += other.counts[bucket];
    sum += other.sum;
  }

  double sum = 0;                                     // In microseconds.
  std::array<uint64_t, kBounds.size() + 1> counts{};  // The last has no upper bound.
};

using LatencyHistogram = DurationHistogram<std::array<Micros, 15>{
    100, 250, 500, 1'000, 2'500, 5'000, 10'000, 20'000, 50'000, 100'000, 250'000, 500'000, kSecond,
    2'500'000, 10 * kSecond}>;
using StateHistogram = DurationHistogram<std::array<Micros, 13>{
    100'000, 500'000, kSecond, 2'500'000, 5 * kSecond, 10 * kSecond, 30 * kSecond, 60 * kSecond,
    120 * kSecond, 300 * kSecond, 900 * kSecond, 3600 * kSecond, 86'400 * kSecond}>;

struct Account;

class DefinitionStats {
 public:
  DefinitionStats(DefinitionPtr definition, Account& account);

  // Counts the time in each state that was left, and each move from a leaf to a leaf.
  void CountStep(absl::Span<const Effect> effects);

  template <typename Visit>
  void ForEachTransition(Visit visit) const {
    for (size_t pair = 0; pair < dense_transitions_.size(); ++pair) {
      if (dense_transitions_[pair] == 0) continue;
      visit(static_cast<int>(pair / state_count_), static_cast<int>(pair % state_count_),
            dense_transitions_[pair]);
    }
    for (const auto& [pair, count] : sparse_transitions_) visit(pair.first, pair.second, count);
  }

  DefinitionPtr definition;
  Account* account;                  // Only the world's own thread may use it, even in a copy.
  std::array<uint64_t, 6> events{};  // By Outcome.
  uint64_t faults = 0;
  uint64_t deferred_steps = 0;
  uint64_t undelivered_sends = 0;
  std::vector<StateHistogram> time_in_state;

 private:
  void CountTransition(int from, int to) {
    ++(dense_transitions_.empty() ? sparse_transitions_[{from, to}]
                                  : dense_transitions_[from * state_count_ + to]);
  }
  void CountLeafMoves(absl::Span<const Effect> effects);

  size_t state_count_;
  std::vector<uint64_t> dense_transitions_;  // For few states, a count for every pair.
  absl::flat_hash_map<std::pair<int, int>, uint64_t> sparse_transitions_;
};

// DefinitionStats keyed by state names, so that different versions can be added up.
struct NamedStats {
  void Add(const DefinitionStats& stats);
  void Add(const NamedStats& other);

  absl::btree_map<std::pair<std::string, std::string>, uint64_t> transitions;
  absl::btree_map<std::string, StateHistogram> time_in_state;
  std::array<uint64_t, 6> events{};  // By Outcome.
  uint64_t faults = 0;
  uint64_t deferred_steps = 0;
  uint64_t undelivered_sends = 0;

 private:
  void AddCounts(const auto& other);
};

struct ScheduleStats {
  LatencyHistogram tick_duration;
  LatencyHistogram timer_lateness;
  uint64_t tick_overruns = 0;
  // The sender is gone, so its definition is unknown.
  uint64_t undelivered_sends_of_the_deleted = 0;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_INSTANCES_STATS_H_
