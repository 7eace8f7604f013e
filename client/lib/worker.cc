#include "client/lib/worker.h"

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <thread>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "client/lib/messages.h"
#include "engine/base/check.h"

namespace statehive::client {
namespace {

// The most commands in a batch, so that one batch can renew every lease.
constexpr int kMaxConcurrency = 10'000;
constexpr absl::string_view kNoRetryPayload = "statehive/no-retry";

bool IsGoneOrTaken(const absl::Status& status) {
  return absl::IsNotFound(status) || absl::IsAlreadyExists(status);
}

// A completion that hits a limit is tried again, since the limit may be the server's memory, which
// can free up.
constexpr int kMostTriesAtALimit = 3;

// A handler's result, kept until the server has accepted it.
struct Completion {
  Job job;
  absl::StatusOr<google::protobuf::Struct> output;
  int limits_met = 0;
};

// The tasks that a worker holds. Thread-safe.
class JobBoard {
 public:
  explicit JobBoard(size_t concurrency) : concurrency_(concurrency) {}

  void Add(const std::string& instance_id, const v1::Task& task) {
    const absl::MutexLock lock(&mutex_);
    const Key key(instance_id, task.id());
    if (completed_.erase(key) > 0) return;
    if (entries_.try_emplace(key, Entry{{instance_id, task}}).second) queue_.push_back(key);
  }

  // Forgets a task, and cancels its job.
  void Remove(const std::string& instance_id, int64_t task_id) {
    absl::ReleasableMutexLock lock(&mutex_);
    const auto removed = entries_.extract(Key(instance_id, task_id));
    lock.Release();  // Cancelling runs the handler's own callbacks.
    if (!removed.empty()) removed.mapped().job.cancellation.Cancel();
  }

  // The same. A stream that began just before may still list the task, which is then passed over.
  void RemoveCompleted(const Job& job) {
    {
      const absl::MutexLock lock(&mutex_);
      completed_.insert(completion_order_.emplace_back(job.instance_id, job.task.id()));
      if (completion_order_.size() > concurrency_) {
        completed_.erase(completion_order_.front());
        completion_order_.pop_front();
      }
    }
    Remove(job.instance_id, job.task.id());
  }

  // Waits for the oldest queued job. Returns nothing once the board is closed.
  std::optional<Job> Take() {
    const absl::MutexLock lock(&mutex_);
    while (true) {
      mutex_.Await(absl::Condition(this, &JobBoard::HasWorkOrIsClosed));
      if (closed_) return std::nullopt;
      const auto found = entries_.find(queue_.front());
      queue_.pop_front();
      if (found != entries_.end()) return found->second.job;
    }
  }

  // Keeps a completion that was refused, for as long as its task is on the board.
  void Keep(Completion completion) {
    const absl::MutexLock lock(&mutex_);
    const auto found = entries_.find(Key(completion.job.instance_id, completion.job.task.id()));
    if (found != entries_.end()) found->second.refused = std::move(completion);
  }
  std::vector<Completion> TakeRefused() {
    const absl::MutexLock lock(&mutex_);
    std::vector<Completion> refused;
    for (auto& [key, entry] : entries_) {
      if (entry.refused.has_value()) refused.push_back(*std::exchange(entry.refused, std::nullopt));
    }
    return refused;
  }

  std::vector<Job> List() {
    const absl::MutexLock lock(&mutex_);
    std::vector<Job> jobs;
    jobs.reserve(entries_.size());
    for (const auto& [key, entry] : entries_) jobs.push_back(entry.job);
    return jobs;
  }

  // Cancels every job. Nothing may be added afterwards.
  void Close() {
    std::map<Key, Entry> removed;
    {
      const absl::MutexLock lock(&mutex_);
      closed_ = true;
      removed.swap(entries_);
    }
    for (const auto& [key, entry] : removed) entry.job.cancellation.Cancel();
  }

 private:
  using Key = std::pair<std::string, int64_t>;
  struct Entry {
    Job job;

    std::optional<Completion> refused;
  };

  bool HasWorkOrIsClosed() const { return closed_ || !queue_.empty(); }

  const size_t concurrency_;
  absl::Mutex mutex_;
  std::map<Key, Entry> entries_;
  std::deque<Key> queue_;    // May hold keys that have been removed since.
  std::set<Key> completed_;  // The latest.
  std::deque<Key> completion_order_;
  bool closed_ = false;
};

class TaskWorker {
 public:
  TaskWorker(const Client& client, WorkerOptions options, const TaskHandler& handler)
      : stream_client_(client.WithTimeout(absl::InfiniteDuration())),
        client_(stream_client_.WithCancellation(stop_)),
        options_(std::move(options)),
        handler_(handler),
        board_(options_.concurrency) {}

  absl::Status Run() {
    std::vector<std::jthread> threads;
    threads.emplace_back([this] {
      while (stop_.SleepFor(options_.lease / 3)) RenewLeases(board_.List());
    });
    threads.emplace_back([this] {
      while (stop_.SleepFor(std::min(options_.lease / 3, absl::Seconds(1)))) {
        for (Completion& completion : board_.TakeRefused()) Complete(std::move(completion));
      }
    });
    for (int i = 0; i < options_.concurrency; ++i) {
      threads.emplace_back([this] {
        while (const std::optional<Job> job = board_.Take()) Do(*job);
      });
    }
    const absl::Status status = ReceiveTasks();
    stop_.Cancel();
    board_.Close();
    return absl::IsCancelled(status) ? absl::OkStatus() : status;
  }

