#include "tests/engine/scxml/charts.h"

namespace statehive {
namespace {

// A state that invokes `child`, logs each event, and is left on "leave".
DefinitionSource Invoking(absl::string_view child, absl::string_view attributes = "id='kid'",
                          absl::string_view beside = "") {
  return Scxml(
      absl::StrCat(R"(<datamodel><data id="n" expr="5"/></datamodel><state id="s"><invoke )",
                   attributes, "><content>", ScxmlText(child), "</content>", beside, R"(</invoke>
    <transition event="leave" target="left"/>
    <transition event="tell"><send event="hello" target="#_kid"/></transition>
    <transition event="*"><log expr="[_event.name, _event.invokeid, _event.data]"/></transition>
    </state><state id="left"><transition event="*"><log label="too-late"/></transition></state>)"));
}

constexpr absl::string_view kSlowChild = R"(<state id="w">
  <onentry><send event="end" delay="10s"/></onentry>
  <onexit><log label="child-exit"/><send event="bye" target="#_parent"/></onexit>
  <transition event="end" target="f"/></state><final id="f"/>)";

TEST(ScxmlInvoke, ParamsSetOnlyDeclaredDataAndDoneDataComesBack) {
  const Scenario chart(Invoking(R"(<datamodel><data id="n" expr="0"/></datamodel>
    <final><donedata><content expr="[n + 1, typeof other]"/></donedata></final>)",
                                "id='kid' namelist='n'", "<param name='other' expr='1'/>"));
  EXPECT_EQ(Logged(chart), R"(["done.invoke.kid","kid",[6,"undefined"]])");
}

TEST(ScxmlInvoke, LeavingTheStateCancelsTheChildAndDropsWhatItThenSends) {
  Scenario chart(Invoking(kSlowChild));
  EXPECT_EQ(Logged(chart.Do("send leave")), "child-exit");
  EXPECT_EQ(chart.timers(), "");
}

TEST(ScxmlInvoke, AChildAnswersAtTheOriginAndAFinishedOneCannotBeReached) {
  Scenario chart(Invoking(
      R"(<state id="w"><transition event="hello" target="f"><send event="hi" targetexpr="_event.origin"/></transition></state><final id="f"/>)"));
  EXPECT_EQ(Logged(chart.Do("send tell")), R"(["hi","kid",null] ["done.invoke.kid","kid",null])");
  EXPECT_THAT(Logged(chart.Do("send tell")), HasSubstr("error.communication"));
}

TEST(ScxmlInvoke, AutoforwardCopiesEachExternalEvent) {
  Scenario chart(Invoking(
      R"(<state id="w"><transition event="x"><log expr="_event.data.n"/></transition></state>)",
      "autoforward='true'"));
  EXPECT_EQ(Logged(chart.Do(R"(send x {"n": 7})")), R"(7 ["x",null,{"n":7}])");
}

TEST(ScxmlInvoke, AnEmptyFinalizeCopiesValuesBack) {
  const Scenario chart(Invoking(
      R"(<state id="w"><onentry><send event="x" target="#_parent"><param name="n" expr="9"/></send></onentry></state>)",
      "namelist='n'", "<finalize/>"));
  EXPECT_EQ(chart.variable("n"), "9");
}

TEST(ScxmlInvoke, AChildIsRolledBackWithItsParent) {
  Scenario chart(Scxml(absl::StrCat(
      R"(<state id="s"><invoke autoforward="true"><content>)",
      ScxmlText(
          R"(<datamodel><data id="n" expr="0"/></datamodel><state id="w"><transition event="*"><log expr="++n"/></transition></state>)"),
      R"(</content></invoke><transition event="hang"><script>for (;;);</script></transition></state>)")));
  EXPECT_EQ(Logged(chart.Do("send count")), "1");
  EXPECT_EQ(chart.Do("send hang").outcome(), v1::OUTCOME_ERROR);
  EXPECT_EQ(Logged(chart.Do("send count")), "2");
}

TEST(ScxmlInvoke, APausePutsOffTheTimersOfAGrandchild) {
  TestWorld world;
  world.Put(Invoking(absl::StrCat("<state id='m'><invoke><content>", ScxmlText(kSlowChild),
                                  "</content></invoke></state>")));
  world.Create("test", "1");
  world.Operate("1", Control::kPause);
  world.Advance("1m");
  world.Operate("1", Control::kResume);
  EXPECT_EQ(Logged(world.Advance("9s")), "");
  EXPECT_EQ(Logged(world.Advance("1s")), "child-exit");
}

TEST(ScxmlInvoke, AnotherTypeIsARemoteTaskEvenInAChild) {
  Scenario chart(Invoking(R"(<state id="w">
    <invoke type="worker" src="Charge"><param name="cents" expr="250"/></invoke>
    <transition event="done.invoke" target="f"><log expr="_event.data.receipt"/></transition>
    <transition event="error.invoke" target="w"/></state><final id="f"/>)"));
  EXPECT_EQ(StructAsJson(chart.instance().tasks(0).input()), R"({"cents":250})");
  EXPECT_EQ(chart.Do("complete Charge failure").tasks(), "Charge");
  EXPECT_EQ(Logged(chart.Do(R"(complete Charge success {"receipt": 8})")),
            R"(8 ["done.invoke.kid","kid",null])");
  EXPECT_EQ(chart.tasks(), "");
}

TEST(ScxmlInvoke, AFailedTaskThatNothingHandlesIsAFault) {
  Scenario chart(Scxml("<state id='s'><invoke type='Charge'/></state>"));
  EXPECT_EQ(chart.Do("complete Charge failure").status(), "faulted");
}

TEST(ScxmlInvoke, AComputedSourceChoosesAmongTheFilesThatTheChartNames) {
  DefinitionSource source =
      Scxml(R"(<datamodel><data id="which" expr="'file:absent.scxml'"/></datamodel>
    <state id="s"><invoke srcexpr="which"/>
      <transition event="go" target="s"><assign location="which" expr="'file:kid.scxml'"/></transition>
      <transition event="*"><log expr="_event.name"/></transition></state>)");
  source.files.push_back({"kid.scxml", ScxmlText("<final/>")});
  Scenario chart(source);
  EXPECT_EQ(Logged(chart), R"("error.execution")");
  EXPECT_EQ(Logged(chart.Do("send go")), R"("done.invoke.s.2")");
}

TEST(ScxmlInvoke, ARunningChildMigratesOnlyWithItsShapeUnchanged) {
  TestWorld world;
  world.Put(Invoking(kSlowChild));
  world.Create("test", "1");
  world.Put(Invoking(absl::StrCat(kSlowChild, "<state id='extra'/>")));
  EXPECT_THAT(world.Migrate("1").message(), HasSubstr("running child"));
  world.Put(Invoking(kSlowChild, "id='kid' autoforward='true'"));
  EXPECT_EQ(world.Migrate("1").instance().version(), 3);
  EXPECT_THAT(Logged(world.Advance("10s")), HasSubstr("done.invoke.kid"));
}

}  // namespace
}  // namespace statehive
