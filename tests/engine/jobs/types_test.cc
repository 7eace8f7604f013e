// `contextTypes`, `events` and `imports`.
#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "tests/support/scenario.h"
#include "tests/support/test_world.h"

namespace statehive {
namespace {

using testing::HasSubstr;

constexpr absl::string_view kLift = R"yaml(
    id: lift
    context: {floor: 0, last: null, stops: []}
    contextTypes:
      floor: {type: integer, minimum: 0, maximum: 9}
      mode: {enum: [auto, manual], default: auto}
      stops: {items: {properties: {at: integer, wait: {type: number, default: 5}}, additionalProperties: false}}
    events:
      call: {floor: {type: integer, minimum: 0, maximum: 9}, urgent: {type: boolean, default: false}}
    on:
      call: {do: last = event.data}
      up: {do: floor += event.data.by}
      relay: {do: "raise('call', event.data)"})yaml";

TEST(Types, EventDataGetsItsDefaultsOrIsRefusedWithItsPath) {
  Scenario lift(kLift);
  EXPECT_EQ(lift.Do(R"(send call {"floor": 2})").variable("last"), R"({"floor":2,"urgent":false})");
  EXPECT_THAT(lift.Do("send call").message(), HasSubstr("data.floor is missing"));
  EXPECT_THAT(lift.Do(R"(send call {"floor": 10})").message(),
              HasSubstr("data.floor must be at most 9, not 10"));
  EXPECT_THAT(lift.Do(R"(send call {"floor": 1.5})").message(),
              HasSubstr("of the type integer, not 1.5"));
  EXPECT_THAT(lift.Do(R"(send relay {"floor": "2"})").message(), HasSubstr("data.floor must be"));
}

TEST(Types, VariablesAreCheckedWhoeverWritesThem) {
  Scenario lift(kLift);
  EXPECT_EQ(lift.variable("mode"), R"("auto")");
  EXPECT_THAT(lift.Do(R"(set {"mode": "off"})").message(),
              HasSubstr("must be one of auto, manual"));
  EXPECT_THAT(lift.Do(R"(send up {"by": 10})").message(),
              HasSubstr("the variable floor must be at most 9"));
  EXPECT_EQ(lift.Do(R"(set {"stops": [{"at": 1}]})").variable("stops"), R"([{"at":1,"wait":5}])");
  EXPECT_THAT(lift.Do(R"(set {"stops": [{"at": 1}, {}]})").message(),
              HasSubstr("stops[1].at is missing"));
  EXPECT_THAT(lift.Do(R"(set {"stops": [{"at": 1, "x": 1}]})").message(),
              HasSubstr("may not have the member"));
}

TEST(Types, AVariableWithNoDefaultIsNeededAtCreationAndMigration) {
  TestWorld world;
  world.Put(Yaml("contextTypes: {a: string}"));
  EXPECT_THAT(world.Create("test", "t").message(), HasSubstr("a is missing"));
  world.Create("test", "t", R"({"a": "x"})");
  world.Put(Yaml("contextTypes: {a: number, b: boolean}"));
  EXPECT_THAT(world.Migrate("t", {}, R"({"b": true})").message(),
              HasSubstr("a must be of the type number"));
  EXPECT_EQ(world.Migrate("t", {}, R"({"a": 1, "b": true})").instance().version(), 2);
}

TEST(Types, WrongDataFromAnotherInstanceGoesBackToItsSender) {
  TestWorld world;
  world.Put(Yaml(kLift));
  world.Put(
      Yaml("{context: {why: null}, entry: {do: \"send('l', 'call')\"}, on: {statehive.undelivered: "
           "{do: why = event.data.reason}}}"));
  world.Create("lift", "l");
  EXPECT_EQ(world.Create("test", "button").variable("why"), R"("invalid")");
  EXPECT_EQ(world.Get("l").status(), "running");
}

std::string TypeWarnings(absl::string_view code) {
  const auto loaded = LoadDefinition(Yaml(absl::StrCat(R"yaml(
    contextTypes: {hp: integer, mode: {enum: [auto, manual]}, name: string, at: {properties: {x: number}}}
    events: {hit: {damage: number}}
    on: {hit: {do: ")yaml",
                                                       code, "\"}}")),
                                     {});
  std::string text(loaded.status().message());
  for (size_t at = 0; loaded.ok() && at < loaded->warnings.size(); ++at)
    text += loaded->warnings[at].message;
  return text;
}

TEST(Types, CodeIsCheckedAgainstThem) {
  EXPECT_THAT(TypeWarnings("hp -= event.data.damge"), HasSubstr(R"(did you mean "damage")"));
  EXPECT_THAT(TypeWarnings("hp = name"), HasSubstr("hp must be of the type integer, not string"));
  EXPECT_THAT(TypeWarnings("hp += 'x'"), HasSubstr("not string"));
  EXPECT_THAT(TypeWarnings("if (mode == 'atuo') hp = 1"), HasSubstr("cannot occur"));
  EXPECT_THAT(TypeWarnings("hp = name * 2"), HasSubstr("name is used as a number"));
  EXPECT_THAT(TypeWarnings("at.y = 1"), HasSubstr(R"(at has no member "y")"));
  EXPECT_THAT(TypeWarnings("raise('hit', {})"), HasSubstr(R"(lacks "damage")"));
  EXPECT_EQ(TypeWarnings(
                "hp -= event.data.damage; name += hp; if (mode != null) hp = name.length;"
                "[1].forEach(at => at.y); raise('hit', {damage: -at.x}); at.hasOwnProperty('z')"),
            "");
}

DefinitionSource Importing(absl::string_view main, absl::string_view speed = "2") {
  DefinitionSource source = Yaml(main);
  source.files.push_back({"lib/base.yaml", absl::StrCat("{constants: {SPEED: ", speed,
                                                        ", LIMIT: 5}, context: {x: 0}}")});
  source.files.push_back({"lib/moves.yaml", R"yaml(
    imports: [base.yaml, moves.yaml]
    guards: {far: x > LIMIT}
    actions: {step: {do: x += SPEED}}
    tagRules: {Slow: {duration: 1s}}
    systems: [{name: drag, with: [Slow], every: 1s, do: x -= 1}]
    subtrees: {rest: {if: x > 0, tags: [Resting]}, unused: {}})yaml"});
  source.files.push_back({"lib/tree.yaml", "subtrees: {walk: {do: x += 1}, broken: {do: y += 1}}"});
  return source;
}

TEST(Imports, BringEachKindOfPartAndTheFileItselfWins) {
  Scenario walker(Importing(R"yaml(
    imports: [lib/moves.yaml, lib/base.yaml]
    constants: {LIMIT: 3}
    on: {go: {actions: step}}
    stateTree:
      transitions: [{on: event, event: go, guard: far, target: camp}]
      children: [{name: road}, {name: camp, link: rest}])yaml"));
  EXPECT_EQ(walker.Do("send go").states(), "road");
  EXPECT_EQ(walker.Do("send go").tags(), "Resting");
  EXPECT_EQ(walker.Do("tag +Slow").Do("advance 5s").variable("x"), "3");
}

TEST(Imports, AMistakeIsReportedInTheFileThatHasIt) {
  const std::string tree = "{imports: [lib/base.yaml, lib/tree.yaml], behaviorTree: {SubTree: ";
  EXPECT_EQ(Scenario(Importing(tree + "walk}}")).Do("tick").variable("x"), "1");
  EXPECT_THAT(LoadErrors(Importing(tree + "broken}}")), HasSubstr("lib/tree.yaml:1:"));
  EXPECT_THAT(LoadErrors(Importing("imports: [lib/none.yaml]")), HasSubstr("no file"));
}

TEST(Imports, ConstantsFollowAMigration) {
  constexpr absl::string_view kWalker = "{imports: [lib/moves.yaml], on: {go: {actions: step}}}";
  TestWorld world;
  world.Put(Importing(kWalker));
  world.Create("test", "w");
  world.Put(Importing(kWalker, "10"));
  EXPECT_EQ(world.Send("w", "go").variable("x"), "2");
  world.Migrate("w");
  EXPECT_EQ(world.Send("w", "go").variable("x"), "12");
}

}  // namespace
}  // namespace statehive
