// StreamCommands. The call's thread reads and submits; a second waits for the batches in order
// and answers them. With a window of batches under way the reader stops, and gRPC's flow control
// then holds the client back.

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "proto/mapping/commands.h"
#include "proto/mapping/responses.h"
#include "server/rpc/handlers.h"

namespace statehive {
namespace {

constexpr size_t kWindowBatches = 128;
// The window widens while answers come sooner than this, and narrows when they do not. So streams
// keep the queue short, and leave room for the calls that would be refused in a long one.
constexpr Micros kPromptAnswer = 250 * kMillisecond;
constexpr size_t kWindowBytes = 16 << 20;  // As parsed.
constexpr size_t kLargestKeptFlight = 512 << 10;

// One request, from its arrival to its answer. It is used again, with its memory.
struct Flight {
  RequestBytes request;
  Submission batch;
  Micros started = 0;
  size_t window_bytes = 0;
  bool done = false;
};

class CommandStream {
 public:
  explicit CommandStream(const Call& call) : call_(call) {}

  // Gives the error that ends the stream, once the batches before it have been answered.
  absl::Status ReadAll(ReceiveBytes receive) {
    for (;;) {
      std::unique_ptr<Flight> flight = WaitForRoom();
      if (!receive(flight->request.bytes)) return absl::OkStatus();
      flight->started = SteadyMicros();
      flight->done = false;
      Submission& batch = flight->batch;
      absl::Status status = ReadCommands(flight->request, batch);
      flight->window_bytes =
          flight->request.bytes.size() + batch.commands.size() * (sizeof(Command) + sizeof(Result));
      for (const Command& command : batch.commands) {
        if (command.data.on_heap()) flight->window_bytes += command.data.byte_size();
      }
      // A stream keeps to one hive, so that no batch overtakes one that a failed store lost.
      status.Update(call_.hive->journal().status());
      status.Update(batch.Check());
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
        if (under_way_.empty()) routes_ = call_.hive->routes().Get();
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
  void WriteAll(SendBytes send) {
    ByteWriter response;
    WireWriter out(response);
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
      const absl::Status status = WriteEachResult(flight.batch.results, call_.hive->clock(), out);
      send(response.view());
      call_.stats.Count("StreamCommands", status.code(), flight.started);
      const absl::Status unsettled = flight.batch.results.Unsettled();
      lock.lock();
      unsettled_.Update(unsettled);
      bytes_under_way_ -= flight.window_bytes;
      if (flight.window_bytes <= kLargestKeptFlight)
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

absl::Status HandleCommandStream(const Call& call, ReceiveBytes receive, SendBytes send) {
  CommandStream stream(call);
  std::thread writer([&] { stream.WriteAll(send); });
  absl::Status status = stream.ReadAll(receive);
  stream.EndReading();
  writer.join();
  return status;
}

}  // namespace statehive
