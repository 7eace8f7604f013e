#include "server/dispatch/message_router.h"

#include <utility>
#include <vector>

namespace statehive {

void MessageRouter::Forward(MessageBatch messages) {
  if (!holds_) return Post(std::move(messages), *routes_.Get());
  const std::lock_guard lock(mutex_);
  held_.Append(std::move(messages));
}

MessageBatch MessageRouter::TakeHeld() {
  const std::lock_guard lock(mutex_);
  return std::exchange(held_, {});
}

void MessageRouter::Post(MessageBatch messages, const Routes& routes) {
  std::vector<MessageBatch> by_place =
      SplitByPlace(std::move(messages), routes.place_of_shard, routes.place_count());
  for (size_t place = 0; place < by_place.size(); ++place) {
    if (by_place[place].empty()) continue;
    if (routes.is_local(place)) {
      workers_[place].Post(std::move(by_place[place]));
    } else if (Peer* peer = routes.peer(place)) {
      peer->Post(by_place[place]);
    }
  }
}

}  // namespace statehive
