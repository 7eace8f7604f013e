#include <map>
#include <thread>

#include "tests/server/hive/rig.h"

namespace statehive {
namespace {

using absl::StatusCode;
using testing::ElementsAre;
using From = WatchSpec::Start;

std::vector<std::string> News(Watch& watch) {
  std::vector<Seen> seen;
  EXPECT_EQ(ReadWatch(watch, seen), absl::OkStatus());
  std::vector<std::string> lines;
  lines.reserve(seen.size());
  for (const Seen& one : seen) {
    lines.push_back(absl::StrCat(one.id, " ", one.shown, one.is_current ? " (current)" : "",
                                 one.left_filter ? " (left)" : ""));
  }
  return lines;
}

class Watching : public RigTest {
 protected:
  Watching() { Begin(); }
  void Begin() {
    supervisor.reset();
    store = std::make_shared<FaultyStore>();
    Start();
    Put(kCounter);
    Put(kTicker);
    DoAll({"a", "b"}, Create("", "counter"));
  }
  absl::Status TryToken(const std::string& token) {
    return Watch::Start(hive(), {.start = From::kToken, .token = token}).status();
  }
};

TEST_F(Watching, StartsFromNowFromTheOldestOrWithCurrentInstances) {
  Do(Event("a", "add"));
  const Filter only_a{.ids = {"a"}};
  const auto now = StartWatch({only_a});
  const auto oldest = StartWatch({only_a, From::kOldest});
  const auto bounded = StartWatch({only_a, From::kOldest, "", false, /*stop_when_caught_up=*/true});
  const auto current = StartWatch({only_a, From::kWithCurrent});
  EXPECT_THAT(News(*current), ElementsAre("a running low count=1 (current)"));
  DoAll({"a", "b"}, Event("", "flip"));
  EXPECT_THAT(News(*now), ElementsAre("a running high count=1"));
  EXPECT_THAT(News(*current), ElementsAre("a running high count=1"));
  EXPECT_EQ(News(*oldest).size(), 3);
  EXPECT_EQ(News(*bounded).size(), 2);
}

TEST_F(Watching, TellsWhenAnInstanceEntersOrLeavesTheFilter) {
  const auto by_state = StartWatch({{.definition = "counter", .state = "high"}});
  const auto by_value = StartWatch({{.where = "count == 1"}});
  for (const char* event : {"add", "flip", "add", "flip", "add", "flip"}) Do(Event("a", event));
  Do(Order("a", Control::kDelete));
  EXPECT_THAT(News(*by_state), ElementsAre("a running high count=1", "a running high count=2",
                                           "a running low count=2 (left)", "a running high count=3",
                                           "a deleted (left)"));
  EXPECT_THAT(News(*by_value), ElementsAre("a running low count=1", "a running high count=1",
                                           "a running high count=2 (left)"));
}

TEST_F(Watching, CanSkipChangesOfVariablesUnlessTheyCrossTheFilter) {
  const auto watch = StartWatch({.filter = {.where = "count < 2"}, .skip_variable_only = true});
  for (const char* event : {"add", "flip", "add"}) Do(Event("a", event));
  EXPECT_THAT(News(*watch), ElementsAre("a running high count=1", "a running high count=2 (left)"));
}

TEST_F(Watching, RefusesAFilterThatCouldOnlyBeAMistake) {
  EXPECT_THAT(Watch::Start(hive(), {{.definition = "counter", .state = "hihg"}}).status(),
              IsError(StatusCode::kInvalidArgument, "high"));
  EXPECT_THAT(Watch::Start(hive(), {{.definition = "nothing"}}).status(),
              IsError(StatusCode::kNotFound));
}

TEST_F(Watching, ResumesInTheMiddleOfACommitAcrossARestart) {
  std::string token = StartWatch({})->Token();
  Apply(std::vector(5, Event("a", "add")));
  for (int revision = 2; revision <= 6; ++revision) {
    CrashAndRestart();
    const auto watch = StartWatch({.start = From::kToken, .token = token});
    std::vector<Seen> seen;
    ASSERT_EQ(ReadWatch(*watch, seen, 1), absl::OkStatus());
    EXPECT_EQ(seen.at(0).revision, revision);
    token = watch->Token();
  }
}

TEST_F(Watching, ATokenFromSoonAfterTheCurrentInstancesLosesNothing) {
  const std::vector<std::string> ids = Ids("c", 20);
  DoAll(ids, Create("", "counter"));
  std::unique_ptr<Watch> watch = StartWatch({.start = From::kWithCurrent});
  std::vector<Seen> seen;
  ASSERT_EQ(ReadWatch(*watch, seen, 1), absl::OkStatus());
  EXPECT_EQ(watch->Token(), "");
  // The first shard has been read, and the others will be read after these.
  const std::string first = seen[0].id;
  Apply(std::vector(3, Event(first, "add")));
  ASSERT_EQ(ReadWatch(*watch, seen, ids.size() + 2), absl::OkStatus());
  ASSERT_EQ(seen.back().shown, "running low count=1");
  watch = StartWatch({.start = From::kToken, .token = watch->Token()});
  EXPECT_THAT(News(*watch),
              ElementsAre(first + " running low count=2", first + " running low count=3"));
}

TEST_F(Watching, WithCurrentUnderLoadHasNoGapAndNoRepeat) {
  options.manual_clock = false;
  Begin();
  const std::vector<std::string> ids = Ids("c", 40);
  DoAll(ids, Create("", "counter"));
  std::atomic<bool> finished = false;
  std::thread load([&] {
    while (!finished) DoAll(ids, Event("", "add"));
  });
  for (int round = 0; round < 20; ++round) {
    std::unique_ptr<Watch> watch = StartWatch({{.id_prefix = "c"}, From::kWithCurrent});
    std::vector<Seen> seen;
    WaitUntil([&] {
      EXPECT_EQ(ReadWatch(*watch, seen, 17), absl::OkStatus());
      const std::string token = watch->Token();
      if (!token.empty()) watch = StartWatch({{.id_prefix = "c"}, From::kToken, token});
      return seen.size() > 5 * ids.size();
    });
    std::map<std::string, int64_t> last;
    for (const Seen& one : seen) {
      EXPECT_EQ(one.is_current, !last.contains(one.id));
      EXPECT_TRUE(one.is_current || one.revision == last[one.id] + 1);
      last[one.id] = one.revision;
    }
  }
  finished = true;
  load.join();
}

TEST_F(Watching, RefusesATokenThatIsMistypedOrOfAnotherStore) {
  std::string token = StartWatch({})->Token();
  Begin();
  EXPECT_THAT(TryToken(token), IsError(StatusCode::kOutOfRange, "another store"));
  token[3] = token[3] == 'A' ? 'B' : 'A';
  for (const std::string& text : {token, std::string(), std::string("?")}) {
    EXPECT_THAT(TryToken(text), IsError(StatusCode::kInvalidArgument));
  }
}

TEST_F(Watching, OneThatNamesIdsMissesNothingHoweverFarBehindItFalls) {
  const auto by_id = StartWatch({{.ids = {"a", "nobody"}}});
  const auto by_prefix = StartWatch({{.id_prefix = "a"}});
  for (const int events : {1, 3, 10'000, 2, 9'000, 1}) {
    std::vector<Command> commands;
    commands.reserve(events);
    for (int next = 0; next < events; ++next)
      commands.push_back(Event(next % 3 == 1 ? "b" : "a", "add"));
    Apply(commands);
    const std::vector<std::string> expected = News(*by_prefix);
    ASSERT_EQ(expected.size(), events - (events + 1) / 3);
    ASSERT_EQ(News(*by_id), expected);
    ASSERT_EQ(by_id->Token(), by_prefix->Token());
  }
}

TEST_F(Watching, HistoryEndsAtTheRetentionsSize) {
  options.retention.bytes = 1000;
  Begin();
  const std::string token = StartWatch({})->Token();
  Do(Event("a", "add"));
  OutgrowJournal();
  EXPECT_THAT(TryToken(token), IsError(StatusCode::kOutOfRange, "--retention"));
  EXPECT_THAT(History("a"), testing::IsEmpty());
}

TEST_F(Watching, OneFromTheOldestIsOvertakenByTrimmingOnlyIfThatLeavesAGap) {
  options.retention.bytes = 1000;
  Begin();
  // The feed keeps no topic for this filter, so the watch depends on the journal.
  const auto begun = StartWatch({{.where = "self == 'a'"}, From::kOldest});
  const auto not_begun = StartWatch({{.ids = {"a"}}, From::kOldest});
  EXPECT_EQ(News(*begun).size(), 1);
  WriteMegabytes("b", 10);
  OutgrowJournal();
  Do(Event("a", "add"));
  EXPECT_THAT(News(*not_begun), ElementsAre("a running low count=1"));
  std::vector<Seen> seen;
  EXPECT_THAT(ReadWatch(*begun, seen), IsError(StatusCode::kOutOfRange, "--retention"));
}

TEST_F(Watching, HistoryEndsAtTheRetentionsAgeWithNoTraffic) {
  options.retention.age = 60 * kSecond;
  Begin();
  const std::string token = StartWatch({})->Token();
  Do(Event("a", "add"));
  Advance(50 * kSecond);
  Do(Event("a", "add"));
  EXPECT_EQ(TryToken(token), absl::OkStatus());
  Advance(20 * kSecond);
  WaitUntil([&] { return absl::IsOutOfRange(TryToken(token)); });
  EXPECT_EQ(History("a").size(), 1);
}

TEST_F(Watching, TicksThatChangeOnlyVariablesAreCoalescedToOneASecond) {
  Do(Create("t", "ticker"));
  Advance(10 * kSecond);
  const std::vector<Seen> history = History("t");
  EXPECT_THAT(history.size(), testing::AnyOf(11, 12));
  EXPECT_EQ(history.back().shown, "running ticking ticks=100");
}

TEST_F(Watching, WhatAReadSawOfTicksWasPublishedFirst) {
  options.manual_clock = false;
  options.tick_rate = 1000;
  Begin();
  Do(Create("t", "ticker"));
  WaitUntil([&] { return Number("t", "ticks") > 10; });
  const std::string state = State("t");
  CrashAndRestart();
  EXPECT_THAT(History("t"), testing::Contains(testing::Field(&Seen::shown, state)));
}

}  // namespace
}  // namespace statehive
