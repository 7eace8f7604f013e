// What a wall clock that is wrong, or is set, does to timers and to the times that clients see.
#include <gmock/gmock.h>

#include <atomic>

#include "absl/strings/str_cat.h"
#include "tests/server/hive/rig.h"

namespace statehive {
namespace {

constexpr Micros kHour = 3600 * kSecond;
constexpr Micros kDay = 24 * kHour;

class WallClock : public RigTest {
 protected:
  WallClock() {
    options.manual_clock = false;
    options.tick_rate = 100;
    options.wall_time = [this] { return SteadyMicros() + wall_less_steady_; };
    options.log = [this](LogLevel, absl::string_view line) {
      const std::lock_guard lock(mutex_);
      absl::StrAppend(&log_, line, "\n");
    };
    RestartAt(1000 * kDay);
    Put(R"yaml(
      id: bell
      context: {rings: 0, period: 3600000, seen: 0}
      delays: {long: period}
      on: {look: {do: seen = now()}}
      initial: waiting
      states: {waiting: {after: {long: {target: waiting, reenter: true, do: rings += 1}}}})yaml");
    Do(Create("hourly", "bell"));
  }
  ~WallClock() override { supervisor.reset(); }

  void RestartAt(Micros time) {
    Crash();
    wall_less_steady_ = time - SteadyMicros();
    Start();
  }
  void SetClock(Micros time) {
    wall_less_steady_ = time - SteadyMicros();
    hive()->Review();
  }
  void CreateFortnightly(absl::string_view id) {
    Do(Create(id, "bell", R"({"period": 1209600000})"));
  }
  // These round to whole days.
  int64_t DayOfNow() {
    Do(Event("hourly", "look"));
    return std::llround(Number("hourly", "seen") * kMillisecond / kDay);
  }
  int64_t DayDue(absl::string_view id) {
    const Micros due = hive()->clock().ToWall(Get(id)->row.view().next_deadline());
    return (due + kDay / 2) / kDay;
  }
  std::string log() {
    const std::lock_guard lock(mutex_);
    return log_;
  }

 private:
  std::atomic<Micros> wall_less_steady_ = 0;
  std::mutex mutex_;
  std::string log_;
};

TEST_F(WallClock, AfterDowntimeAnOverdueTimerFiresOnceUnaskedAndCountsOnFromThen) {
  RestartAt(1002 * kDay);
  WaitUntil([&] {
    const std::vector<Seen> history = History("hourly");
    return !history.empty() && history.back().revision == 2;
  });
  EXPECT_EQ(Number("hourly", "rings"), 1);
  EXPECT_GE(Get("hourly")->row.view().next_deadline(), 1002 * kDay + kHour);
  EXPECT_EQ(log(), "");
}

TEST_F(WallClock, JumpsEitherWayBetweenStartsFireNoTimerTwice) {
  for (const int day : {1002, 10, 1001, 1002}) {
    RestartAt(day * kDay + kSecond);
    EXPECT_EQ(Number("hourly", "rings"), 1);
    EXPECT_EQ(DayOfNow(), day);
  }
}

TEST_F(WallClock, TimesFollowAJumpEitherWayAndTimersKeepTheirLengths) {
  CreateFortnightly("slow");
  const Micros created = hive()->clock().Now();
  for (const int day : {1400, 900}) {
    SetClock(day * kDay);
    EXPECT_EQ(DayOfNow(), day);
    EXPECT_EQ(DayDue("slow"), day + 14);
    EXPECT_EQ(hive()->clock().ToWall(created) / kDay, 1000);
  }
  EXPECT_EQ(Number("hourly", "rings"), 0);
  EXPECT_THAT(log(), testing::ContainsRegex("went forward by .*\n.*went back"));
  RestartAt(901 * kDay);
  EXPECT_EQ(DayDue("slow"), 914);
}

TEST_F(WallClock, TimersArmedWhileItWasBehindSurviveItsCorrection) {
  for (const bool corrected_while_up : {true, false}) {
    RestartAt(970 * kDay);
    const std::string id = corrected_while_up ? "up" : "down";
    CreateFortnightly(id);
    if (corrected_while_up) SetClock(1000 * kDay + kSecond * 60);
    RestartAt(1000 * kDay + kSecond * (corrected_while_up ? 120 : 240));
    EXPECT_EQ(Number(id, "rings"), 0);
    EXPECT_EQ(DayDue(id), 1014);
  }
}

TEST_F(WallClock, AStartFarAheadHoldsTimersUntilTheClockComesBack) {
  CreateFortnightly("old");
  RestartAt(1365 * kDay);
  EXPECT_THAT(log(), testing::HasSubstr("timers and expiry are held"));
  CreateFortnightly("fresh");
  Do(Create("instant", "bell", R"({"period": 0.001})"));
  RestartAt(1366 * kDay);
  EXPECT_EQ(Number("hourly", "rings") + Number("instant", "rings"), 0);
  EXPECT_EQ(History("old").size(), 1);
  Do(Order("instant", Control::kDelete));

  SetClock(1003 * kDay);
  EXPECT_EQ(Number("hourly", "rings"), 1);
  EXPECT_EQ(DayOfNow(), 1003);
  EXPECT_EQ(DayDue("old"), 1014);
  EXPECT_EQ(DayDue("fresh"), 1017);
  RestartAt(1004 * kDay);
  EXPECT_EQ(DayDue("fresh"), 1017);
}

TEST_F(WallClock, AcceptingTheGapFiresOldTimersAndSparesWhatWasDoneMeanwhile) {
  EXPECT_THAT(hive()->AcceptWallClock(), IsError(absl::StatusCode::kFailedPrecondition));
  RestartAt(1365 * kDay);
  CreateFortnightly("fresh");
  Do(With(Event("hourly", "look"), {"once"}));
  EXPECT_EQ(hive()->AcceptWallClock(), absl::OkStatus());
  // Before the worker threads may have stored the longer timers.
  RestartAt(1365 * kDay + 10 * kSecond);
  EXPECT_EQ(Number("hourly", "rings"), 1);
  EXPECT_EQ(DayDue("fresh"), 1379);
  EXPECT_TRUE(Try(With(Event("hourly", "look"), {"once"})).duplicate);
  EXPECT_EQ(History("fresh").size(), 1);
}

TEST_F(WallClock, AServerThatWasMerelyIdleHoldsNothing) {
  WallHistory history;
  history.Start(0, 1000 * kDay);
  history.last_seen = 1100 * kDay;
  EXPECT_EQ(history.Start(/*latest=*/1000 * kDay, 1101 * kDay), 1101 * kDay);
  EXPECT_FALSE(history.holds_timers());
}

}  // namespace
}  // namespace statehive
