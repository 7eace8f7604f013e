// Everything comes back after a crash, whether from the journal or from checkpoints.
#include "absl/strings/str_replace.h"
#include "engine/row/rare_fields.h"
#include "engine/world/checkpoint.h"
#include "server/hive/stored_definitions.h"
#include "tests/server/hive/rig.h"

namespace statehive {
namespace {

using absl::StatusCode;

constexpr absl::string_view kOven = R"(
id: oven
context: {entries: 0, roll: 0, order: null}
initial: shut
on: {roll: {do: roll = random()}, order: {do: order = event.data}}
states:
  shut:
    initial: warming
    on: {open: open}
    states:
      warming: {after: {10s: baking}}
      baking: {entry: [{do: entries += 1}], tags: [hot]}
      before: {type: history}
  open: {on: {close: shut.before}}
)";
constexpr absl::string_view kJob = R"(
id: job
initial: working
states:
  working: {invoke: {src: Work, input: {n: 3}, onDone: done}}
  done: {}
)";

enum class Source : uint8_t { kJournal, kCheckpoints };

class Recovering : public testing::TestWithParam<Source>, public Rig {
 protected:
  Recovering() {
    if (GetParam() == Source::kCheckpoints) options.retention.bytes = 1000;
    Start();
    Put(kOven);
    Put(kJob);
  }

  void Lose() {
    if (GetParam() == Source::kCheckpoints) OutgrowJournal();
    Crash();
    options.threads = options.threads % 3 + 1;
  }
  void Recover() {
    Lose();
    Start();
  }
  PendingTask TaskOf(absl::string_view id) {
    return PendingTasks(Get(id).value().row.view()).at(0);
  }
};

TEST_P(Recovering, KeepsDefinitionsAndNeverReusesAVersion) {
  Put(absl::StrCat(kOven, "# second"));
  Put(absl::StrCat(kOven, "# third"));
  ASSERT_EQ(hive()->definitions().Delete("oven", 3), absl::OkStatus());
  Recover();
  EXPECT_EQ(hive()->catalog().Find("oven", 1).value()->source.files[0].bytes, kOven);
  EXPECT_EQ(Put(absl::StrCat(kOven, "# second"))->version, 2);
  EXPECT_EQ(Put(kOven)->version, 4);
}

TEST_P(Recovering, KeepsStatesTagsAndVariablesAndRunsNoActionAgain) {
  Do(Create("a", "oven"));
  Advance(10 * kSecond);
  const int64_t revision = Do(Event("a", "order", R"({"items":["红",1.5,null]})"));
  Recover();
  Recover();
  EXPECT_EQ(State("a"), R"(running shut.baking entries=1 roll=0 order={"items":["红",1.5,null]})");
  EXPECT_EQ(Get("a")->row.view().Tags().size(), 1);
  EXPECT_EQ(Do({.id = "a"}), revision);
}

TEST_P(Recovering, KeepsHistoryStates) {
  Do(Create("a", "oven"));
  Advance(10 * kSecond);
  Do(Event("a", "open"));
  Recover();
  Do(Event("a", "close"));
  EXPECT_THAT(State("a"), testing::HasSubstr("shut.baking"));
}

TEST_P(Recovering, KeepsDeadlinesAndTheManualClock) {
  Do(Create("a", "oven"));
  Advance(4 * kSecond);
  Recover();
  EXPECT_EQ(hive()->clock().Now(), 4 * kSecond);
  Advance(6 * kSecond - 1);
  EXPECT_THAT(State("a"), testing::HasSubstr("warming"));
  Advance(1);
  EXPECT_THAT(State("a"), testing::HasSubstr("baking"));
}

TEST_P(Recovering, KeepsAPauseWithItsReasonAndItsFrozenTimers) {
  Do(Create("a", "oven"));
  Advance(4 * kSecond);
  Do({Command::Kind::kControl, "a", "for cleaning", {}, static_cast<int>(Control::kPause)});
  Advance(60 * kSecond);
  Recover();
  EXPECT_THAT(Try(Event("a", "open")).status(),
              IsError(StatusCode::kFailedPrecondition, "for cleaning"));
  Do(Order("a", Control::kResume));
  EXPECT_EQ(Get("a")->row.view().next_deadline(), 70 * kSecond);
}

