#include "server/dispatch/dispatcher.h"

#include <algorithm>
#include <utility>

#include "os/clocks.h"

namespace statehive {

Dispatcher::Dispatcher(const WorldOptions& options, WorkerPool& workers, RouteTable& routes)
    : workers_(workers),
      routes_(routes),
      dedup_window_(options.dedup_window),
      admission_(options),
      waiting_room_([this](Submission& batch) { Submit(batch); },
                    [this](Submission& batch) { Finish(batch); }) {}

void Dispatcher::SetRoutes(std::shared_ptr<const Routes> routes, Micros shard_timeout) {
  routes_.Set(std::move(routes), shard_timeout);
  waiting_room_.RetryAll();
}

void Dispatcher::StopWaiting() {
  waiting_room_.Close();
  SetRoutes(routes_.Get(), 0);
}

void Dispatcher::Submit(Submission& batch, Wake wake) {
  if (batch.commands.empty()) return batch.Refuse(absl::OkStatus());
  if (const absl::Status admitted = admission_.Admit(batch); !admitted.ok())
    return batch.Refuse(admitted);
  const std::shared_ptr<const Routes> routes =
      batch.routes != nullptr ? batch.routes : routes_.Get();
  const Micros timeout =
      batch.routes != nullptr || batch.origin.has_value() ? 0 : routes_.shard_timeout();
  const Micros now = SteadyMicros();
  batch.in_flight.is_resumed = false;
  batch.in_flight.shard_deadline = timeout == 0 ? 0 : now + timeout;
  auto shares = batch.results.Divide(batch, routes->place_of_shard, routes->place_count());
  batch.in_flight.shares_left = static_cast<int>(
      std::ranges::count_if(shares, [](const BatchShare& share) { return !share.routed.empty(); }));
  // The batch may be gone as soon as its last share has been posted.
  for (size_t place = 0; place < shares.size(); ++place) {
    if (shares[place].routed.empty()) continue;
    shares[place].routes_version = routes->version;
    shares[place].posted = now;
    Post(shares[place], place, *routes, wake);
  }
}

void Dispatcher::Resume(Submission& batch) {
  const Micros timeout = routes_.shard_timeout();
  // A retry is recognized by the batch's id, for as long as its first results are remembered.
  batch.in_flight.may_repeat = batch.id.has_value() && dedup_window_ > 4 * timeout;
  if (timeout == 0 || !MarkForRetry(batch) || !admission_.Admit(batch).ok()) return batch.Finish();
  batch.in_flight.is_resumed = true;
  batch.in_flight.shard_deadline = SteadyMicros() + timeout;
  waiting_room_.Retry(batch);
}

void Dispatcher::Post(const BatchShare& share, size_t place, const Routes& routes, Wake wake) {
  if (routes.is_local(place)) return workers_[place].Post(share, wake);
  if (Peer* peer = routes.peer(place)) {
    forwarded_commands_.fetch_add(share.routed.size(), std::memory_order_relaxed);
    return peer->Run(share,
                     [this, share](const absl::Status& status) { FinishShare(share, status); });
  }
  for (Result& result : share.results) result.Misroute();
  FinishShare(share, absl::OkStatus());
}

void Dispatcher::FinishShare(const BatchShare& share, const absl::Status& status) {
  if (!status.ok()) {
    for (Result& result : share.results) (result = {}).Fail(status);
  }
  auto& batch = static_cast<Submission&>(*share.batch);  // Only Submit makes a server's shares.
  if (batch.in_flight.shares_left.fetch_sub(1, std::memory_order_acq_rel) == 1)
    waiting_room_.FinishOrHold(batch);
}

void Dispatcher::Finish(Submission& batch) {
  admission_.Release(batch);
  batch.Finish();
}

}  // namespace statehive
