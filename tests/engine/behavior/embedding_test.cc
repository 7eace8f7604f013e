// A tree as the task of another machine.
#include "tests/engine/behavior/trees.h"

namespace statehive {
namespace {

DefinitionSource WithTree(absl::string_view yaml, absl::string_view node) {
  DefinitionSource source = Yaml(yaml);
  source.files.push_back(Xml(node).files.front());
  return source;
}

constexpr char kHostChart[] = R"(
  id: host
  context: {n: 1, result: null}
  initial: working
  states:
    working:
      invoke: {file: test.xml, input: {n: {expr: n * 10}}, output: result, onDone: done, onError: broken}
      on: {leave: away}
    away: {on: {back: working}}
    done: {}
    broken: {})";

TEST(Embedded, TheTreesEndCompletesTheTask) {
  const DefinitionSource source = WithTree(
      kHostChart, "<Sequence><Script code='n += 1'/><Sleep msec='100'/><A n='{n}'/></Sequence>");
  RunningTree chart(source);
  EXPECT_EQ(chart.Do("advance 200ms").states(), "working");
  EXPECT_EQ(chart.input(), R"({"n":11})");
  EXPECT_EQ(chart.Succeed("A").states(), "done");
  EXPECT_EQ(StructAsJson(chart.instance().variables()), R"({"n":1,"result":{"n":11}})");

  RunningTree failing(source);
  failing.Do("advance 200ms");
  EXPECT_EQ(failing.Fail("A").states(), "broken");
}

TEST(Embedded, LeavingTheStateHaltsTheTreeAndComingBackStartsItAfresh) {
  RunningTree chart(WithTree(kHostChart, R"(<Sequence><RunOnce><A n="{n}"/></RunOnce>
      <Timeout msec="500"><B/></Timeout></Sequence>)"));
  EXPECT_EQ(chart.Succeed("A", R"({"n": 99})").tasks(), "B");
  EXPECT_EQ(chart.Do("send leave").tasks(), "");
  EXPECT_EQ(chart.timers(), "");
  EXPECT_EQ(chart.Do("send back").Do("tick").tasks(), "A");
  EXPECT_EQ(chart.input(), R"({"n":10})");
}

TEST(Embedded, InAStateTreeItSeesTheGuardsAndObeysATimeout) {
  const DefinitionSource source = WithTree(R"(
    context: {hp: 9}
    guards: {Healthy: hp > 5}
    stateTree:
      children:
        - {name: work, tasks: [{file: test.xml, timeout: 1s}], transitions: [{on: failed, target: next}]}
        - {name: rest})",
                                           "<ReactiveSequence><Healthy/><A/></ReactiveSequence>");
  RunningTree hurt(source);
  EXPECT_EQ(hurt.tasks(), "A");
  EXPECT_EQ(hurt.Set(R"({"hp": 1})").states(), "rest");
  RunningTree late(source);
  EXPECT_EQ(late.Do("advance 2s").states(), "rest");
  EXPECT_EQ(late.tasks(), "");
}

TEST(Embedded, TreesNestAndNativeOnesKeepTheirContextToThemselves) {
  DefinitionSource source =
      WithTree("behaviorTree: {Sequence: [{file: mid.yaml}, C]}", "<A v='{v}'/>");
  source.files.push_back({"mid.yaml", R"(
    context: {own: 4}
    behaviorTree: {Sequence: [{file: test.xml, input: {v: {expr: own}}}, {wait: 1s}]})"});
  RunningTree tree(source);
  EXPECT_EQ(tree.Do("tick 2").states(), "mid");
  EXPECT_EQ(tree.input(), R"({"v":4})");
  EXPECT_EQ(tree.variable("own"), "undefined");
  EXPECT_EQ(tree.Succeed("A").Do("advance 1100ms").states(), "C");
}

TEST(Embedded, GoesOnThroughAMigration) {
  TestWorld world;
  world.Put(WithTree(kHostChart, "<Sequence><A/><B/></Sequence>"));
  world.Create("host", "h");
  world.Advance("1s");
  world.Put(WithTree(kHostChart, "<Sequence><First/><A/><C/></Sequence>"));
  world.Succeed("h", world.Migrate("h").instance().tasks(0).id());
  world.Advance("1s");
  EXPECT_EQ(world.Get("h").tasks(), "C");
}

TEST(Embedded, AFileMustExistLoadAndNotBeItsOwnTask) {
  EXPECT_THAT(LoadErrors(Yaml("behaviorTree: {file: test.yaml}")),
              HasSubstr("cannot be recursive"));
  DefinitionSource source = Yaml("invoke: {file: chart.yaml}");
  EXPECT_THAT(LoadErrors(source), HasSubstr(R"(test.yaml:1:16: no file "chart.yaml")"));
  source.files.push_back({"chart.yaml", "states: {a: {}}"});
  EXPECT_THAT(LoadErrors(source), HasSubstr("chart.yaml:1:1: the chart has states but no initial"));
}

}  // namespace
}  // namespace statehive
