// Delayed events, tags with a duration of their own, and stale events.
#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "tests/support/scenario.h"
#include "tests/support/test_world.h"

namespace statehive {
namespace {

using testing::HasSubstr;

constexpr absl::string_view kReminders = R"yaml(
    context: {log: []}
    on:
      set: {do: "raise('ring', {n: event.data.n}, {delay: event.data.in, id: event.data.id})"}
      unset: {do: cancel(event.data.id)}
      ring: {do: log.push(event.data.n)}
)yaml";

TEST(DelayedEvents, ComeInOrderAndCanBeCancelledOrReplacedInEveryKindOfMachine) {
  for (const char* machine : {"", "    stateTree: {}", "    behaviorTree: {wait: 1d}"}) {
    Scenario clock(absl::StrCat(kReminders, machine));
    clock.Do(R"(send set {"n": 1, "in": "3s"})").Do(R"(send set {"n": 2, "in": 1000, "id": "a"})");
    clock.Do(R"(send set {"n": 3, "in": "3s", "id": "b"})")
        .Do(R"(send set {"n": 4, "in": "2s", "id": "c"})");
    clock.Do(R"(send set {"n": 5, "in": "4s", "id": "a"})").Do(R"(send unset {"id": "c"})");
    EXPECT_EQ(clock.timers(), "raise/ring raise/b raise/a");
    EXPECT_EQ(clock.Do("advance 2999ms").variable("log"), "[]");
    EXPECT_EQ(clock.Do("advance 2s").variable("log"), "[1,3,5]");
  }
}

TEST(DelayedEvents, StandStillWhilePausedAndGoWithARestart) {
  Scenario clock(kReminders);
  clock.Do(R"(send set {"n": 1, "in": "1s"})").Do(R"(send set {"n": 2, "in": "3s"})");
  clock.Do("pause").Do("advance 1h").Do("resume").Do(R"(send set {"n": 3, "in": "2s"})");
  EXPECT_EQ(clock.Do("advance 2s").variable("log"), "[1,3]");
  EXPECT_EQ(clock.Do("restart").Do("advance 1m").variable("log"), "[]");
}

TEST(DelayedEvents, SurviveAMigration) {
  TestWorld world;
  world.Put(Yaml(kReminders));
  world.Create("test", "c");
  world.Send("c", "set", R"({"n": 1, "in": "5s"})");
  world.Put(Yaml(absl::StrCat(kReminders, "    after: {1d: {}}")));
  world.Migrate("c");
  world.Advance("5s");
  EXPECT_EQ(world.Get("c").variable("log"), "[1]");
}

TEST(DelayedEvents, OneThatFailsDoesNotTakeTheOthersWithIt) {
  Scenario clock(R"yaml(
    context: {n: 0}
    entry: {do: "raise('bad', {}, {delay: 1000}); raise('good', {}, {delay: 2000})"}
    on: {bad: {do: n.a.b}, good: {do: n += 1}}
    onFault: broken
    initial: fine
    states: {fine: {}, broken: {}})yaml");
  EXPECT_EQ(clock.Do("advance 2s").states(), "broken");
  EXPECT_EQ(clock.variable("n"), "1");
}

TEST(DelayedEvents, TenThousandFireInOrderWhetherOrNotTheyAreDueTogether) {
  for (const char* delay : {"1000", "1 + n * 7919 % 9973"}) {
    Scenario clock(absl::StrCat(R"yaml(
      context: {rung: 0, last: -1, disorder: 0}
      on:
        ring: {do: 'const at = now() * 1e4 + event.data.n; disorder += at < last; last = at; rung += 1'}
        more: {do: "raise('ring', {}, {delay: 1})"}
        load: {do: "for (let n = 0; n < 10000; n++) raise('ring', {n}, {id: 'r' + n, delay: )yaml",
                                delay, "})\"}"));
    ASSERT_EQ(clock.Do("send load").message(), "");
    EXPECT_THAT(clock.Do("send more").message(), HasSubstr("limit of 10000 delayed events"));
    EXPECT_EQ(clock.Do("advance 10s").variable("rung"), "10000");
    EXPECT_EQ(clock.variable("disorder"), "0");
  }
}

TEST(DelayedEvents, ALoopWithNoDelayIsAFault) {
  Scenario loop("on: {go: {do: \"raise('go', {}, {delay: 0})\"}}");
  EXPECT_EQ(loop.Do("send go").Do("advance 1s").status(), "faulted");
}

TEST(TagDurations, OverrideTheRuleOrNeedNone) {
  Scenario player(R"yaml(
    context: {ended: 0}
    tagRules: {Poison: {duration: 10s}, Stun: {onRemove: ended += 1}}
    on:
      hit: {do: "addTag('Poison', '2s'); addTag('Stun', 3000)"}
      knock: {do: addTag('Stun')})yaml");
  EXPECT_EQ(player.Do("send hit").instance().tag_details().at("Stun").expire_time().seconds(), 3);
  EXPECT_EQ(player.Do("advance 2s").tags(), "Stun");
  EXPECT_EQ(player.Do("advance 1s").tags(), "");
  EXPECT_EQ(player.variable("ended"), "1");
  EXPECT_EQ(player.Do("send hit").Do("send knock").Do("advance 1m").tags(), "Stun");
  EXPECT_EQ(player.Do("send hit").Do("tag -Stun -Poison").timers(), "");
}

TEST(Sequences, AnEventThatIsNotNewerIsStale) {
  TestWorld world;
  world.Put(Yaml("{context: {n: 0}, on: {add: {do: n += 1}, bad: {do: n.a.b}}}"));
  world.Create("test", "c");
  const auto send = [&](absl::string_view event, std::string source, int64_t sequence) {
    return world.Apply({Command::Kind::kEvent, "c", event, Value(), 0,
                        std::make_shared<Command::Extras>(
                            Command::Extras{.source = std::move(source), .sequence = sequence})});
  };
  EXPECT_EQ(send("add", "a", 0).outcome(), v1::OUTCOME_APPLIED);
  EXPECT_EQ(send("add", "a", 0).outcome(), v1::OUTCOME_STALE);
  EXPECT_EQ(send("add", "b", 0).outcome(), v1::OUTCOME_APPLIED);
  EXPECT_THAT(send("other", "a", 5).changes(), testing::IsEmpty());
  EXPECT_EQ(send("add", "a", 4).outcome(), v1::OUTCOME_STALE);
  EXPECT_EQ(send("bad", "a", 9).outcome(), v1::OUTCOME_ERROR);
  EXPECT_EQ(send("add", "a", 9).outcome(), v1::OUTCOME_APPLIED);
  constexpr int64_t kNanoseconds = 1'800'000'000'000'000'000;
  EXPECT_EQ(send("add", "a", kNanoseconds).outcome(), v1::OUTCOME_APPLIED);
  EXPECT_EQ(send("add", "a", kNanoseconds + 1).outcome(), v1::OUTCOME_APPLIED);
  EXPECT_EQ(send("add", "a", kNanoseconds).outcome(), v1::OUTCOME_STALE);
  for (int source = 0; source < 999; ++source) send("add", absl::StrCat(source), 1);
  EXPECT_EQ(send("add", "a", 1).outcome(), v1::OUTCOME_STALE);
  EXPECT_EQ(send("add", "b", 0).outcome(), v1::OUTCOME_APPLIED) << "it was silent longest";
}

}  // namespace
}  // namespace statehive
