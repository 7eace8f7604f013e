// `many-watchers ADDRESS COUNT SECONDS` opens that many watches and waits, and sends events to what
// they follow: lamp-1 to lamp-COUNT, and siren-1. After SECONDS it prints how soon they heard, and
// goes on until it is killed.

#include <grpcpp/create_channel.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <deque>
#include <iostream>
#include <memory>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "client/lib/client.h"
#include "statehive/v1/statehive.grpc.pb.h"

namespace statehive::bench {
namespace {

constexpr int kWatchersOfAConnection = 1000;
constexpr int kOpenedAtOnce = 200;
constexpr int kLampsInABatch = 10;
constexpr int kBatchesASecond = 100;
constexpr int kSiren = 0;  // In place of a lamp's number.

void ExitUnless(bool is_well, absl::string_view why) {
  if (is_well) return;
  std::cerr << why << '\n';
  std::_Exit(EXIT_FAILURE);
}

struct Hearing {
  explicit Hearing(int count) : sent_at(count + 1) {}
  void Note(int lamp) {
    delays_ms.push_back(static_cast<double>(absl::GetCurrentTimeNanos() - sent_at[lamp]) / 1e6);
  }

  std::vector<std::atomic<int64_t>> sent_at;  // Of each lamp's latest event.
  std::vector<double> delays_ms;
  int open = 0;
  grpc::CompletionQueue queue;
};

class Listener {
 public:
  virtual ~Listener() = default;
  virtual void Proceed(bool ok) = 0;
};

class Watching final : public Listener {
 public:
  Watching(v1::StateHiveService::Stub& stub, const v1::Filter& filter, Hearing& hearing)
      : hearing_(hearing) {
    v1::WatchInstancesRequest request;
    *request.mutable_filter() = filter;
    reader_ = stub.AsyncWatchInstances(&context_, request, &hearing.queue, this);
  }

  void Proceed(bool ok) override {
    ExitUnless(ok, "a watch ended");
    if (++operations_ == 2) ++hearing_.open;
    for (const v1::Change& change : response_.changes()) {
      int lamp = 0;
      const bool is_lamp =
          absl::SimpleAtoi(absl::StripPrefix(change.instance_id(), "lamp-"), &lamp);
      hearing_.Note(is_lamp ? lamp : kSiren);
    }
    reader_->Read(&response_, this);
  }

 private:
  Hearing& hearing_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientAsyncReader<v1::WatchInstancesResponse>> reader_;
  v1::WatchInstancesResponse response_;
  int operations_ = 0;
};

// Waits for each of a lamp's events in turn.
class Waiting final : public Listener {
 public:
  Waiting(v1::StateHiveService::Stub& stub, int lamp, Hearing& hearing)
      : stub_(stub), lamp_(lamp), hearing_(hearing) {
    ++hearing.open;
    Wait();
  }

  void Proceed(bool) override {
    ExitUnless(status_.ok(), status_.error_message());
    hearing_.Note(lamp_);
    Wait();
  }

 private:
  void Wait() {
    v1::WaitInstanceRequest request;
    request.set_instance_id(absl::StrCat("lamp-", lamp_));
    request.mutable_until()->set_where(absl::StrCat("n > ", heard_++));
    reader_.reset();
    context_ = std::make_unique<grpc::ClientContext>();
    reader_ = stub_.AsyncWaitInstance(context_.get(), request, &hearing_.queue);
    reader_->Finish(&response_, &status_, this);
  }

