// One definition's use of time, memory and room for retries must not starve another's.
#include <gmock/gmock.h>

#include <atomic>
#include <future>

#include "absl/strings/str_cat.h"
#include "server/query/census.h"
#include "server/query/queries.h"
#include "tests/server/hive/rig.h"

namespace statehive {
namespace {

using absl::StatusCode;

constexpr absl::string_view kSlowpoke = R"yaml(
id: slowpoke
context: {done: 0, last: 0, wrong: 0}
on:
  crunch:
    do: "for (let i = 0; i < 50000; i++) {} done += 1;
         if (event.data.n) { if (event.data.n != last + 1) wrong += 1; last = event.data.n }"
  flood: {do: "for (let i = 1; i <= event.data.count; i++) send('slow', 'crunch', {n: i})"}
  relay: {do: "send('a', 'add')"}
)yaml";

class Fairness : public RigTest {
 protected:
  Fairness() {
    options.manual_clock = false;
    options.threads = 1;
    options.shards = 1;
    Start();
    Put(kSlowpoke);
    Put(kCounter);
    DoAll({"slow", "source"}, Create("", "slowpoke"));
    Do(Create("a", "counter"));
  }
  std::future<std::vector<Result>> ApplyLater(const std::vector<Command>& commands,
                                              std::optional<BatchId> id = {}) {
    return std::async(std::launch::async, [=, this] { return Apply(commands, id); });
  }
  int64_t CrunchesSoFar() { return TakeCensus(*hive(), {})->definitions["slowpoke"].events[1]; }
};

TEST_F(Fairness, OthersAreAnsweredWhileOneDefinitionsCommandsWait) {
  constexpr int kCount = 600;
  auto slow = ApplyLater(std::vector(kCount, Event("slow", "crunch")));
  WaitUntil([&] { return CrunchesSoFar() > 0; });
  Do(Event("a", "add"));
  EXPECT_LT(CrunchesSoFar(), kCount);
  for (const Result& result : slow.get()) EXPECT_EQ(result.status(), absl::OkStatus());
  const Census census = *TakeCensus(*hive(), {});
  EXPECT_GT(census.definitions.at("slowpoke").busy_time,
            10 * census.definitions.at("counter").busy_time);
}

// It is true for two instances in three, and takes most of the limit for each.
Filter CostlyFilter() {
  return {.id_prefix = "c",
          .where = "' '.repeat(700).split('').filter(c => c == ' ').length > 0 && count % 3 > 0"};
}

class CostlyWhere : public Fairness {
 protected:
  CostlyWhere() {
    const std::vector<std::string> ids = Ids("c", 3000);
    std::vector<Command> commands;
    for (size_t number = 0; number < ids.size(); ++number) {
      commands.push_back(
          Create(ids[number], "counter", absl::StrCat(R"({"count": )", number, "}")));
      if (number % 3 > 0) expected_.push_back(ids[number]);
    }
    Apply(commands);
    std::ranges::sort(expected_);
  }

