#include "tests/engine/scxml/charts.h"

namespace statehive {
namespace {

TEST(ScxmlStates, DescriptorsMatchWholeTokensByPrefixInDocumentOrder) {
  Scenario chart(Scxml(R"(<state id="s">
    <transition event="door"><log label="door"/></transition>
    <transition event="door.open"><log label="never"/></transition>
    <transition event="a.* b."><log label="a-or-b"/></transition>
    <transition event=".*"><log label="any"/></transition></state>)"));
  EXPECT_EQ(Logged(chart.Do("send door.open")), "door");
  EXPECT_EQ(Logged(chart.Do("send doors")), "any");
  EXPECT_EQ(Logged(chart.Do("send a")), "a-or-b");
  EXPECT_EQ(Logged(chart.Do("send b.c.d")), "a-or-b");
}

TEST(ScxmlStates, OnlyAnInternalTransitionFromACompoundStateStaysInIt) {
  Scenario chart(Scxml(R"(<state id="outer"><onexit><log label="exit"/></onexit>
    <transition event="in" type="internal" target="inner"/>
    <transition event="out" target="inner"/>
    <transition event="self" type="internal" target="outer"/>
    <state id="inner"/></state>)"));
  EXPECT_EQ(chart.Do("send in").moves(), "-inner +inner");
  EXPECT_EQ(chart.Do("send out").moves(), "-inner -outer +outer +inner");
  EXPECT_EQ(Logged(chart.Do("send self")), "exit");
}

TEST(ScxmlStates, ATransitionBetweenRegionsLeavesTheParallelState) {
  Scenario chart(Scxml(R"(<parallel id="p">
    <transition event="in" type="internal" target="a"/>
    <state id="a"><transition event="across" target="b"/></state><state id="b"/></parallel>)"));
  EXPECT_EQ(chart.Do("send across").moves(), "-b -a -p +p +a +b");
  EXPECT_EQ(chart.Do("send in").moves(), "-b -a -p +p +a +b");
}

TEST(ScxmlStates, ARegionWithNoTransitionOffersThatOfItsAncestorOnce) {
  Scenario chart(Scxml(R"(<parallel id="p"><transition event="go"><log label="p"/></transition>
    <state id="a"><transition event="go"><log label="a"/></transition></state>
    <state id="b"/><state id="c"/></parallel>)"));
  EXPECT_EQ(Logged(chart.Do("send go")), "a p");
}

TEST(ScxmlStates, AHistorysDefaultRunsAfterItsParentsEntryAndOnlyWithNoMemory) {
  Scenario chart(Scxml(R"(<state id="off"><transition event="on" target="h"/></state>
    <state id="on"><onentry><log label="on"/></onentry><transition event="off" target="off"/>
      <history id="h"><transition target="two"><log label="default"/></transition></history>
      <state id="one"/>
      <state id="two"><onentry><log label="two"/></onentry></state></state>)"));
  EXPECT_EQ(Logged(chart.Do("send on")), "on default two");
  EXPECT_EQ(Logged(chart.Do("send off").Do("send on")), "on two");
}

TEST(ScxmlStates, DoneEventsCarryDataAndCompleteAParallelState) {
  Scenario chart(Scxml(R"(<parallel id="p">
    <transition event="done"><log expr="[_event.name, _event.type, _event.data]"/></transition>
    <state id="a"><final><donedata><content>[1]</content></donedata></final></state>
    <state id="b"><final/></state></parallel>)"));
  EXPECT_EQ(
      Logged(chart),
      R"(["done.state.a","platform",[1]] ["done.state.b","platform",null] ["done.state.p","platform",null])");
}

TEST(ScxmlStates, ATopLevelFinalStateEndsTheInstanceAndItsTimers) {
  Scenario chart(Scxml(R"(<transition event="end" target="the.end"/>
    <state id="s"><onentry><send event="late" delay="1s"/></onentry></state>
    <final id="the.end"><onexit><log label="bye"/></onexit></final>)"));
  EXPECT_EQ(Logged(chart.Do("send end")), "bye");
  EXPECT_EQ(chart.status(), "succeeded");
  EXPECT_EQ(chart.states(), "the.end");
  EXPECT_EQ(chart.timers(), "");
}

TEST(ScxmlStates, TheBudgetStopsEveryKindOfLoop) {
  const auto refusal = [](absl::string_view body) {
    Scenario chart(
        Scxml(absl::StrCat("<state id='idle'><transition event='go' target='s'/></state>", body)));
    EXPECT_EQ(chart.Do("send go").states(), "idle");
    return chart.message();
  };
  EXPECT_THAT(refusal("<state id='s'><transition target='s'/></state>"),
              HasSubstr("s --(always)--> s"));
  EXPECT_THAT(refusal("<state id='s'><onentry><send event='again'/></onentry><transition "
                      "event='again' target='s'/></state>"),
              HasSubstr("\"again\""));
  EXPECT_THAT(refusal("<state id='s'><onentry><script>while (true) {}</script></onentry></state>"),
              HasSubstr("budget"));
  EXPECT_THAT(refusal("<state id='s'><transition cond='null.x' target='idle'/></state>"),
              HasSubstr("budget"));
}

TEST(ScxmlStates, MigrationKeepsTheIdsBelowARenamedStateAndBindsNewData) {
  TestWorld world;
  world.Put(Scxml("<state id='a-long-name'><state id='x'/><state id='y'/></state>", "initial='y'"));
  world.Create("test", "1");
  world.Put(
      Scxml("<datamodel><data id='n' expr='1 + 1'/></datamodel><state id='b'><state id='x'/><state "
            "id='y'/></state>"));
  const Report moved = world.Migrate("1", {{"a-long-name", "b"}});
  EXPECT_EQ(moved.states(), "y");
  EXPECT_EQ(moved.variable("n"), "2");
}

}  // namespace
}  // namespace statehive
