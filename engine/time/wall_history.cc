#include "engine/time/wall_history.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "engine/value/bytes.h"

namespace statehive {
namespace {

// Only a clock that keeps jumping reaches this. Times before the oldest step then use its offset.
constexpr size_t kMaxSteps = 1000;

}  // namespace

Micros WallHistory::ToWall(Micros time) const {
  if (steps.empty()) return time;
  const auto after = std::ranges::upper_bound(steps, time, {}, &Step::from);
  return std::max<Micros>(time + (after == steps.begin() ? *after : after[-1]).offset, 0);
}

Micros WallHistory::AgeFrom(Micros time) const {
  for (const Hold& hold : holds) {
    // Worlds learn of a hold's end slightly late, so a time just after `end` also precedes the
    // skip.
    if (time >= hold.start && hold.end != kNever && time < hold.end + hold.gap)
      return time + hold.gap;
  }
  return time;
}

bool WallHistory::AddStep(Micros now, Micros wall) {
  if (std::abs(wall - now - offset()) <= kTolerance) return false;
  if (steps.empty()) steps.emplace_back();
  if (steps.size() == kMaxSteps) steps.erase(steps.begin());
  steps.push_back({std::max(now, steps.back().from), wall - now});
  return true;
}

Micros WallHistory::Start(Micros latest, Micros wall) {
  latest = std::max(latest, last_seen);
  if (latest == 0) return last_seen = wall;
  Micros now = latest + 1;  // Later than all stored times, so that those keep their offset.
  if (!holds_timers()) {
    // A clock that was behind has been put right.
    const bool is_back =
        trusted_offset.has_value() && wall - *trusted_offset >= latest - kTolerance;
    const Micros believed = is_back ? *std::exchange(trusted_offset, std::nullopt) : offset();
    const Micros gap = wall - believed - latest;
    if (gap >= -kTolerance && gap <= kLongestTrustedGap) {
      now = std::max(now, latest + gap);
    } else if (!trusted_offset.has_value()) {
      trusted_offset = believed;
      if (gap > 0) holds.push_back({.start = now});
    }
  }
  AddStep(now, wall);
  return last_seen = now;
}

std::optional<Micros> WallHistory::Follow(Micros now, Micros wall, bool accept) {
  Micros skip = 0;
  const bool was_holding = holds_timers();
  if (was_holding) {
    const Micros gap = std::max<Micros>(wall - now - trusted_offset.value_or(0), 0);
    if (accept || gap <= kLongestTrustedGap) holds.back() = {holds.back().start, now, skip = gap};
  }
  if (!AddStep(now + skip, wall) && was_holding == holds_timers()) return std::nullopt;
  // A clock that is set while the server runs was set on purpose.
  if (!holds_timers()) trusted_offset.reset();
  last_seen = now + skip;
  return skip;
}

std::string WallHistory::Encode() const {
  ByteWriter out;
  out.Word(last_seen);
  out.Byte(trusted_offset.has_value() ? 1 : 0);
  out.Word(trusted_offset.value_or(0));
  out.Varint(steps.size());
  for (const Step& step : steps) {
    for (const Micros word : {step.from, step.offset}) out.Word(word);
  }
  out.Varint(holds.size());
  for (const Hold& hold : holds) {
    for (const Micros word : {hold.start, hold.end, hold.gap}) out.Word(word);
  }
  return out.ToString();
}

std::optional<WallHistory> WallHistory::Decode(absl::string_view bytes) {
  constexpr Micros kFarthest = Micros{1} << 56;
  ByteReader in(bytes);
  const auto time = [&](bool may_be_never = false) {
    const auto word = static_cast<Micros>(in.Word());
    if ((word < -kFarthest || word > kFarthest) && !(may_be_never && word == kNever)) in.Reject();
    return word;
  };
  WallHistory history;
  history.last_seen = time();
  const bool in_doubt = in.Byte() != 0;
  if (const Micros trusted = time(); in_doubt) history.trusted_offset = trusted;
  history.steps.resize(in.Count());
  for (Step& step : history.steps) step = {time(), time()};
  history.holds.resize(in.Count());
  for (Hold& hold : history.holds) hold = {time(), time(/*may_be_never=*/true), time()};
  if (!in.ok() || !in.empty()) return std::nullopt;
  return history;
}

}  // namespace statehive