 private:
  absl::Status ReceiveTasks() {
    v1::StreamTasksRequest request;
    request.set_task(options_.task);
    request.set_definition(options_.definition);
    request.set_id_prefix(options_.id_prefix);
    request.set_worker(options_.name);
    request.set_concurrency(options_.concurrency);
    *request.mutable_lease() = ToProto(options_.lease);
    return stream_client_.StreamTasks(request, [this](const v1::StreamTasksResponse& response) {
      for (const v1::HeldTask& held : response.tasks()) board_.Add(held.instance_id(), held.task());
      for (const v1::HeldTask& held : response.cancelled())
        board_.Remove(held.instance_id(), held.task().id());
      return absl::OkStatus();
    });
  }

  void Do(const Job& job) {
    absl::StatusOr<google::protobuf::Struct> output = handler_(job);
    if (!job.cancellation.cancelled()) Complete({job, std::move(output)});
  }

  // Handles the result of a completion. Returns whether to try it again.
  bool Report(const Job& job, const absl::Status& status) {
    if (status.ok() || absl::IsNotFound(status)) {
      board_.RemoveCompleted(job);
      return false;
    }
    if (absl::IsAlreadyExists(status) || stop_.cancelled()) {
      board_.Remove(job.instance_id, job.task.id());
      return false;
    }
    if (options_.on_error) options_.on_error(job, status);
    return true;
  }

  // The job keeps its lease while its completion is refused, so nobody does the work again.
  void Complete(Completion completion) {
    v1::ApplyCommandsRequest request;
    *request.add_commands() = CommandOf(completion);
    request.set_return_instances(true);
    const auto response = client_.ApplyCommands(std::move(request));
    const absl::Status status = response.ok() ? ToStatus(response->results(0)) : response.status();
    if (!Report(completion.job, status)) return;
    const v1::RunStatus run_status =
        response.ok() ? response->results(0).instance().status() : v1::RUN_STATUS_UNSPECIFIED;
    const bool is_for_good =
        absl::IsResourceExhausted(status)
            ? !IsOverload(status) && ++completion.limits_met >= kMostTriesAtALimit
            : absl::IsInvalidArgument(status) || run_status == v1::RUN_STATUS_RUNNING;
    // If the server will never accept this output, fail the task with the reason, so that the
    // machine does not wait forever.
    if (is_for_good && completion.output.ok()) {
      completion.output = absl::Status(
          status.code(), absl::StrCat("the task's output was refused: ", status.message()));
    }
    board_.Keep(std::move(completion));
  }

  void RenewLeases(const std::vector<Job>& jobs) {
    if (jobs.empty()) return;
    v1::ApplyCommandsRequest request;
    for (const Job& job : jobs) *request.add_commands() = Claim(job);
    const auto response = client_.ApplyCommands(std::move(request));
    if (!response.ok()) return;  // There are two more tries before the leases run out.
    Check(std::cmp_equal(response->results_size(), jobs.size()),
          "ApplyCommands gives a result for each command");
    for (size_t i = 0; i < jobs.size(); ++i) {
      if (IsGoneOrTaken(ToStatus(response->results(static_cast<int>(i))))) {
        board_.Remove(jobs[i].instance_id, jobs[i].task.id());
      }
    }
  }

  v1::Command Claim(const Job& job) const {
    v1::Command command;
    command.set_instance_id(job.instance_id);
    v1::ClaimTask& claim = *command.mutable_claim_task();
    claim.set_task_id(job.task.id());
    claim.set_worker(options_.name);
    *claim.mutable_lease() = ToProto(options_.lease);
    return command;
  }

  v1::Command CommandOf(const Completion& completion) const {
    v1::Command command;
    command.set_instance_id(completion.job.instance_id);
    v1::CompleteTask& complete = *command.mutable_complete_task();
    complete.set_task_id(completion.job.task.id());
    complete.set_worker(options_.name);
    complete.set_failed(!completion.output.ok());
    complete.set_no_retry(completion.output.status().GetPayload(kNoRetryPayload).has_value());
    if (completion.output.ok()) {
      *complete.mutable_output() = *completion.output;
    } else {
      (*complete.mutable_output()->mutable_fields())["error"].set_string_value(
          std::string(completion.output.status().message()));
    }
    return command;
  }

  const Cancellation stop_;
  const Client stream_client_;  // Stopped by the caller.
  const Client client_;         // Stopped by stop_, when the stream has ended for any reason.
  const WorkerOptions options_;
  const TaskHandler& handler_;
  JobBoard board_;
};

}  // namespace

absl::Status NoRetry(absl::Status error) {
  error.SetPayload(kNoRetryPayload, absl::Cord());
  return error;
}

absl::Status RunWorker(const Client& client, WorkerOptions options, const TaskHandler& handler) {
  if (options.task.empty()) return absl::InvalidArgumentError("set WorkerOptions::task");
  if (options.lease <= absl::ZeroDuration()) {
    return absl::InvalidArgumentError("WorkerOptions::lease must be more than zero");
  }
  if (options.concurrency < 1 || options.concurrency > kMaxConcurrency) {
    return absl::InvalidArgumentError(
        absl::StrCat("WorkerOptions::concurrency must be from 1 to ", kMaxConcurrency));
  }
  if (options.name.empty()) options.name = absl::StrCat("worker-", RandomId());
  return TaskWorker(client, std::move(options), handler).Run();
}

}  // namespace statehive::client
