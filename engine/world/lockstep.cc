#include "engine/world/lockstep.h"

#include <algorithm>
#include <atomic>
#include <tuple>
#include <utility>

#include "engine/lifecycle/arrival.h"

namespace statehive {
namespace {

// Stops instances that answer each other for ever: at most this many rounds per batch or tick.
constexpr int kMaxMessageRounds = 100;

using TimeByWorld = absl::InlinedVector<Micros, 1>;

absl::Status PastLatestTime() {
  return absl::OutOfRangeError("the clock cannot pass the year 2255");
}

}  // namespace

absl::Status Lockstep::FinishBatch(const Batch& batch) {
  // A read must change nothing, so it does not deliver pending messages either.
  const bool only_reads = std::ranges::all_of(
      batch.commands, [](const Command& command) { return command.kind == Command::Kind::kGet; });
  return only_reads ? absl::OkStatus() : DeliverMessages();
}

absl::Status Lockstep::DeliverMessages() {
  for (int round = 0; round < kMaxMessageRounds; ++round) {
    undelivered_.Append(worlds_.take_sent());
    if (undelivered_.empty()) break;
    std::ranges::sort(undelivered_.envelopes, {}, [](const Envelope& envelope) {
      return std::tie(envelope.shards, envelope.number);
    });
    const std::vector<MessageBatch> by_world =
        SplitByPlace(std::exchange(undelivered_, {}), worlds_.world_of_shard, world_count());
    absl::Status delivered =
        worlds_.run([&](Scheduler& scheduler, int number) { scheduler.Receive(by_world[number]); });
    if (!delivered.ok()) return delivered;
  }
  return absl::OkStatus();
}

// Messages are delivered at ticks. So if any instance can send, the worlds must all stop at the
// next tick that has work.
absl::StatusOr<Micros> Lockstep::NextStop(Micros target) {
  std::atomic<bool> any_senders = false;
  TimeByWorld next_work(world_count());
  absl::Status asked = worlds_.run([&](Scheduler& scheduler, int number) {
    next_work[number] = scheduler.NextWork();
    if (scheduler.partition().has_senders()) any_senders = true;
  });
  if (!asked.ok()) return asked;
  undelivered_.Append(worlds_.take_sent());
  const bool any_undelivered = !undelivered_.envelopes.empty();
  if (!any_senders && !any_undelivered) return target;
  const Micros next = any_undelivered ? clock_.Now() + 1 : std::ranges::min(next_work);
  return next >= target ? target : std::min(target, clock_.TimeOfTick(clock_.FirstTickFrom(next)));
}

absl::Status Lockstep::MoveTo(Micros target, absl::FunctionRef<bool()> is_cancelled) {
  TimeByWorld reached(world_count());
  for (std::atomic<bool> all_there = false; !all_there.exchange(true);) {
    absl::Status moved = worlds_.run([&](Scheduler& scheduler, int number) {
      if (scheduler.RunSlice(target)) all_there = false;
      reached[number] = scheduler.partition().now();
    });
    if (!moved.ok()) return moved;
    if (is_cancelled()) target = std::ranges::max(reached);
  }
  clock_.SetManualTime(target);
  return DeliverMessages();
}

absl::StatusOr<Micros> Lockstep::Skip(Micros duration) {
  if (clock_.Now() + duration > kLatestTime) return PastLatestTime();
  clock_.SetManualTime(clock_.Now() + duration);
  return clock_.Now();
}

absl::StatusOr<Micros> Lockstep::Advance(Micros duration, absl::FunctionRef<bool()> is_cancelled) {
  const Micros target = clock_.Now() + duration;
  if (target > kLatestTime) return PastLatestTime();
  do {
    const absl::StatusOr<Micros> stop = NextStop(target);
    if (!stop.ok()) return stop.status();
    if (absl::Status moved = MoveTo(*stop, is_cancelled); !moved.ok()) return moved;
  } while (clock_.Now() < target && !is_cancelled());
  return clock_.Now();
}

}  // namespace statehive
