// StreamCommands. Batches are submitted as they are read, and answered in order. With a window of
// batches under way the stream stops reading, and gRPC's flow control then holds the client back.
//
// In a cluster, a batch may find that a shard has moved. The stream then stops reading, lets all
// its batches come back, and resumes them one at a time, so that none overtakes another.

#include <algorithm>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "engine/world/scan.h"
#include "proto/mapping/commands.h"
#include "proto/mapping/responses.h"
#include "server/rpc/handlers/errands.h"
#include "server/rpc/handlers/stream.h"

namespace statehive {
namespace {

constexpr size_t kWindowBatches = 128;
// The window widens while answers come sooner than this, and narrows when they do not. So streams
// keep the server's queue short, and other calls are not refused for overload.
constexpr Micros kPromptAnswer = 250 * kMillisecond;
constexpr size_t kWindowBytes = 16 << 20;  // As parsed.
// Up to this size, a request is parsed by the thread that read it, and the same goes for answers.
constexpr size_t kLargestSmallMessage = 64 << 10;
constexpr size_t kLargestQuickRequest = 256 << 10;
constexpr size_t kLargestKeptFlight = 512 << 10;

// One request, from its arrival to its answer. Reused, to save allocations.
struct Flight {
  RequestBytes request;
  Submission batch;
  Micros started = 0;
  size_t window_bytes = 0;
  bool done = false;
  bool resumed = false;
  bool has_small_answer = false;
};

bool HasSmallAnswer(const Submission& batch) {
  constexpr size_t kBytesOfAResult = 16;
  size_t bytes = batch.results.size() * kBytesOfAResult;
  if (!batch.return_instances && !batch.return_changes) return bytes <= kLargestSmallMessage;
  for (size_t at = 0; at < batch.results.size() && bytes <= kLargestSmallMessage; ++at) {
    const Result::Details* details = batch.results[at].details.get();
    if (details == nullptr) continue;
    bytes += details->records.size();
    if (details->instance.has_value()) bytes += EstimateBytes(details->instance->view());
  }
  return bytes <= kLargestSmallMessage;
}

class CommandStream : public std::enable_shared_from_this<CommandStream> {
 public:
  CommandStream(Call call, std::shared_ptr<Stream> stream, StreamThreads& threads)
      : call_(std::move(call)), stream_(std::move(stream)), threads_(threads) {}

  void Start() { Proceed(std::unique_lock(mutex_)); }

 private:
  // Starts whatever the state now allows. With `may_answer`, this thread writes a small answer by
  // itself, which spares waking another.
  void Proceed(std::unique_lock<std::mutex> lock, bool may_answer = false) {
    Flight* to_answer = nullptr;
    if (!answering_ && !under_way_.empty() && under_way_.front()->done &&
        (!interrupted_ || running_ == 0)) {
      to_answer = under_way_.front().get();
      answering_ = true;
      may_answer = may_answer && to_answer->has_small_answer;
    }
    if (interrupted_ && under_way_.empty()) interrupted_ = false;
    // A request that was read during an interruption has waited for its end.
    const bool submits = !interrupted_ && std::exchange(has_unsubmitted_, false);
    const bool reads = !ending_.has_value() && !interrupted_ && !receiving_ &&
                       under_way_.size() < window_ && bytes_under_way_ < kWindowBytes;
    if (reads) {
      receiving_ = true;
      reading_ = TakeSpareFlight();
    }
    const bool finishes =
        ending_.has_value() && under_way_.empty() && !std::exchange(finished_, true);
    lock.unlock();

    if (to_answer != nullptr && !may_answer)
      threads_.commands.Post([self = shared_from_this(), to_answer] { self->Answer(*to_answer); });
    if (submits) threads_.commands.Post([self = shared_from_this()] { self->Submit(); });
    if (reads)
      stream_->Read(reading_->request.bytes,
                    [self = shared_from_this()](bool ok) { self->OnRead(ok); });
    if (finishes) stream_->Finish(*ending_);
    if (to_answer != nullptr && may_answer) Answer(*to_answer);
  }

  std::unique_ptr<Flight> TakeSpareFlight() {
    if (spare_.empty()) return std::make_unique<Flight>();
    std::unique_ptr<Flight> flight = std::move(spare_.back());
    spare_.pop_back();
    return flight;
  }

  // The stream ends with `status`, once the batches under way have been answered.
  void End(absl::Status status) {
    std::unique_lock lock(mutex_);
    ending_ = std::move(status);
    Proceed(std::move(lock));
  }

  void OnRead(bool ok) {
    if (!ok) return End(absl::OkStatus());
    if (reading_->request.bytes.size() <= kLargestSmallMessage) return Parse();
    TaskPool& pool =
        reading_->request.bytes.size() > kLargestQuickRequest ? threads_.slow : threads_.commands;
    pool.Post([self = shared_from_this()] { self->Parse(); });
  }

  void Parse() {
    Flight& flight = *reading_;
    flight.started = SteadyMicros();
    flight.done = flight.resumed = false;
    Submission& batch = flight.batch;
    absl::Status status = ReadCommands(flight.request, batch);
    status.Update(batch.Check());
    status.Update(call_.caller->Continue());
    if (!status.ok()) return End(status);
    batch.queue_even_if_full = true;
    batch.trace = call_.trace;
    call_.caller->Sign(batch);
    flight.window_bytes =
        flight.request.bytes.size() + batch.commands.size() * (sizeof(Command) + sizeof(Result));
    for (const Command& command : batch.commands) {
      if (command.data.on_heap()) flight.window_bytes += command.data.byte_size();
    }
    if (call_.caller->TryTurn(batch.commands.size())) return Submit();
    // The stream reads no more meanwhile, which holds the client to its token's rate.
    threads_.slow.Post([self = shared_from_this(), commands = batch.commands.size()] {
      const absl::Status turn = self->call_.AwaitTurn(commands);
      turn.ok() ? self->Submit() : self->End(turn);
    });
  }

