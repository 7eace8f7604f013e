// Keeps calls, a stream of commands and a watch going through the C++ client, on the counters c-1
// to c-100. Ten times a second it prints how each has fared, as JSON. It exits at the first error.
//
//   steady-client TARGET

#include <algorithm>
#include <array>
#include <cstdlib>
#include <iostream>
#include <mutex>
#include <string>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "client/lib/bulk_writer.h"
#include "client/lib/client.h"
#include "client/lib/messages.h"

namespace statehive::client {
namespace {

constexpr int kCounters = 100;

class Progress {
 public:
  void Note() {
    const std::lock_guard lock(mutex_);
    const absl::Time now = absl::Now();
    longest_pause_ = std::max(longest_pause_, now - last_);
    last_ = now;
    ++count_;
  }
  std::string ToJson() {
    const std::lock_guard lock(mutex_);
    return absl::StrCat(R"({"count": )", count_, R"(, "pause": )",
                        absl::ToDoubleSeconds(longest_pause_), "}");
  }

 private:
  std::mutex mutex_;
  absl::Time last_ = absl::Now();
  absl::Duration longest_pause_;
  int64_t count_ = 0;
};

void ExitUnlessOk(const absl::Status& status) {
  if (status.ok()) return;
  std::cerr << status << "\n";
  std::_Exit(EXIT_FAILURE);
}

v1::Command AddTo(int counter) {
  v1::Command command;
  command.set_instance_id(absl::StrCat("c-", counter % kCounters + 1));
  command.mutable_event()->set_name("add");
  return command;
}

void KeepCalling(const Client& client, Progress& progress) {
  for (int turn = 0;; turn = (turn + 1) % kCounters) {
    ExitUnlessOk(client.Apply(AddTo(turn)).status());
    ExitUnlessOk(client.GetInstance(AddTo(turn + 1).instance_id()).status());
    if (turn % 10 == 0) ExitUnlessOk(client.CountInstances({}).status());
    progress.Note();
    absl::SleepFor(absl::Milliseconds(5));
  }
}

void KeepStreaming(const Client& client, Progress& progress) {
  BulkWriter writer(client, [&](const v1::StreamCommandsResponse& response) {
    for (const v1::Result& result : response.results()) ExitUnlessOk(ToStatus(result));
    progress.Note();
  });
  v1::StreamCommandsRequest batch;
  for (int counter = 0; counter < kCounters; ++counter) *batch.add_commands() = AddTo(counter);
  for (;; absl::SleepFor(absl::Milliseconds(20))) ExitUnlessOk(writer.Write(batch));
}

void KeepWatching(const Client& client, Progress& progress) {
  ExitUnlessOk(client.Watch({}, [&](const v1::WatchInstancesResponse& response) {
    if (!response.changes().empty()) progress.Note();
    return absl::OkStatus();
  }));
}

}  // namespace
}  // namespace statehive::client

int main(int argc, char** argv) {
  namespace client = statehive::client;
  if (argc != 2) return EXIT_FAILURE;
  const client::Client hive({.address = argv[1]});
  std::array<client::Progress, 3> progress;
  const std::jthread calls([&] { KeepCalling(hive, progress[0]); });
  const std::jthread stream([&] { KeepStreaming(hive, progress[1]); });
  const std::jthread watch([&] { KeepWatching(hive, progress[2]); });
  for (;; absl::SleepFor(absl::Milliseconds(100))) {
    std::cout << R"({"calls": )" << progress[0].ToJson() << R"(, "stream": )"
              << progress[1].ToJson() << R"(, "watch": )" << progress[2].ToJson() << "}\n"
              << std::flush;
  }
}
