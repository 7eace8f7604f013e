#include "bench/fleet.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <iostream>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/synchronization/notification.h"
#include "os/files.h"
#include "server/store/memory_store.h"

namespace statehive::bench {
namespace {

constexpr size_t kBatchSize = 1000;
constexpr size_t kBatchesUnderWay = 32;

void RequireApplied(const Submission& batch) {
  for (size_t index = 0; index < batch.commands.size(); ++index) {
    const Result& result = batch.results[index];
    if (result.outcome != Outcome::kApplied) Require(absl::InternalError(result.details->message));
  }
}

}  // namespace

void Require(const absl::Status& status) {
  if (status.ok()) return;
  std::cerr << status << '\n';
  std::_Exit(EXIT_FAILURE);
}

Fleet::Fleet(HiveOptions options) {
  // Keep little history: its size is set by the retention, not by the number of instances.
  options.retention.bytes = 8 << 20;
  auto supervisor = Supervisor::Open(std::make_unique<MemoryStore>(), std::move(options));
  Require(supervisor.status());
  supervisor_ = *std::move(supervisor);
  hive_ = supervisor_->hive();
}

std::string Fleet::Put(const std::string& path) {
  const absl::StatusOr<std::string> bytes = ReadFile(path);
  Require(bytes.status());
  const auto put = hive_->definitions().Put("", {{{path, *bytes}}}, /*validate_only=*/false);
  Require(put.status());
  return put->definition->name;
}

void Fleet::Create(const std::string& definition, absl::string_view prefix, int first, int count) {
  for (const int end = first + count; first < end;) {
    std::vector<std::string> ids(std::min<size_t>(kBatchSize, end - first));
    Submission batch;
    for (std::string& id : ids) {
      id = absl::StrCat(prefix, "-", first++);
      batch.commands.push_back({.kind = Command::Kind::kCreate, .id = id, .name = definition});
    }
    hive_->Apply(batch);
    RequireApplied(batch);
  }
}

void Fleet::Send(const std::vector<std::string>& ids, const Command& command, int rounds) {
  struct Flight {
    void Land() {
      if (done == nullptr) return;
      done->WaitForNotification();
      RequireApplied(batch);
    }
    Submission batch;
    std::unique_ptr<absl::Notification> done;
  };
  std::array<Flight, kBatchesUnderWay> flights;
  size_t sent = 0;
  for (int round = 0; round < rounds; ++round) {
    for (size_t first = 0; first < ids.size(); first += kBatchSize) {
      Flight& flight = flights[sent++ % flights.size()];
      flight.Land();
      flight.batch.commands.resize(std::min(kBatchSize, ids.size() - first), command);
      size_t next = first;
      for (Command& addressed : flight.batch.commands) addressed.id = ids[next++];
      flight.done = std::make_unique<absl::Notification>();
      flight.batch.done = [&done = *flight.done] { done.Notify(); };
      hive_->Submit(flight.batch);
    }
  }
  for (Flight& flight : flights) flight.Land();
}

void Fleet::Advance(Micros duration) {
  Require(hive_->AdvanceClock(duration, [] { return false; }).status());
}

InstanceCount Fleet::Count(const Filter& filter) {
  absl::StatusOr<InstanceCount> count = CountInstances(*hive_, filter);
  Require(count.status());
  return *std::move(count);
}

}  // namespace statehive::bench