  void Submit() {
    // A stream keeps to one hive, so that no batch overtakes one that a failed store lost.
    absl::Status status = call_.hive->status();
    std::unique_lock lock(mutex_);
    status.Update(unsettled_);
    if (!status.ok() || interrupted_) {
      if (!status.ok()) ending_ = status;
      has_unsubmitted_ = status.ok();
      return Proceed(std::move(lock));
    }
    // Likewise it keeps to its routes, until all the batches that took them are done.
    if (under_way_.empty()) routes_ = call_.hive->routes().Get();
    Flight& flight = *under_way_.emplace_back(std::move(reading_));

    flight.batch.routes = routes_;
    bytes_under_way_ += flight.window_bytes;
    BeginRun(flight);
    lock.unlock();
    Errands::Submit(call_.hive, flight.batch);
    lock.lock();
    receiving_ = false;
    Proceed(std::move(lock));
  }

  // Needs the lock.
  void BeginRun(Flight& flight) {
    ++running_;
    flight.done = false;
    flight.batch.done = [self = shared_from_this(), &flight]() mutable {
      self->NoteDone(flight);
      // Move `self` into the task: the journal's thread must not drop the last reference to a hive.
      TaskPool& pool = self->threads_.commands;
      Errands::Post(
          [self = std::move(self)] {
            self->Proceed(std::unique_lock(self->mutex_), /*may_answer=*/true);
          },
          pool);
    };
  }

  void NoteDone(Flight& flight) {
    const bool is_settled = flight.batch.results.Unsettled().ok();
    flight.has_small_answer = is_settled && HasSmallAnswer(flight.batch);
    const std::lock_guard lock(mutex_);
    --running_;
    flight.done = true;
    if (!is_settled) interrupted_ = true;
  }

  // Even when the client is gone every batch is waited for, since worker threads are using it.
  void Answer(Flight& flight) {
    const absl::Status unsettled =
        flight.has_small_answer ? absl::OkStatus() : flight.batch.results.Unsettled();
    std::unique_lock lock(mutex_);
    if (!unsettled.ok() && unsettled_.ok() && !std::exchange(flight.resumed, true)) {
      answering_ = false;
      BeginRun(flight);
      lock.unlock();
      return call_.hive->Resume(flight.batch);
    }
    const bool more_follows = !call_.hive->in_cluster() && under_way_.size() > 1 &&
                              under_way_[1]->done && under_way_[1]->has_small_answer;
    lock.unlock();
    response_.Clear();
    WireWriter out(response_);
    const absl::Status status = WriteEachResult(flight.batch.results, call_.hive->clock(),
                                                call_.hive->NewDefinitionCache(), out);
    call_.stats.Count("StreamCommands", status.code(), flight.started);
    const bool was_prompt = SteadyMicros() - flight.started < kPromptAnswer;
    stream_->Write(
        response_.view(),
        [self = shared_from_this(), unsettled, was_prompt](bool ok) {
          // A client that is gone may be sending its batches anew, so resume no more of them.
          self->OnAnswered(ok ? unsettled : absl::CancelledError(), was_prompt);
        },
        more_follows);
  }

  void OnAnswered(const absl::Status& unsettled, bool was_prompt) {
    std::unique_lock lock(mutex_);
    unsettled_.Update(unsettled);
    window_ = was_prompt ? std::min(window_ + 1, kWindowBatches) : (window_ + 1) / 2;
    std::unique_ptr<Flight> flight = std::move(under_way_.front());
    under_way_.pop_front();
    bytes_under_way_ -= flight->window_bytes;
    if (flight->window_bytes <= kLargestKeptFlight) spare_.push_back(std::move(flight));
    answering_ = false;
    Proceed(std::move(lock), /*may_answer=*/true);
  }

  const Call call_;
  const std::shared_ptr<Stream> stream_;
  StreamThreads& threads_;
  ByteWriter response_;  // Only for the batch that is being answered.

  std::mutex mutex_;        // Guards the rest.
  bool receiving_ = false;  // From the start of a read until that request has been submitted.
  std::unique_ptr<Flight> reading_;
  std::deque<std::unique_ptr<Flight>> under_way_;
  std::vector<std::unique_ptr<Flight>> spare_;
  size_t window_ = 2;  // In batches.
  size_t bytes_under_way_ = 0;
  int running_ = 0;  // The batches that the hive has not finished.
  std::shared_ptr<const Routes> routes_;
  bool answering_ = false;
  bool interrupted_ = false;  // A batch under way is unsettled.
  bool has_unsubmitted_ = false;
  absl::Status unsettled_;  // Of the first command that the client must send again.
  std::optional<absl::Status> ending_;
  bool finished_ = false;
};

}  // namespace

void ServeCommandStream(Call call, std::shared_ptr<Stream> stream, StreamThreads& threads) {
  std::make_shared<CommandStream>(std::move(call), std::move(stream), threads)->Start();
}

}  // namespace statehive