  std::vector<std::string> expected_;
};

TEST_F(CostlyWhere, AShardIsReadInManyShortTurns) {
  const Filter costly = CostlyFilter();
  const Filter cheap{.id_prefix = "c", .where = "count % 3 > 0"};
  const auto turns_for = [&](const Filter& filter) {
    int turns = 1;
    ShardScan scan({ScanRequest::Kind::kCount, &filter});
    const auto read = [&](WorkerThread& worker, Shard& shard) {
      while (!scan.Continue(worker.partition(), shard).has_value()) ++turns;
    };
    EXPECT_EQ(hive()->workers().OnEveryShard(read), absl::OkStatus());
    return turns;
  };
  EXPECT_EQ(turns_for(cheap), 1);
  EXPECT_GT(turns_for(costly), 20);
  const InstanceCount count = CountInstances(*hive(), costly).value();
  EXPECT_EQ(count.total, 2000);
  EXPECT_EQ(count.by_leaf.at("low"), 2000);
  EXPECT_TRUE(count.errors.empty());
}

TEST_F(CostlyWhere, AListAndAWatchSeeEachMatchOnce) {
  std::vector<std::string> listed;
  std::string token;
  do {
    const InstancePage page = ListInstances(*hive(), CostlyFilter(), 300, token).value();
    token = page.next_token;
    EXPECT_TRUE(token.empty() || page.instances.size() == 300);
    for (const InstanceSnapshot& instance : page.instances) listed.push_back(instance.id);
  } while (!token.empty());
  std::ranges::sort(listed);
  EXPECT_EQ(listed, expected_);

  std::vector<Seen> seen;
  ASSERT_EQ(ReadWatch(*StartWatch({CostlyFilter(), WatchSpec::Start::kWithCurrent}), seen),
            absl::OkStatus());
  EXPECT_EQ(seen.size(), expected_.size());
}

TEST_F(Fairness, AnIdKeepsItsOrderThoughItChangesDefinitionWhileItsCommandsWait) {
  std::vector commands(50, Event("slow", "crunch"));
  commands.insert(commands.end(),
                  {Order("slow", Control::kDelete), Create("slow", "counter"), Event("slow", "add"),
                   Create("new", "slowpoke"), Event("new", "crunch")});
  for (const Result& result : Apply(commands)) EXPECT_EQ(result.outcome, Outcome::kApplied);
  EXPECT_EQ(State("slow"), "running low count=1");
}

TEST_F(Fairness, ARetryThatComesWhileTheFirstTryWaitsAppliesNothingTwice) {
  std::vector commands(100, Event("slow", "crunch"));
  commands.push_back(Event("a", "add"));
  auto first = ApplyLater(commands, BatchId{"client", 1});
  WaitUntil([&] { return CrunchesSoFar() > 0; });
  const std::vector<Result> again = Apply(commands, BatchId{"client", 1});
  first.wait();
  EXPECT_TRUE(again.front().duplicate);
  EXPECT_EQ(Number("slow", "done"), 100);
  EXPECT_EQ(Number("a", "count"), 1);
}

TEST_F(Fairness, AMessageOvertakesAnotherDefinitionsWhichArriveOnceAndInOrderThroughACrash) {
  constexpr int kCount = 600;
  Apply({Event("source", "flood", absl::StrCat(R"({"count": )", kCount, "}")),
         Event("source", "relay")});
  WaitUntil([&] { return Number("a", "count") == 1; });
  EXPECT_LT(CrunchesSoFar(), kCount);
  CrashAndRestart();
  WaitUntil([&] { return Number("slow", "done") == kCount; });
  EXPECT_EQ(Number("slow", "wrong"), 0);
}

TEST_F(Fairness, AnExchangeThatExplodesUsesUpOnlyItsOwnShareOfTheRoom) {
  options.max_memory = uint64_t{128} << 20;
  options.resident_bytes = [] { return 0; };
  CrashAndRestart();
  Put(R"yaml({id: rumour, on: {hear: {do: "for (let i = 0; i < 3; i++) send('r' + Math.floor(random() * 200), 'hear')"}}})yaml");
  DoAll(Ids("r", 200), Create("", "rumour"));
  Do(Event("r0", "hear"));
  int relayed = 0;
  WaitUntil([&] {
    Do(Event("source", "relay"));
    ++relayed;
    return TakeCensus(*hive(), {})->definitions["rumour"].faults > 50;
  });
  WaitUntil([&] { return Number("a", "count") == relayed; });
}

class StuckNode final : public ConditionNode {
 public:
  explicit StuckNode(NodeSetup&) {}
  bool Test(const NodeContext&) const override {
    is_stuck.wait(true);
    return true;
  }

  static inline std::atomic<bool> is_stuck = false;
};

TEST_F(Fairness, HealthFailsWhileAWorkerIsStuck) {
  std::atomic<StatusCode> health = StatusCode::kUnknown;
  options.stuck_after = 100 * kMillisecond;
  options.on_health_change = [&](const absl::Status& status) { health = status.code(); };
  options.nodes.Add<StuckNode>("hangs");
  CrashAndRestart();
  Put("{id: stuck, on: {go: {guard: hangs, actions: went}}}");
  Do(Create("s", "stuck"));
  StuckNode::is_stuck = true;
  auto call = ApplyLater({Event("s", "go")});
  WaitUntil([&] { return health == StatusCode::kUnavailable; });
  StuckNode::is_stuck = false;
  StuckNode::is_stuck.notify_all();
  WaitUntil([&] { return health == StatusCode::kOk; });
  call.wait();
  supervisor.reset();
}

constexpr absl::string_view kHoarder = R"yaml(
context: {notes: [], n: 0, config: {names: [alpha, beta], limits: {low: 1}}}
on:
  note: {do: "notes.push('x'.repeat(event.data.size))"}
  forget: {do: "notes = []"}
  count: {do: n += 1}
  watch: {target: .watching}
initial: idle
states:
  idle: {}
  watching: {after: {1s: {target: watching, reenter: true, do: "notes.push('x'.repeat(1000))"}}}
)yaml";

class NearTheLimit : public RigTest {
 protected:
  static constexpr uint64_t kLimit = 10'000'000;

