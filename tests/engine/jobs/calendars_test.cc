// `at`, time zones and dates. tests/e2e/test_calendars.py compares the schedules with another
// library.
#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "tests/support/scenario.h"
#include "tests/support/test_world.h"

namespace statehive {
namespace {

using testing::HasSubstr;

TEST(Calendars, WorkInEveryKindOfMachine) {
  for (const char* machine : {"", "stateTree: {}", "behaviorTree: {wait: 9d}"}) {
    Scenario shop(
        absl::StrCat("timezone: Asia/Tokyo\ncontext: {hours: []}\n"
                     "at: {'30 6,18 * * *': {do: hours.push(localTime().hour)}}\n",
                     machine));
    EXPECT_EQ(shop.Do("advance 1d").variable("hours"), "[18,6]");
    EXPECT_THAT(shop.instance().allowed_events(), testing::IsEmpty());
  }
  Scenario tree(
      "stateTree: {children: [{name: day, transitions: [{at: '0 22 * * *', target: night}]}, "
      "{name: night}]}");
  EXPECT_EQ(tree.timers(), "day/at/0 22 * * *");
  EXPECT_EQ(tree.Do("advance 22h").states(), "night");
  EXPECT_EQ(tree.timers(), "");
}

TEST(Calendars, AChildStateDoesNotHideItsParentsSchedule) {
  Scenario shop(
      "{at: {'@daily': {actions: outer}}, initial: a, states: {a: {at: {'@daily': {actions: "
      "inner}}}}}");
  EXPECT_EQ(shop.Do("advance 1d").actions(), "outer inner");
}

TEST(Calendars, APauseDoesNotMoveThemAndMissedOnesRunOnceUnlessTooLate) {
  constexpr absl::string_view kHourly =
      "context: {runs: []}\nat: {'0 * * * *': {do: runs.push(event.data.time / 3.6e6)}}\n";
  Scenario patient(kHourly);
  EXPECT_EQ(patient.Do("pause").Do("advance 10m").Do("resume").Do("advance 50m").variable("runs"),
            "[1]");
  EXPECT_EQ(patient.Do("pause").Do("advance 5h30m").Do("resume").Do("advance 1h").variable("runs"),
            "[1,2,7]");
  Scenario strict(absl::StrCat(kHourly, "maxLateness: 10m"));
  EXPECT_EQ(strict.Do("pause").Do("advance 3h11m").Do("resume").Do("advance 1s").variable("runs"),
            "[]");
  EXPECT_EQ(strict.Do("pause").Do("advance 2h58m").Do("resume").Do("advance 1s").variable("runs"),
            "[6]");
}

TEST(Calendars, FollowAChangeOfZoneAndRefuseAWrongOne) {
  Scenario shop("{timezone: {expr: zone}, context: {zone: UTC}, at: {'0 12 * * *': {}}}");
  EXPECT_EQ(shop.Do(R"(set {"zone": "Asia/Kolkata"})").instance().timers(0).due_time().seconds(),
            6 * 3600 + 1800);
  for (const char* zone : {"Mars/Olympus", "../../../etc/passwd", "localtime", "Europe"}) {
    EXPECT_THAT(shop.Do(absl::StrCat(R"(set {"zone": ")", zone, "\"}")).message(),
                HasSubstr("no time zone"));
  }
  EXPECT_THAT(Scenario("{timezone: {expr: localTime().hour}, at: {'@daily': {}}}").message(),
              HasSubstr("cannot depend"));
}

TEST(Calendars, ANewScheduleTakesOverAtAMigration) {
  TestWorld world;
  world.Put(Yaml("at: {'0 2 * * *': {}, '0 5 * * *': {}}"));
  world.Create("test", "c");
  world.Put(Yaml("at: {'0 3 * * *': {}, '0 5 * * *': {}}"));
  EXPECT_EQ(world.Migrate("c").timers(), "at/0 3 * * * at/0 5 * * *");
}

TEST(Calendars, AWrongScheduleIsRefusedWithItsCause) {
  const auto errors = [](absl::string_view schedule) {
    return LoadErrors(Yaml(absl::StrCat("at: {'", schedule, "': {}}")));
  };
  EXPECT_THAT(errors("02:00"), HasSubstr("is not a schedule"));
  EXPECT_THAT(errors("0 24 * * *"), HasSubstr("from 0 to 23"));
  EXPECT_THAT(errors("*/0 * * * *"), HasSubstr("minute"));
  EXPECT_THAT(errors("0 0 30 feb *"), HasSubstr("never comes"));
}

TEST(Dates, ADelayMayBeOne) {
  Scenario offer(R"yaml(
    timezone: Europe/Berlin
    context: {ends: '1970-01-03T08:00'}
    delays: {ending: ends}
    initial: early
    states:
      early: {after: {'1970-01-02T00:00:00Z': open}}
      open: {after: {ending: closed}}
      closed: {on: {again: open}})yaml");
  EXPECT_EQ(offer.Do("advance 1d").instance().timers(0).due_time().seconds(), 2 * 86400 + 7 * 3600);
  EXPECT_EQ(offer.Do("advance 9d").Do("send again").Do("tick").states(), "closed");
}

}  // namespace
}  // namespace statehive
