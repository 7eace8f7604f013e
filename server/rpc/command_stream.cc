// StreamCommands. The call's thread reads and submits; a second waits for the batches in order
// and answers them. With a window of batches under way the reader stops, and gRPC's flow control
// then holds the client back.

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "server/convert/requests.h"
#include "server/convert/responses.h"
#include "server/rpc/handlers.h"

namespace statehive {
namespace {

constexpr size_t kWindowBatches = 128;
// The window widens while answers come sooner than this, and narrows when they do not. So streams
// keep the queue short, and leave room for the calls that would be refused in a long one.
constexpr Micros kPromptAnswer = 250 * kMillisecond;
constexpr size_t kWindowBytes = 16 << 20;  // As parsed.
constexpr size_t kLargestKeptBlock = 1 << 20;

// One request, from its arrival to its answer. It is used again, with its memory.
class Flight {
 public:
  v1::StreamCommandsRequest& NewRequest() {
    // The last request tells how large a block this one is likely to need.
    const size_t used = std::min(bytes(), kLargestKeptBlock);
    batch.commands.clear();
    arena_.reset();
    if (used > block_.size()) block_.resize(used + used / 4);
    arena_.emplace(block_.data(), block_.size());
    return *google::protobuf::Arena::CreateMessage<v1::StreamCommandsRequest>(&*arena_);
  }
  size_t bytes() const { return arena_.has_value() ? arena_->SpaceUsed() : 0; }

  Batch batch;
  Micros started = 0;
  size_t window_bytes = 0;
  bool done = false;

 private:
  std::vector<char> block_ = std::vector<char>(1024);
  std::optional<google::protobuf::Arena> arena_;
};

class CommandStream {
 public:
  explicit CommandStream(const Call& call) : call_(call) {}

  // Gives the error that ends the stream, once the batches before it have been answered.
  absl::Status ReadAll(Receive<v1::StreamCommandsRequest> receive) {
    for (;;) {
      std::unique_ptr<Flight> flight = WaitForRoom();
      v1::StreamCommandsRequest& request = flight->NewRequest();
      if (!receive(request)) return absl::OkStatus();
      flight->started = SteadyMicros();
      flight->done = false;
      Batch& batch = flight->batch;
      FillBatch(request, batch);
      flight->window_bytes = flight->bytes();
      // Long strings are not in the arena, and are there twice: as parsed, and as values.
      for (const Command& command : batch.commands) {
        flight->window_bytes += command.id.size() + command.name.size();
        if (command.data.on_heap()) flight->window_bytes += 2 * command.data.byte_size();
      }
      // A stream keeps to one hive, so that no batch overtakes one that a failed store lost.
      absl::Status status = call_.hive->journal().status();
      status.Update(Dispatcher::Check(batch));
      if (!status.ok()) return status;
      batch.queue_even_if_full = true;
      batch.done = [this, &done = flight->done] {
        const std::lock_guard lock(mutex_);
        done = true;
        can_write_.notify_one();
      };
      {
        const std::lock_guard lock(mutex_);
        // Likewise it keeps to its routes, until all that took them has been applied.
        if (!unsettled_.ok()) return unsettled_;
        if (under_way_.empty()) routes_ = call_.hive->dispatcher().routes();
        batch.routes = routes_;
        bytes_under_way_ += flight->window_bytes;
        under_way_.push_back(std::move(flight));
      }
      call_.hive->Submit(batch);
    }
  }

  void EndReading() {
    const std::lock_guard lock(mutex_);
    reading_ = false;
    can_write_.notify_one();
  }

  // Even when the client is gone it waits for every batch, since workers are using them.
  void WriteAll(Send<v1::StreamCommandsResponse> send) {
    v1::StreamCommandsResponse response;
    std::unique_lock lock(mutex_);
    for (;;) {
      can_write_.wait(lock,
                      [&] { return under_way_.empty() ? !reading_ : under_way_.front()->done; });
      if (under_way_.empty()) return;
      const Flight& flight = *under_way_.front();
      window_ = SteadyMicros() - flight.started < kPromptAnswer
                    ? std::min(window_ + 1, kWindowBatches)
                    : (window_ + 1) / 2;
      lock.unlock();
      response.Clear();
      const absl::Status status = FillResponse(flight.batch, call_.hive->catalog(), response);
      for (size_t index = 0; !status.ok() && index < flight.batch.commands.size(); ++index) {
        FillResult(flight.batch.result(index), *response.add_results());
      }
      send(response);
      call_.stats.Count("StreamCommands", status.code(), flight.started);
      const absl::Status unsettled = flight.batch.Unsettled();
      lock.lock();
      unsettled_.Update(unsettled);
      bytes_under_way_ -= flight.window_bytes;
      if (flight.window_bytes <= kLargestKeptBlock / 2)
        spare_.push_back(std::move(under_way_.front()));
      under_way_.pop_front();
      can_read_.notify_one();
    }
  }

 private:
  std::unique_ptr<Flight> WaitForRoom() {
    std::unique_lock lock(mutex_);
    can_read_.wait(lock,
                   [&] { return under_way_.size() < window_ && bytes_under_way_ < kWindowBytes; });
    if (spare_.empty()) return std::make_unique<Flight>();
    std::unique_ptr<Flight> flight = std::move(spare_.back());
    spare_.pop_back();
    return flight;
  }

  const Call& call_;
  std::mutex mutex_;
  std::condition_variable can_read_;
  std::condition_variable can_write_;
  std::deque<std::unique_ptr<Flight>> under_way_;
  std::vector<std::unique_ptr<Flight>> spare_;
  size_t window_ = 2;  // In batches.
  std::shared_ptr<const Routes> routes_;
  absl::Status unsettled_;  // Of the first command that the client must send again.
  size_t bytes_under_way_ = 0;
  bool reading_ = true;
};

}  // namespace

absl::Status Handle(const Call& call, Receive<v1::StreamCommandsRequest> receive,
                    Send<v1::StreamCommandsResponse> send) {
  CommandStream stream(call);
  std::thread writer([&] { stream.WriteAll(send); });
  absl::Status status = stream.ReadAll(receive);
  stream.EndReading();
  writer.join();
  return status;
}

}  // namespace statehive
