// `task-workers ADDRESS WORKERS CONCURRENCY SECONDS` runs that many workers for the task `Work`,
// each on its own stream. They do no work, and complete the tasks of each response in one batch.

#include <atomic>
#include <cstdlib>
#include <iostream>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "client/lib/client.h"

namespace statehive::bench {
namespace {

absl::Status Work(const client::Client& client, const std::string& name, int concurrency,
                  std::atomic<int64_t>& completed) {
  v1::StreamTasksRequest request;
  request.set_task("Work");
  request.set_worker(name);
  request.set_concurrency(concurrency);
  return client.StreamTasks(request, [&](const v1::StreamTasksResponse& response) {
    if (response.tasks().empty()) return absl::OkStatus();
    v1::ApplyCommandsRequest batch;
    for (const v1::HeldTask& held : response.tasks()) {
      v1::Command& command = *batch.add_commands();
      command.set_instance_id(held.instance_id());
      command.mutable_complete_task()->set_task_id(held.task().id());
      command.mutable_complete_task()->set_worker(name);
    }
    const auto answer = client.ApplyCommands(std::move(batch));
    if (!answer.ok()) return answer.status();
    for (const v1::Result& result : answer->results()) {
      if (result.outcome() != v1::OUTCOME_APPLIED) return absl::InternalError(result.message());
    }
    completed += answer->results_size();
    return absl::OkStatus();
  });
}

int RunWorkers(const std::string& address, int workers, int concurrency, int seconds) {
  const client::Cancellation stop;
  const client::Client client = client::Client({.address = address}).WithCancellation(stop);
  std::atomic<int64_t> completed = 0;
  std::vector<absl::Status> ends(workers);
  std::vector<std::jthread> threads;
  threads.reserve(workers);
  for (int number = 0; number < workers; ++number) {
    threads.emplace_back([&, number] {
      ends[number] = Work(client, absl::StrCat("w", number), concurrency, completed);
    });
  }
  absl::SleepFor(absl::Seconds(1));
  const int64_t before = completed;
  const absl::Time start = absl::Now();
  absl::SleepFor(absl::Seconds(seconds));
  std::cout << R"({"tasksPerSecond": )"
            << static_cast<double>(completed - before) / absl::ToDoubleSeconds(absl::Now() - start)
            << "}\n";
  stop.Cancel();
  threads.clear();
  for (const absl::Status& end : ends) {
    if (absl::IsCancelled(end)) continue;
    std::cerr << end << '\n';
    return EXIT_FAILURE;
  }
  return EXIT_SUCCESS;
}

}  // namespace
}  // namespace statehive::bench

int main(int argc, char** argv) {
  // Some builds of Abseil look for deadlocks at each of gRPC's locks, which slows every call.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  std::vector<std::string> words(argv + 1, argv + argc);
  words.resize(4, "1");
  return statehive::bench::RunWorkers(words[0], std::stoi(words[1]), std::stoi(words[2]),
                                      std::stoi(words[3]));
}