TEST_P(Recovering, GoesOnWithTheSameRandomNumbers) {
  for (const char* id : {"a", "b"}) {
    Do(With(Create(id, "oven"), {.seed = 7}));
    Do(Event(id, "roll"));
  }
  Do(Event("a", "roll"));
  Recover();
  EXPECT_NE(Number("a", "roll"), Number("b", "roll"));
  Do(Event("b", "roll"));
  EXPECT_EQ(Number("a", "roll"), Number("b", "roll"));
}

TEST_P(Recovering, KeepsPendingTasksAndTheirClaimsAndLeases) {
  Do(Create("a", "job"));
  const int64_t task = TaskOf("a").id;
  Do({Command::Kind::kClaim, "a", "ann", {}, task});
  Recover();
  EXPECT_EQ(TaskOf("a").input.Find("n")->number(), 3);
  EXPECT_THAT(Try({Command::Kind::kClaim, "a", "bob", {}, task}).status(),
              IsError(StatusCode::kAlreadyExists, "ann"));
  Advance(30 * kSecond);
  EXPECT_GT(TaskOf("a").id, task);
  Do({Command::Kind::kSucceed, "a", "", {}, TaskOf("a").id});
  EXPECT_EQ(State("a"), "running done");
}

TEST_P(Recovering, NeverReusesTheRevisionsOrTaskIdsOfADeletedInstance) {
  Do(Create("a", "job"));
  Advance(kSecond);
  Do(Order("a", Control::kRestart));
  const int64_t task = TaskOf("a").id;
  const int64_t revision = Do(Order("a", Control::kDelete));
  Recover();
  EXPECT_EQ(State("a"), "NOT_FOUND");
  EXPECT_GT(Do(Create("a", "job")), revision);
  EXPECT_GT(TaskOf("a").id, task);
}

TEST_P(Recovering, DeliversMessagesThatWereUnderWayOnce) {
  Put(R"yaml({id: relay, context: {hops: 0}, on: {pass: {do: "hops += 1;
          if (event.data.left > 1)
            send(self == 'a' ? 'b' : 'a', 'pass', {left: event.data.left - 1})"}}})yaml");
  DoAll({"a", "b"}, Create("", "relay"));
  Do(Event("a", "pass", R"({"left": 3000})"));
  Recover();
  ASSERT_LT(Number("a", "hops"), 1500);
  Advance(60 * kSecond);
  EXPECT_EQ(Number("a", "hops"), 1500);
  EXPECT_EQ(Number("b", "hops"), 1500);
}

TEST_P(Recovering, RemembersRequestsAndBatches) {
  Put(kCounter);
  const std::vector<std::string> ids = Ids("c", 20);
  DoAll(ids, Create("", "counter"));
  std::vector<Command> adds;
  adds.reserve(ids.size());
  for (const std::string& id : ids) adds.push_back(Event(id, "add"));
  Apply(adds, BatchId{"client", 1});
  Do(With(adds[0], {"request"}));
  Recover();
  for (const Result& result : Apply(adds, BatchId{"client", 1})) {
    EXPECT_TRUE(result.duplicate);
    EXPECT_EQ(result.revision, 2);
  }
  EXPECT_EQ(Do(With(adds[0], {"request"})), 3);
  EXPECT_EQ(Number("c0", "count"), 2);
}

TEST_P(Recovering, WakesTreesAndResetsTransientVariables) {
  Put(absl::StrReplaceAll(kTicker, {{"ticks: 0}", "ticks: 0, scratch: 5}\ntransient: [scratch]"},
                                    {"tick: ticks += 1", "tick: ticks += 1; scratch += 1"}}));
  Do(Create("a", "ticker"));
  Advance(kSecond);
  Recover();
  Advance(kSecond);
  EXPECT_EQ(Number("a", "ticks"), 20);
  EXPECT_EQ(Number("a", "scratch"), 15);
}

TEST_P(Recovering, ReadsPastTheInstancesOfADeletedVersion) {
  DoAll({"moved", "deleted"}, Create("", "oven"));
  Recover();
  Put(absl::StrCat(kOven, "# second"));
  Do({Command::Kind::kMigrate, "moved"});
  Do(Order("deleted", Control::kDelete));
  ASSERT_EQ(hive()->definitions().Delete("oven", 1), absl::OkStatus());
  CrashAndRestart();
  EXPECT_EQ(Get("moved").value().definition->version, 2);
  EXPECT_EQ(State("deleted"), "NOT_FOUND");
}

