#include "server/dispatch/routes.h"

#include <algorithm>
#include <numeric>

namespace statehive {

std::vector<int> AllShards(int shard_count) {
  std::vector<int> shards(shard_count);
  std::iota(shards.begin(), shards.end(), 0);
  return shards;
}

RouteTable::RouteTable(int shard_count, int threads) {
  const int count = std::min(threads, shard_count);
  local_.worker_count = count;
  for (int number = 0; number < count; ++number) {
    local_.place_of_shard.resize((number + 1) * shard_count / count, number);
  }
  routes_ = std::make_shared<Routes>(local_);
}

std::shared_ptr<const Routes> RouteTable::Get() const {
  const std::lock_guard lock(mutex_);
  return routes_;
}

void RouteTable::Set(std::shared_ptr<const Routes> routes, Micros shard_timeout) {
  {
    const std::lock_guard lock(mutex_);
    routes_.swap(routes);
    shard_timeout_ = shard_timeout;
  }
  changed_.notify_all();
}

void RouteTable::WaitForChange(const std::shared_ptr<const Routes>& tried) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return routes_ != tried || shard_timeout_ == 0; });
}

}  // namespace statehive
