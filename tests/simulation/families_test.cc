// Children, retries and task streams, on the real clock and a disk that keeps failing. There must
// be no orphan and no double child, and each task must be completed once.
#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <chrono>
#include <map>
#include <mutex>
#include <thread>

#include "server/query/queries.h"
#include "server/rpc/handlers/task_stream.h"
#include "tests/simulation/faulty_rig.h"

namespace statehive {
namespace {

constexpr int kHands = 3;
constexpr absl::string_view kCrew = R"yaml(
id: crew
context: {done: [], refused: 0}
entry: {do: "for (let n = 0; n < 3; n++) spawn('hand', self + '/' + n)"}
on:
  statehive.child.done: {do: "done.push(event.data.id + ' ' + event.data.output.attempt)"}
  statehive.spawn.failed: {do: refused += 1}
)yaml";
constexpr absl::string_view kHand = R"yaml(
id: hand
context: {attempt: 0}
initial: working
entry: {do: "spawn('tool', self + '/tool')"}
states:
  working:
    invoke: {src: Work, retry: {attempts: 2, delay: 20ms}, onDone: {target: done, do: attempt += event.data.attempt}}
  done: {type: final}
)yaml";

// Takes each response at once, as a quick worker does.
class WorkerEnd final : public Stream {
 public:
  void Read(std::string&, Done) override { ADD_FAILURE() << "a stream of tasks reads nothing"; }
  void Write(absl::string_view bytes, Done done, bool /*more_follows*/) override {
    v1::StreamTasksResponse response;
    EXPECT_TRUE(response.ParseFromString(std::string(bytes)));
    std::unique_lock lock(mutex_);
    tasks_.insert(tasks_.end(), response.tasks().begin(), response.tasks().end());
    lock.unlock();
    done(true);
  }
  void Finish(const absl::Status&) override { is_finished = true; }
  void OnEnd(absl::AnyInvocable<void()> callback) override {
    const std::lock_guard lock(mutex_);
    on_end_ = std::move(callback);
  }

  std::vector<v1::HeldTask> Take() {
    const std::lock_guard lock(mutex_);
    return std::exchange(tasks_, {});
  }
  void HangUp() {
    WaitUntil([&] {
      const std::lock_guard lock(mutex_);
      if (on_end_ != nullptr) std::exchange(on_end_, nullptr)();
      return is_finished.load();
    });
  }

  std::atomic<bool> is_finished = false;

 private:
  std::mutex mutex_;
  std::vector<v1::HeldTask> tasks_;
  absl::AnyInvocable<void()> on_end_;
};

class FamilySimulation : public FaultyRig {
 public:
  using FaultyRig::FaultyRig;

  void Run() {
    options.manual_clock = false;
    options.tick_rate = 100;
    options.shards = 1 + Below(6);
    options.retention.bytes = 4000 << Below(4);
    Start();
    for (const absl::string_view definition : {kCrew, kHand, absl::string_view("id: tool")})
      Put(definition);
    for (int round = 0; round < 25 && !testing::Test::HasFailure(); ++round) {
      MaybePlanAFault();
      Direct();
      Work();
      if (Below(15) == 0) Restart();
    }
    store->Plan(std::nullopt);
    for (int round = 0; round < 200 && !Problems().empty(); ++round) Work();
    EXPECT_EQ(Problems(), "");
    HangUp();
  }

 private:
  enum class Fate : uint8_t { kAbsent, kRunning, kStopped };

  // Few ids, so that a new crew often meets what is left of an old one.
  void Direct() {
    const std::string id = absl::StrCat("c", Below(4));
    Fate& fate = crews_[id];
    constexpr Control kControls[] = {Control::kStop, Control::kDelete, Control::kRestart};
    const Control control = kControls[Below(3)];
    if (fate != Fate::kAbsent && Below(2) == 0) return;
    EXPECT_EQ(Once(fate == Fate::kAbsent ? Create(id, "crew") : Order(id, control)),
              absl::OkStatus());
    fate = fate == Fate::kAbsent || control == Control::kRestart ? Fate::kRunning
           : control == Control::kStop                           ? Fate::kStopped
                                                                 : Fate::kAbsent;
  }

