// The scheduler that production uses, on the real clock and a disk that keeps failing. Here no
// model can tell the order of things, so the test checks that nothing is lost, doubled or early.
#include <chrono>
#include <map>
#include <thread>

#include "tests/simulation/faulty_rig.h"

namespace statehive {
namespace {

constexpr int kRelays = 5;
constexpr Micros kLap = 50 * kMillisecond;
constexpr absl::string_view kRelay = R"yaml(
id: relay
context: {count: 0, heard: 0, disorder: 0, laps: 0}
initial: running
on:
  add: {do: "count += 1; send('' + (Number(self) + 1) % 5, 'news', {count: count})"}
  news: {do: "heard += 1; disorder += heard == event.data.count ? 0 : 1"}
states:
  running: {after: {50ms: {target: running, reenter: true, do: laps += 1}}}
)yaml";

class RealClockSimulation : public FaultyRig {
 public:
  using FaultyRig::FaultyRig;

  void Run() {
    options.manual_clock = false;
    options.tick_rate = 100;
    options.shards = 1 + Below(6);
    options.retention.bytes = 200 << Below(6);
    Start();
    Put(kRelay);
    Put(kTicker);
    const Micros started = SteadyMicros();
    DoAll(ids_, Create("", "relay"));
    Do(Create("ticker", "ticker"));
    for (int round = 0; round < 30 && !testing::Test::HasFailure(); ++round) {
      MaybePlanAFault();
      Send();
      Sleep(Below(20) * kMillisecond);
      if (Below(15) == 0) Restart();
    }
    store->Plan(std::nullopt);
    Insist([&] { return Get("ticker").status(); }).IgnoreError();
    const double laps_before = Number(ids_[0], "laps");
    const double ticks_before = Number("ticker", "ticks");
    Sleep(4 * kLap);
    EXPECT_NEAR(Number(ids_[0], "laps") - laps_before, 4, 1);
    EXPECT_NEAR(Number("ticker", "ticks") - ticks_before, 20, 2);
    for (int number = 0; number < kRelays; ++number) {
      const std::string& next = ids_[(number + 1) % kRelays];
      EXPECT_EQ(Number(ids_[number], "count"), sent_[ids_[number]]);
      EXPECT_EQ(Number(next, "heard"), sent_[ids_[number]]);
      EXPECT_EQ(Number(next, "disorder"), 0);
      const double laps = Number(next, "laps");
      EXPECT_LE(laps, (SteadyMicros() - started) / kLap);
    }
  }

 private:
  static void Sleep(Micros duration) {
    std::this_thread::sleep_for(std::chrono::microseconds(duration));
  }

  void Send() {
    std::vector<Command> commands(1 + Below(8));
    for (Command& command : commands) {
      const std::string& id = ids_[Below(kRelays)];
      command = Event(id, "add");
      ++sent_[id];
    }
    ++sequence_;
    const absl::Status status = Insist([&] {
      for (const Result& result : Apply(commands, BatchId{"client", sequence_, sequence_ - 1})) {
        if (!result.status().ok()) return result.status();
        if (result.duplicate) ++coverage_.duplicates;
      }
      return absl::OkStatus();
    });
    EXPECT_EQ(status, absl::OkStatus());
  }

  const std::vector<std::string> ids_ = Ids("", kRelays);
  std::map<std::string, int> sent_;
  int64_t sequence_ = 0;
};

TEST(RealClockSimulationTest, NothingIsLostDoubledOrEarly) {
  Coverage coverage;
  const int count = SimulateSeeds<RealClockSimulation>(100, coverage);
  if (count < 100 || HasFailure()) return;
  EXPECT_GT(coverage.unknown_outcomes, count);
  EXPECT_GT(coverage.duplicates, count / 2);
  EXPECT_GT(coverage.starts_from_checkpoints, count / 2);
}

TEST(RealClockSimulationTest, ReplaysExactlyFromItsSeed) {
  ExpectExactReplays<RealClockSimulation>();
}

}  // namespace
}  // namespace statehive