// Swapping the stored source for one that compiles differently is what a new compiler amounts to.
TEST_P(Recovering, RemapsRowsThatAnotherCompilerLaidOut) {
  Do(Create("a", "oven"));
  Advance(4 * kSecond);
  const int64_t revision = Do(Event("a", "order", "7"));
  Definition oven = *hive()->catalog().Find("oven", 1).value();
  Lose();
  store->SetPower(true);
  oven.source.files[0].bytes = absl::StrReplaceAll(
      kOven, {{"{entries", "{extra: 1, entries"}, {"\nstates:", "\nstates:\n  extra: {}"}});
  ASSERT_EQ(store->Write({}, {DefinitionToBlob(oven)}), absl::OkStatus());
  for (int start = 0; start < 2; ++start) {
    CrashAndRestart();
    EXPECT_EQ(State("a"), "running shut.warming extra=1 entries=0 roll=0 order=7");
    EXPECT_EQ(Do({.id = "a"}), revision);
    EXPECT_EQ(Get("a")->definition->version, 1);
  }
  Advance(6 * kSecond);
  Recover();
  EXPECT_EQ(State("a"), "running shut.baking extra=1 entries=1 roll=0 order=7");
}

INSTANTIATE_TEST_SUITE_P(From, Recovering, testing::Values(Source::kJournal, Source::kCheckpoints),
                         [](const auto& test) {
                           return test.param == Source::kJournal ? "Journal" : "Checkpoints";
                         });

using Opening = RigTest;

TEST_F(Opening, ALayoutIsForgottenOnlyOnceItsHistoryIsGoneAndItsVersionNever) {
  options.retention.bytes = 1000;
  Start();
  Put(kCounter);
  const auto put_and_delete = [&] {
    const uint32_t id = Put(kTicker)->id;
    Do(Create("t", "ticker"));
    Do(Order("t", Control::kDelete));
    EXPECT_EQ(hive()->definitions().Delete("ticker", 0), absl::OkStatus());
    return id;
  };
  const uint32_t first = put_and_delete();
  put_and_delete();
  Advance(2 * options.dedup_window);
  EXPECT_NE(hive()->catalog().FindById(first), nullptr);
  OutgrowJournal();
  const uint32_t last = put_and_delete();
  CrashAndRestart();
  EXPECT_EQ(hive()->catalog().FindById(first), nullptr);
  EXPECT_NE(hive()->catalog().FindById(last), nullptr);
  EXPECT_EQ(Put(kTicker)->version, 4);
}

TEST_F(Opening, KeepsTheStoresOwnShardCount) {
  Start();
  options.shards = 9;
  CrashAndRestart();
  EXPECT_EQ(hive()->header().shard_count, 4);
}

TEST_F(Opening, RefusesANewerFormat) {
  ByteWriter header;
  header.Varint(kFormatVersion + 1);
  ASSERT_EQ(store->Write({}, {{"header", header.ToString()}}), absl::OkStatus());
  EXPECT_THAT(TryStart(), IsError(StatusCode::kFailedPrecondition, "newer release"));
}

TEST_F(Opening, SaysWhereTheJournalHasAHole) {
  Start();
  Put(kCounter);
  Do(Create("a", "counter"));
  const Position first_end = hive()->journal().durable();
  Do(Event("a", "add"));
  Crash();
  ASSERT_EQ(store->Trim(first_end), absl::OkStatus());
  EXPECT_THAT(TryStart(), IsError(StatusCode::kDataLoss, "at byte 0 of its journal"));
}

TEST_F(Opening, AFailedWriteAnswersUnavailableAndReloads) {
  std::atomic<int> failures = 0;
  std::atomic<int> recoveries = 0;
  options.on_health_change = [&](const absl::Status& health) {
    ++(health.ok() ? recoveries : failures);
  };
  Start();
  Put(kCounter);
  Do(Create("a", "counter"));
  store->Plan({{.cuts_power = true}});
  EXPECT_THAT(Try(Event("a", "add")).status(), IsError(StatusCode::kUnavailable));
  EXPECT_EQ(State("a"), "UNAVAILABLE");
  WaitUntil([&] { return failures == 1; });
  store->SetPower(true);
  WaitUntil([&] { return recoveries == 1; });
  EXPECT_EQ(State("a"), "running low count=0");
  supervisor.reset();
}

}  // namespace
}  // namespace statehive