  NearTheLimit() {
    options.shards = 64;
    options.max_memory = kLimit;
    options.resident_bytes = [this] { return resident_.load(); };
    Start();
    for (const absl::string_view name : {"large", "small"})
      Put(absl::StrCat("id: ", name, kHoarder));
    DoAll(ids_, Create("", "large"));
    DoAll(ids_, Event("", "note", R"({"size": 40000})"));
    Do(Create("s", "small"));
  }
  ~NearTheLimit() override { supervisor.reset(); }
  void UsePercent(int percent) {
    resident_ = kLimit / 100 * percent;
    hive()->Review();
  }
  absl::Status Note(absl::string_view id) {
    return Try(Event(id, "note", R"({"size": 1000})")).status();
  }
  int64_t BytesOf(const std::string& name) {
    return TakeCensus(*hive(), {})->definitions[name].instance_bytes;
  }
  Value Variable(absl::string_view id, absl::string_view name) {
    const InstanceSnapshot instance = *Get(id);
    return instance.row.view().variable(instance.definition->layout().variables.Find(name));
  }

  const std::vector<std::string> ids_ = Ids("l", 100);
  std::atomic<uint64_t> resident_ = 0;
};

TEST_F(NearTheLimit, TheDefinitionThatHasGrownMostIsRefusedFirstAndAllAtLast) {
  UsePercent(70);
  EXPECT_EQ(Note("l0"), absl::OkStatus());
  UsePercent(82);
  EXPECT_THAT(Note("l0"), IsError(StatusCode::kResourceExhausted, "--max-memory"));
  EXPECT_THAT(Try(Create("more", "large")).status(), IsError(StatusCode::kResourceExhausted));
  EXPECT_EQ(Note("s"), absl::OkStatus());
  Do(Create("s2", "small"));
  UsePercent(96);
  Do(Create("s3", "small"));
  UsePercent(99);
  EXPECT_THAT(Note("s"), IsError(StatusCode::kResourceExhausted));
  for (const Command& command : {Event("l0", "count"), Event("l0", "forget"),
                                 Order("l1", Control::kPause), Order("l2", Control::kDelete)}) {
    Do(command);
  }
}

TEST_F(NearTheLimit, AnInstanceThatGrowsByItselfIsFaultedAndGoesOnOnceThereIsRoom) {
  DoAll({"l0", "s"}, Event("", "watch"));
  UsePercent(82);
  Advance(2 * kSecond);
  EXPECT_THAT(State("l0"), testing::StartsWith("faulted"));
  EXPECT_THAT(State("s"), testing::StartsWith("running"));
  // What was freed may still be resident, and can be used again.
  for (int number = 50; number < 60; ++number) Do(Order(ids_[number], Control::kDelete));
  Do(Order("l0", Control::kResume));
  Advance(2 * kSecond);
  EXPECT_THAT(State("l0"), testing::StartsWith("running"));
}

TEST_F(NearTheLimit, TheCountOfBytesSurvivesARestartAndComesBackToZero) {
  const int64_t before = BytesOf("large");
  EXPECT_THAT(before, testing::AllOf(testing::Gt(4'000'000), testing::Lt(4'100'000)));
  CrashAndRestart();
  EXPECT_EQ(BytesOf("large"), before);
  Put(absl::StrCat("id: large", kHoarder, "deleteAfterIdle: 5s"));
  DoAll(ids_, {.kind = Command::Kind::kMigrate});
  Advance(6 * kSecond);
  EXPECT_EQ(BytesOf("large"), 0);
}

TEST_F(NearTheLimit, WhatWasSharedIsSharedAgainAfterARestart) {
  options.threads = 1;
  Do(Create("given", "small", R"({"notes": [{"a": "given at creation"}]})"));
  CrashAndRestart();
  EXPECT_EQ(Variable("l0", "config").bits(), Variable("l1", "config").bits());
  EXPECT_EQ(Variable("l0", "notes").bits(), Variable("l1", "notes").bits());
  const InstanceSnapshot given = *Get("given");
  EXPECT_EQ(GetRareField(given.row.view(), RareField::kInitialVariables).Find("notes")->bits(),
            Variable("given", "notes").bits());
}

TEST_F(NearTheLimit, AHiveThatHasFailedLetsGoOfItsInstancesBeforeAnotherIsLoaded) {
  const std::shared_ptr<Hive> failed = hive();
  const Value notes = Variable("l0", "notes");
  store->SetPower(false);
  EXPECT_THAT(Try(Event("l1", "count")).status(), IsError(StatusCode::kUnavailable));
  WaitUntil([&] { return !notes.shared(); });
}

}  // namespace
}  // namespace statehive
