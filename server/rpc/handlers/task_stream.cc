#include "server/rpc/handlers/task_stream.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "engine/row/limits.h"
#include "os/clocks.h"
#include "proto/mapping/values.h"
#include "server/rpc/handlers/task_board.h"
#include "server/rpc/handlers/worker_stream.h"

namespace statehive {
namespace {

constexpr size_t kMaxBrokers = 1000;
constexpr int kMaxTasksOfAWorker = 10'000;
constexpr Micros kPauseAfterRefusals = 200 * kMillisecond;

absl::Status CheckTaskRequest(const v1::StreamTasksRequest& request) {
  if (request.task().empty() || request.worker().empty() ||
      request.worker().size() > kMaxNameBytes) {
    return absl::InvalidArgumentError(
        absl::StrCat("name the task, and the worker in at most ", kMaxNameBytes, " bytes"));
  }
  if (request.concurrency() < 0 || request.concurrency() > kMaxTasksOfAWorker) {
    return absl::InvalidArgumentError(
        absl::StrCat("concurrency is from 1 to ", kMaxTasksOfAWorker));
  }
  return ToMicros(request.lease()).status();
}

}  // namespace

class TaskBrokers::Broker {
 public:
  Broker(TaskBrokers& owner, Key key, const Call& call, Filter filter)
      : owner_(owner),
        key_(std::move(key)),
        hive_(call.hive),
        caller_(*call.caller),
        filter_(std::move(filter)),
        board_(filter_.task) {
    caller_.Sign(claims_);
  }

  // Needs the owner's lock.
  void Add(std::shared_ptr<WorkerStream> stream) {
    arrivals_.push_back(std::move(stream));
    bell_->Ring();
  }

  // Returns once no worker is left.
  void Run() {
    absl::StatusOr<std::unique_ptr<Watch>> started = Watch::Start(
        hive_,
        {.filter = filter_, .start = WatchSpec::Start::kWithCurrent, .skip_variable_only = true});
    failure_ = started.status();
    if (started.ok()) watch_ = *std::move(started);
    while (TakeArrivals()) {
      if (failure_.ok() && !bell_->awaits_feed) Read();
      Flush();
      const bool has_claimed = failure_.ok() && !watch_->may_be_slow() && HandOut();
      if (!streams_.empty() && !has_claimed && (!failure_.ok() || bell_->awaits_feed))
        bell_->Wait(kPauseAfterRefusals);
    }
    if (watch_ != nullptr) watch_->Interrupt();
  }

 private:
  // Gives false, having left the owner's list, if there is no worker.
  bool TakeArrivals() {
    std::unique_lock lock(owner_.mutex_);
    const std::vector<std::shared_ptr<WorkerStream>> arrivals = std::exchange(arrivals_, {});
    const bool is_needed = !arrivals.empty() || !streams_.empty();
    // After a failure, later workers get a new broker.
    if ((!is_needed || !failure_.ok()) && std::exchange(is_listed_, false))
      owner_.brokers_.erase(key_);
    lock.unlock();
    for (const std::shared_ptr<WorkerStream>& arrival : arrivals) {
      for (const std::shared_ptr<WorkerStream>& older : streams_) {
        if (older->name() != arrival->name()) continue;
        older->End(absl::AbortedError("another stream has the name of this worker"));
        older->Leave(board_);
      }
      streams_.emplace_back(arrival)->Join(board_, bell_);
    }
    return is_needed;
  }

  void Read() {
    const absl::StatusOr<bool> caught_up = watch_->Read(board_);
    // Asked after the read, so that a token gets no task that started once it was retired.
    failure_ = caller_.Continue();
    if (!failure_.ok()) return;
    // A broker that has fallen behind the history starts again, when its workers reconnect.
    if (!caught_up.ok())
      failure_ = absl::IsOutOfRange(caught_up.status())
                     ? absl::UnavailableError("the stream fell behind; connect again")
                     : caught_up.status();
    if (!caught_up.value_or(false)) return;
    bell_->awaits_feed = true;
    watch_->NotifyOfMore(kSignOfLifePeriod, [bell = bell_] {
      bell->awaits_feed = false;
      bell->Ring();
    });
  }

