// Commands that must be refused whole, and not be half applied, mistaken for another, or wrongly
// reported as applied.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/support/scenario.h"
#include "tests/support/test_world.h"

namespace statehive {
namespace {

using ::testing::HasSubstr;

TEST(Refusals, ACommandThatFailsDoesNotCreateItsMissingInstance) {
  TestWorld world;
  world.Put(Yaml("{id: box, context: {n: null}, on: {open: {do: n = 1}, jam: {do: n = n.a.b}}}"));
  const auto send = [&](absl::string_view event) {
    const Command::Extras extras = {.create_if_missing = Command::Creation{"box"}};
    return world.Apply(
        {Command::Kind::kEvent, "b", event, {}, 0, std::make_shared<Command::Extras>(extras)});
  };
  const Report failed = send("jam");
  EXPECT_EQ(failed.outcome(), v1::OUTCOME_ERROR);
  EXPECT_TRUE(failed.changes().empty());
  EXPECT_FALSE(world.Get("b").exists());
  EXPECT_EQ(send("open").changes().size(), 2);
}

TEST(Refusals, ClientsCannotForgeATimerOrACompletion) {
  Scenario job(
      "{id: m, initial: a, states: {a: {invoke: {src: J, id: j, onDone: b}, after: {5s: b}}, b: "
      "{}}}");
  EXPECT_EQ(job.Do("send xstate.done.actor.j").outcome(), v1::OUTCOME_UNHANDLED);
  EXPECT_EQ(job.Do("send xstate.after.5s.m.a").outcome(), v1::OUTCOME_UNHANDLED);
  EXPECT_EQ(job.Do("complete J success").states(), "b");
}

TEST(Refusals, AMigrationSaysWhenItsMapIsMistypedOrItHadNothingToDo) {
  TestWorld world;
  world.Put(Yaml("{id: m, initial: yellow, states: {yellow: {}}}"));
  world.Create("m", "i");
  EXPECT_THAT(world.Migrate("i").message(), HasSubstr("on version 1 already"));
  world.Put(Yaml("{id: m, initial: yellow, states: {yellow: {}, amber: {}}}"));
  EXPECT_THAT(world.Migrate("i", {{"yelow", "amber"}}).message(),
              HasSubstr(R"(did you mean "yellow"?)"));
  EXPECT_EQ(world.Get("i").instance().version(), 1);
}

TEST(Refusals, AnInvariantBlocksNeitherAPauseNorARestartAfterAMigration) {
  Scenario late("invariants: [now() < 1000]");
  EXPECT_EQ(late.Do("advance 2s").Do("pause").status(), "paused");

  TestWorld world;
  world.Put(Yaml("id: m"));
  world.Create("m", "i");
  world.Put(Yaml("{id: m, context: {owner: null}, invariants: [owner != null]}"));
  world.Migrate("i", {}, R"({"owner": "ops"})");
  EXPECT_EQ(world.Operate("i", Control::kRestart).outcome(), v1::OUTCOME_APPLIED);
}

TEST(Refusals, CodeInThePlaceOfANameGetsAWarning) {
  EXPECT_THAT(LoadWarnings(Yaml("{context: {n: 0}, entry: n += 1}")), HasSubstr("write {do: …}"));
  EXPECT_THAT(LoadWarnings(Yaml("on: {go: {guard: n > 0}}")), HasSubstr("write `if:`"));
  EXPECT_EQ(LoadWarnings(Yaml("on: {go: {guard: 'n > 0'}}")), "");
}

}  // namespace
}  // namespace statehive