  v1::StateHiveService::Stub& stub_;
  const int lamp_;
  Hearing& hearing_;
  int heard_ = 0;
  std::unique_ptr<grpc::ClientContext> context_;
  std::unique_ptr<grpc::ClientAsyncResponseReader<v1::WaitInstanceResponse>> reader_;
  v1::WaitInstanceResponse response_;
  grpc::Status status_;
};

// A tenth wait, and a tenth watch by prefix. One in a hundred follows the siren.
std::unique_ptr<Listener> Listen(v1::StateHiveService::Stub& stub, int lamp, Hearing& hearing) {
  if (lamp % 10 == 1) return std::make_unique<Waiting>(stub, lamp, hearing);
  v1::Filter filter;
  if (lamp % 200 == 0) {
    filter.set_definition("siren");
  } else if (lamp % 100 == 0) {
    filter.set_task("Sound");
  } else if (lamp % 10 == 2) {
    filter.set_id_prefix(absl::StrCat("lamp-", lamp));
  } else {
    filter.add_ids(absl::StrCat("lamp-", lamp));
  }
  return std::make_unique<Watching>(stub, filter, hearing);
}

[[noreturn]] void SendForEver(const std::string& address, int count, Hearing& hearing) {
  const client::Client client({.address = address});
  std::vector<int> lamps(count);
  for (int at = 0; at < count; ++at) lamps[at] = at + 1;
  std::ranges::shuffle(lamps, std::mt19937(1));
  const absl::Time start = absl::Now();
  for (int64_t number = 0;; ++number) {
    absl::SleepFor(start + absl::Seconds(number) / kBatchesASecond - absl::Now());
    v1::ApplyCommandsRequest batch;
    const auto add = [&](int lamp) {
      v1::Command& command = *batch.add_commands();
      command.set_instance_id(lamp == kSiren ? "siren-1" : absl::StrCat("lamp-", lamp));
      command.mutable_event()->set_name("next");
      hearing.sent_at[lamp] = absl::GetCurrentTimeNanos();
    };
    for (int at = 0; at < kLampsInABatch; ++at) add(lamps[(number * kLampsInABatch + at) % count]);
    if (number % kBatchesASecond == 0) add(kSiren);
    const absl::Status status = client.ApplyCommands(std::move(batch)).status();
    ExitUnless(status.ok(), status.message());
  }
}

[[noreturn]] void ListenForEver(const std::string& address, int count, int seconds) {
  Hearing hearing(count);
  const auto proceed = [&] {
    void* tag = nullptr;
    bool ok = false;
    hearing.queue.Next(&tag, &ok);
    static_cast<Listener*>(tag)->Proceed(ok);
  };
  grpc::ChannelArguments own_connection;
  own_connection.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  std::vector<std::unique_ptr<v1::StateHiveService::Stub>> stubs;
  std::deque<std::unique_ptr<Listener>> listeners;
  while (hearing.open < count) {
    while (std::ssize(listeners) < std::min(count, hearing.open + kOpenedAtOnce)) {
      if (listeners.size() % kWatchersOfAConnection == 0) {
        stubs.push_back(v1::StateHiveService::NewStub(grpc::CreateCustomChannel(
            address, grpc::InsecureChannelCredentials(), own_connection)));
      }
      listeners.push_back(Listen(*stubs.back(), static_cast<int>(listeners.size()) + 1, hearing));
    }
    if (hearing.open < count) proceed();
  }
  const std::jthread sender([&] { SendForEver(address, count, hearing); });
  for (const absl::Time end = absl::Now() + absl::Seconds(seconds); absl::Now() < end;) proceed();
  std::vector<double>& delays = hearing.delays_ms;
  ExitUnless(!delays.empty(), "nobody heard anything");
  std::ranges::sort(delays);
  std::cout << R"({"heard": )" << delays.size() << R"(, "medianMs": )" << delays[delays.size() / 2]
            << R"(, "p99Ms": )" << delays[delays.size() * 99 / 100] << "}\n"
            << std::flush;
  for (;; delays.clear()) proceed();
}

}  // namespace
}  // namespace statehive::bench

int main(int argc, char** argv) {
  // Some builds of Abseil look for deadlocks at each of gRPC's locks, which slows every call.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  std::vector<std::string> words(argv + 1, argv + argc);
  words.resize(3, "1");
  statehive::bench::ListenForEver(words[0], std::stoi(words[1]), std::stoi(words[2]));
}