  void Flush() {
    const Micros now = SteadyMicros();
    std::erase_if(streams_, [&](const std::shared_ptr<WorkerStream>& stream) {
      stream->End(failure_);
      return !stream->Flush(now, board_);
    });
  }

  // Deals the free tasks to the workers in turn. Gives whether there were any to deal.
  bool HandOut() {
    if (SteadyMicros() < paused_until_) return false;
    std::vector<TaskBoard::Key> keys;
    std::vector<const WorkerStream*> takers;
    for (size_t passed = 0; passed < streams_.size() && keys.size() < kMaxBatchCommands; ++turn_) {
      const WorkerStream& stream = *streams_[turn_ % streams_.size()];
      passed = stream.has_room() ? 0 : passed + 1;
      if (passed > 0) continue;
      std::optional<TaskBoard::Key> key = board_.Reserve(stream.worker());
      if (!key.has_value()) break;
      keys.push_back(*std::move(key));
      takers.push_back(&stream);
    }
    if (keys.empty()) return false;
    claims_.commands.clear();
    for (size_t at = 0; at < keys.size(); ++at)
      claims_.commands.push_back(takers[at]->ClaimOf(keys[at]));
    hive_->Apply(claims_);
    NoteRefusals(keys);
    return true;
  }

  // The claims that succeeded reach their workers through the watch.
  void NoteRefusals(const std::vector<TaskBoard::Key>& keys) {
    size_t lost = 0;
    size_t refused = 0;
    for (size_t at = 0; at < keys.size(); ++at) {
      const absl::Status status = claims_.results[at].status();
      if (status.ok()) continue;
      const bool is_lost = absl::IsAlreadyExists(status) || absl::IsNotFound(status);
      ++(is_lost ? lost : refused);
      board_.Unreserve(keys[at], /*try_again=*/!is_lost);
    }
    // Another broker is working through the same queue, so go on at an arbitrary place in it.
    if (lost > 0) board_.Skip(SteadyMicros() % (8 * lost));
    if (refused == keys.size()) paused_until_ = SteadyMicros() + kPauseAfterRefusals;
  }

  TaskBrokers& owner_;
  const Key key_;
  const std::shared_ptr<Hive> hive_;
  const Caller& caller_;
  const Filter filter_;
  const std::shared_ptr<Bell> bell_ = std::make_shared<Bell>();
  std::vector<std::shared_ptr<WorkerStream>> arrivals_;
  bool is_listed_ = true;
  TaskBoard board_;
  std::unique_ptr<Watch> watch_;
  absl::Status failure_;
  std::vector<std::shared_ptr<WorkerStream>> streams_;
  size_t turn_ = 0;
  Submission claims_;
  Micros paused_until_ = 0;
};

void TaskBrokers::Serve(const Call& call, const v1::StreamTasksRequest& request,
                        std::shared_ptr<Stream> stream, StreamThreads& threads) {
  if (const absl::Status checked = CheckTaskRequest(request); !checked.ok())
    return stream->Finish(checked);
  const Key key(call.hive.get(), call.caller, request.task(), request.definition(),
                request.id_prefix());
  std::unique_lock lock(mutex_);
  if (!brokers_.contains(key)) {
    if (brokers_.size() >= kMaxBrokers) {
      lock.unlock();
      return stream->Finish(absl::ResourceExhaustedError(absl::StrCat(
          "workers ask for more different sets of tasks than the limit of ", kMaxBrokers)));
    }
    auto broker = std::make_unique<Broker>(*this, key, call,
                                           Filter{.definition = request.definition(),
                                                  .id_prefix = request.id_prefix(),
                                                  .task = request.task(),
                                                  .scope = call.caller->scope()});
    brokers_[key] = broker.get();
    threads.slow.Post([broker = std::move(broker)] { broker->Run(); });
  }
  brokers_[key]->Add(
      std::make_shared<WorkerStream>(request, *ToMicros(request.lease()), std::move(stream)));
}

}  // namespace statehive
