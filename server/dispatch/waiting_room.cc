#include "server/dispatch/waiting_room.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "os/clocks.h"

namespace statehive {

bool MarkForRetry(Submission& batch) {
  for (size_t index = 0; index < batch.commands.size(); ++index) {
    Result& result = batch.results[index];
    if (!absl::IsUnavailable(result.status())) continue;

    if (result.cut_off || (!result.misrouted && !batch.in_flight.may_repeat)) return false;
    result.misrouted = true;
  }
  return true;
}

void WaitingRoom::FinishOrHold(Submission& batch) {
  if (batch.in_flight.is_resumed && !MarkForRetry(batch)) return finish_(batch);
  const Micros deadline = batch.in_flight.shard_deadline;
  if (deadline != 0 && batch.results.AnyMisrouted() && SteadyMicros() < deadline) {
    const std::lock_guard lock(mutex_);
    if (!closed_) return waiters_.push_back(&batch);
  }
  finish_(batch);
}

void WaitingRoom::RetryAll() {
  std::unique_lock lock(mutex_);
  const std::vector<Submission*> waiters = std::exchange(waiters_, {});
  lock.unlock();
  for (Submission* batch : waiters) Retry(*batch);
}

void WaitingRoom::Retry(Submission& whole) {
  auto owner = std::make_unique<Submission>();
  Submission& part = *owner;
  part.origin = {whole.results.fingerprint()};
  std::vector<uint32_t> indexes;
  for (uint32_t index = 0; index < whole.commands.size(); ++index) {
    if (!whole.results[index].misrouted) continue;
    indexes.push_back(index);
    part.commands.push_back(whole.commands[index]);
    part.origin->indexes.push_back(whole.IndexInWhole(index));
  }
  part.id = whole.id;
  part.return_instances = whole.return_instances;
  part.return_changes = whole.return_changes;
  part.dry_run = whole.dry_run;
  part.only_if = whole.only_if;
  part.queue_even_if_full = true;
  part.done = [this, &whole, owner = std::move(owner), indexes = std::move(indexes)] {
    for (size_t at = 0; at < indexes.size(); ++at)
      whole.results[indexes[at]] = std::move(owner->results[at]);
    FinishOrHold(whole);
  };
  submit_(part);
}

void WaitingRoom::Close() {
  std::unique_lock lock(mutex_);
  closed_ = true;
  const std::vector<Submission*> waiters = std::exchange(waiters_, {});
  lock.unlock();
  for (Submission* batch : waiters) finish_(*batch);
}

}  // namespace statehive
