#include "server/dispatch/worker_pool.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "server/journal/countdown.h"

namespace statehive {

WorkerPool::WorkerPool(const WorkerContext& context, const RouteTable& routes) : routes_(routes) {
  const std::vector<uint16_t>& worker_of_shard = routes.local().place_of_shard;
  for (size_t number = 0; number < routes.local().worker_count; ++number) {
    const auto [first, end] = std::ranges::equal_range(worker_of_shard, number);
    workers_.push_back(std::make_unique<WorkerThread>(context, first - worker_of_shard.begin(),
                                                      end - worker_of_shard.begin()));
  }
}

absl::Status WorkerPool::RunJobs(int count, absl::FunctionRef<int(int)> worker_of, Job job) {
  Countdown countdown(count);
  for (int number = 0; number < count; ++number) {
    workers_[worker_of(number)]->Post([job, number](WorkerThread& worker) { job(worker, number); },
                                      countdown.Callback());
  }
  return countdown.Wait();
}

absl::Status WorkerPool::OnShards(absl::Span<const int> shards, ShardJob job) {
  return RunJobs(
      static_cast<int>(shards.size()), [&](int at) { return WorkerOfShard(shards[at]); },
      [&](WorkerThread& worker, int at) { job(worker, worker.partition().shard(shards[at])); });
}

absl::Status WorkerPool::OnEveryWorker(Job job) {
  return RunJobs(size(), [](int number) { return number; }, job);
}

void WorkerPool::OnEveryStoppedWorker(Job job) {
  std::vector<std::jthread> threads;
  for (int number = 1; number < size(); ++number) {
    threads.emplace_back([&, number] { job(*workers_[number], number); });
  }
  job(*workers_[0], 0);
}

}  // namespace statehive
