#include "engine/verify/zone.h"

#include <algorithm>
#include <cstring>

namespace statehive::verify {
namespace {

using Times = std::optional<std::vector<Micros>>;

Micros SumOfBounds(Micros one, Micros other) {
  return one == kNever || other == kNever ? kNever : one + other;
}

// Bellman and Ford's method, with each bound rounded down to a multiple of `unit`.
Times EarliestTimes(absl::Span<const Timeline::Bound> bounds, int moment_count, Micros unit) {
  constexpr int kMaxRounds = 2000;
  std::vector<Micros> times(moment_count);
  const auto satisfy = [&](const Timeline::Bound& bound) {
    const Micros most = bound.most - (bound.most % unit + unit) % unit;
    if (times[bound.later] - times[bound.earlier] <= most) return false;
    times[bound.earlier] = times[bound.later] - most;
    return true;
  };
  for (int round = 0; round <= std::min(moment_count, kMaxRounds); ++round) {
    if (std::ranges::count_if(bounds, satisfy) == 0) return times;
    std::for_each(bounds.rbegin(), bounds.rend(), satisfy);
    if (std::ranges::max(times) > kNever / 4) break;
  }
  return std::nullopt;
}

Times RoundTimes(absl::Span<const Timeline::Bound> bounds, int moment_count) {
  for (const Micros unit : {kSecond, kMillisecond, Micros{1}}) {
    if (Times times = EarliestTimes(bounds, moment_count, unit)) return times;
  }
  return std::nullopt;
}

void FixDistance(int later, int earlier, Micros distance, std::vector<Timeline::Bound>& bounds) {
  bounds.push_back({later, earlier, distance});
  bounds.push_back({earlier, later, -distance});
}

}  // namespace

// A deadline that a pause puts off is a sum of times, which a bound cannot say. So first let pauses
// take no time. Else settle, pause by pause, how long each timer had left.
Times Timeline::Solve() const {
  std::vector<Bound> all = bounds;
  for (const Resumption& resumption : resumptions) {
    FixDistance(resumption.resumed_at, resumption.paused_at, 0, all);
    for (const auto& [before, after] : resumption.deadlines) FixDistance(after, before, 0, all);
  }
  if (Times times = RoundTimes(all, moment_count); times.has_value() || resumptions.empty())
    return times;

  all.clear();
  size_t taken = 0;
  for (const Resumption& resumption : resumptions) {
    for (; taken < resumption.bounds_before; ++taken) all.push_back(bounds[taken]);
    const Times times = RoundTimes(all, moment_count);
    if (!times.has_value()) return std::nullopt;
    for (const auto& [before, after] : resumption.deadlines) {
      const Micros left = (*times)[before] - (*times)[resumption.paused_at];
      FixDistance(before, resumption.paused_at, left, all);
      FixDistance(after, resumption.resumed_at, left, all);
    }
  }
  for (; taken < bounds.size(); ++taken) all.push_back(bounds[taken]);
  return RoundTimes(all, moment_count);
}

void Zone::Record(int later, int earlier, Micros most) {
  if (!recording.has_value()) return;
  recording->timeline.bounds.push_back(
      {recording->moments[later], recording->moments[earlier], most});
}

int Zone::Add(Micros least, Micros most) {
  const int added = size_++;
  bounds_.resize(static_cast<size_t>(size_) * size_);
  for (int row = added - 1; row >= 0; --row) {
    for (int column = added - 1; column >= 0; --column)
      at(row, column) = bounds_[row * added + column];
  }
  for (int other = 0; other < added; ++other) {
    at(added, other) = SumOfBounds(most, at(kNow, other));
    at(other, added) = SumOfBounds(at(other, kNow), -least);
  }
  at(added, added) = 0;
  if (recording.has_value()) recording->moments.push_back(recording->timeline.moment_count++);
  Record(added, kNow, most);
  Record(kNow, added, -least);
  return added;
}

bool Zone::Limit(int later, int earlier, Micros most) {
  if (!Allows(later, earlier, most)) return false;
  Record(later, earlier, most);
  if (most >= at(later, earlier)) return true;
  for (int row = 0; row < size_; ++row) {
    const Micros to_earlier = SumOfBounds(at(row, later), most);
    if (to_earlier >= at(row, earlier)) continue;
    for (int column = 0; column < size_; ++column)
      at(row, column) = std::min(at(row, column), SumOfBounds(to_earlier, at(earlier, column)));
  }
  return true;
}

void Zone::LetTimePass(absl::Span<const int> deadlines) {
  for (int other = 1; other < size_; ++other) at(kNow, other) = kNever;
  if (recording.has_value()) {
    Timeline& timeline = recording->timeline;
    const int before = std::exchange(recording->moments[kNow], timeline.moment_count++);
    timeline.bounds.push_back({before, recording->moments[kNow], 0});
  }
  for (const int deadline : deadlines) Limit(kNow, deadline, 0);
}

int Zone::Pause(absl::Span<const int> deadlines) {
  const int paused_at = Add(0, 0);
  const auto is_paused = [&](int moment) {
    return moment == paused_at || std::ranges::count(deadlines, moment) > 0;
  };
  for (int row = 0; row < size_; ++row) {
    for (int column = 0; column < size_; ++column) {
      if (is_paused(row) != is_paused(column)) at(row, column) = kNever;
    }
  }
  return paused_at;
}

void Zone::Resume(int paused_at, absl::Span<const int> deadlines) {
  std::optional<Recording> kept = std::exchange(recording, std::nullopt);
  Equate(paused_at, kNow);
  recording = std::move(kept);
  if (!recording.has_value()) return;
  auto& [timeline, moments] = *recording;
  Timeline::Resumption resumption{timeline.bounds.size(), moments[paused_at], moments[kNow]};
  for (const int deadline : deadlines) {
    const int before = std::exchange(moments[deadline], timeline.moment_count++);
    resumption.deadlines.emplace_back(before, moments[deadline]);
  }
  timeline.resumptions.push_back(std::move(resumption));
}

void Zone::Keep(absl::Span<const int> moments) {
  decltype(bounds_) kept;
  for (const int row : moments) {
    for (const int column : moments) kept.push_back(at(row, column));
  }
  bounds_ = std::move(kept);
  size_ = static_cast<int>(moments.size());
  if (!recording.has_value()) return;
  const std::vector<int> before = std::exchange(recording->moments, {});
  for (const int moment : moments) recording->moments.push_back(before[moment]);
}

void Zone::Read(absl::string_view bytes, int size) {
  size_ = size;
  bounds_.assign(static_cast<size_t>(size) * size, 0);
  bytes.copy(reinterpret_cast<char*>(bounds_.data()), bounds_.size() * sizeof(Micros));
}

bool Zone::Includes(absl::string_view outer, absl::string_view inner) {
  for (size_t at = 0; at < outer.size(); at += sizeof(Micros)) {
    Micros wide = 0;
    Micros narrow = 0;
    std::memcpy(&wide, outer.data() + at, sizeof(wide));
    std::memcpy(&narrow, inner.data() + at, sizeof(narrow));
    if (narrow > wide) return false;
  }
  return true;
}

}  // namespace statehive::verify
