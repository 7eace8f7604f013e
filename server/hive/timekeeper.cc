#include "server/hive/timekeeper.h"

#include <cstdlib>
#include <utility>

#include "absl/strings/str_cat.h"
#include "server/journal/countdown.h"
#include "server/journal/store_header.h"

namespace statehive {
namespace {

constexpr Micros kSeenPeriod = 3600 * kSecond;

std::string Roughly(Micros duration) {
  return FormatDuration(std::abs(duration) / kSecond * kSecond);
}

Blob BlobOf(const WallHistory& history) {
  return {std::string(WallHistory::kKey), history.Encode()};
}

}  // namespace

absl::StatusOr<Blob> Timekeeper::Start(Micros latest) {
  const absl::StatusOr<std::optional<std::string>> stored = ReadBlob(store_, WallHistory::kKey);
  if (!stored.ok()) return stored.status();
  std::optional<WallHistory> history =
      stored->has_value() ? WallHistory::Decode(**stored) : WallHistory();
  if (!history.has_value()) return absl::DataLossError("the store's clock is damaged");
  WallHistory before = *history;
  if (clock_.manual()) {
    clock_.Start(latest);
  } else if (store_.shared() != nullptr) {
    // The other nodes are running, so there has been no downtime to doubt.
    history->holds.clear();
    clock_.Start(options_.wall_time() - history->offset());
  } else {
    clock_.Start(history->Start(latest, options_.wall_time()));
    before.holds.clear();  // So that a hold which continues is logged again.
    Report(before, *history, 0);
  }
  clock_.SetHistory(*history);
  return BlobOf(*history);
}

absl::Status Timekeeper::Follow(bool accept) {
  if (clock_.manual()) return absl::OkStatus();
  const std::lock_guard lock(mutex_);
  const std::shared_ptr<const WallHistory> before = clock_.history();
  const Micros asked = clock_.Now();
  const Micros wall = options_.wall_time();
  const Micros now = clock_.Now();
  // If the thread stalled between the readings, the stall would look like a jump of the wall clock.
  if (now - asked > WallHistory::kTolerance / 4 && !accept) return absl::OkStatus();
  WallHistory after = *before;
  const std::optional<Micros> skip = after.Follow(now, wall, accept);
  if (!skip.has_value() && now - after.last_seen < kSeenPeriod) return absl::OkStatus();
  after.last_seen = std::max(after.last_seen, now);
  if (store_.shared() == nullptr) {
    absl::Status stored =
        Await([&](Journal::Done done) { journal_.PutBlobs({BlobOf(after)}, std::move(done)); });
    if (!stored.ok()) return stored;
  }
  Report(*before, after, skip.value_or(0));
  clock_.SetHistory(std::move(after), skip.value_or(0));
  return absl::OkStatus();
}

void Timekeeper::Report(const WallHistory& before, const WallHistory& after, Micros skip) {
  if (const Micros step = after.offset() + skip - before.offset();
      std::abs(step) > WallHistory::kTolerance) {
    ++step_count_;
    options_.log(
        LogLevel::kWarning,
        absl::StrCat("the wall clock went ", step > 0 ? "forward" : "back", " by ", Roughly(step),
                     "; published times follow it, and timers keep their lengths"));
  }
  if (after.holds_timers() && !before.holds_timers()) {
    options_.log(
        LogLevel::kError,
        absl::StrCat(
            "timers and expiry are held: the wall clock says that this store was last used ",
            Roughly(after.offset() - after.trusted_offset.value_or(0)),
            " ago. If the clock is wrong, correct it. If it is right, run `statehive "
            "accept-clock`"));
  } else if (before.holds_timers() && !after.holds_timers()) {
    options_.log(LogLevel::kInfo,
                 absl::StrCat("timers and expiry go on, after a downtime of ", Roughly(skip)));
  }
}

}  // namespace statehive
