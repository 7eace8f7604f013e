// Holds the batches whose commands found no node to serve them, and submits those commands again
// when the routes change. So a shard that moves is a short delay to most callers, and no error.
//
// Thread-safe.
#ifndef STATEHIVE_SERVER_DISPATCH_WAITING_ROOM_H_
#define STATEHIVE_SERVER_DISPATCH_WAITING_ROOM_H_

#include <functional>
#include <mutex>
#include <vector>

#include "server/dispatch/submission.h"

namespace statehive {

// Marks the batch's unsettled commands as misrouted, so that they are sent again. Returns false if
// that is not safe, or of no use, for one of them: retrying only the rest could change their order.
bool MarkForRetry(Submission& batch);

class WaitingRoom {
 public:
  using Handler = std::function<void(Submission&)>;

  WaitingRoom(Handler submit, Handler finish)
      : submit_(std::move(submit)), finish_(std::move(finish)) {}

  // Finishes the batch: at once, unless some of it was misrouted and it may still wait.
  void FinishOrHold(Submission& batch);
  // Resubmits the batch's misrouted commands now, and then calls FinishOrHold on it.
  void Retry(Submission& whole);
  void RetryAll();
  // Finishes those that wait, and admits no more.
  void Close();

 private:
  const Handler submit_;
  const Handler finish_;
  std::mutex mutex_;  // Guards `waiters_` and `closed_`.
  std::vector<Submission*> waiters_;
  bool closed_ = false;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_DISPATCH_WAITING_ROOM_H_