  // Each first attempt fails. Now and then a worker drops a task, or its connection.
  void Work() {
    std::this_thread::sleep_for(std::chrono::milliseconds(5 + Below(20)));
    for (size_t number = 0; number < workers_.size(); ++number) {
      const std::string name = absl::StrCat("w", number);
      std::shared_ptr<WorkerEnd>& worker = workers_[number];
      if (worker != nullptr && (worker->is_finished || Below(20) == 0))
        std::exchange(worker, nullptr)->HangUp();
      if (worker == nullptr) worker = Connect(name);
      for (const v1::HeldTask& held : worker->Take()) {
        const std::pair key(held.instance_id(), held.task().id());
        EXPECT_EQ(holders_.try_emplace(key, name).first->second, name)
            << "two workers got one task";
        if (Below(10) == 0) continue;
        Value output = Value::Object();
        output.Set("attempt", Value::Number(held.task().attempt()));
        const Command::Kind kind =
            held.task().attempt() == 1 ? Command::Kind::kFail : Command::Kind::kSucceed;
        if (!Once({kind, key.first, name, output, key.second}).ok()) continue;
        EXPECT_EQ(++completions_[key], 1);
        ++coverage_.changes;
      }
    }
  }

  std::shared_ptr<WorkerEnd> Connect(const std::string& name) {
    v1::StreamTasksRequest request;
    request.set_task("Work");
    request.set_worker(name);
    request.set_concurrency(2);
    request.mutable_lease()->set_nanos(150'000'000);
    auto end = std::make_shared<WorkerEnd>();
    brokers_.Serve({hive(), stats_}, request, end, threads_);
    return end;
  }

  void HangUp() {
    for (std::shared_ptr<WorkerEnd>& worker : workers_) {
      if (worker != nullptr) std::exchange(worker, nullptr)->HangUp();
    }
  }

  // No call outlives its server.
  void BeforeRestart() override {
    HangUp();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }

  absl::Status Once(const Command& command) {
    ++sequence_;
    return Insist(
        [&] { return Apply({command}, BatchId{"client", sequence_, sequence_ - 1})[0].status(); });
  }

  // How the instances differ from what the commands so far must lead to.
  std::string Problems() {
    absl::StatusOr<InstancePage> page;
    Insist([&] { return (page = ListInstances(*hive(), {}, 1000, "")).status(); }).IgnoreError();
    std::string problems;
    size_t wanted = 0;
    for (const auto& [id, fate] : crews_) wanted += fate == Fate::kAbsent ? 0 : 1 + 2 * kHands;
    if (page->instances.size() != wanted)
      absl::StrAppend(&problems, page->instances.size(), " instances, not ", wanted, "; ");
    for (const InstanceSnapshot& instance : page->instances) {
      const RowView row = instance.row.view();
      const Fate fate = crews_[instance.id.substr(0, 2)];
      bool is_right = fate != Fate::kAbsent && IsFinished(row.status());
      if (instance.definition->name == "crew" && fate == Fate::kRunning) {
        std::vector<std::string> done;
        for (const Value& line : row.variable(row.layout().FindPublicVariable("done")).items())
          done.emplace_back(line.string());
        std::ranges::sort(done);
        const std::string& id = instance.id;
        is_right = done == std::vector{id + "/0 2", id + "/1 2", id + "/2 2"} &&
                   RunningChildrenOf(row).empty() && Number(id, "refused") == 0;
      }
      if (!is_right) absl::StrAppend(&problems, instance.id, " is ", Show(row), "; ");
    }
    return problems;
  }

  std::map<std::string, Fate> crews_;
  std::map<std::pair<std::string, int64_t>, std::string> holders_;
  std::map<std::pair<std::string, int64_t>, int> completions_;
  int64_t sequence_ = 0;
  std::array<std::shared_ptr<WorkerEnd>, 3> workers_;
  RpcStats stats_;
  TaskBrokers brokers_;
  StreamThreads threads_{1};
};

TEST(FamilySimulationTest, NoOrphanNoDoubleChildAndEachTaskIsCompletedOnce) {
  Coverage coverage;
  const int count = SimulateSeeds<FamilySimulation>(60, coverage);
  if (count < 60 || HasFailure()) return;
  EXPECT_GT(coverage.unknown_outcomes, count);
  EXPECT_GT(coverage.changes, 10 * count);
}

}  // namespace
}  // namespace statehive
