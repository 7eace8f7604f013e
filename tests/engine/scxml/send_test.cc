#include "tests/engine/scxml/charts.h"

namespace statehive {
namespace {

constexpr absl::string_view kTwoDelays = R"(<state id="s">
  <onentry><send event="late" delay="10s"/><send event="early" delay="2s"/></onentry>
  <transition event="*"><log expr="_event.name"/></transition></state>)";

TEST(ScxmlSend, TheInternalQueueDrainsBeforeTheExternalOne) {
  EXPECT_EQ(LoggedOnEntry("<send event='c'/><raise event='a'/><send event='d'/><send event='b' "
                          "target='#_internal'/>"),
            R"("a" "b" "c" "d")");
}

TEST(ScxmlSend, DelayedEventsComeAtTheirDeadlinesWithTheDataOfWhenTheyWereSent) {
  Scenario chart(Scxml(R"(<datamodel><data id="n" expr="1"/></datamodel><state id="s">
    <onentry><send event="b" delay="2s" namelist="n"/><assign location="n" expr="2"/>
      <send event="a" delayexpr="'.5s'" namelist="n"/></onentry>
    <transition event="*"><log expr="_event.name + _event.data.n"/></transition></state>)"));
  EXPECT_EQ(Logged(chart.Do("advance 1999ms")), R"("a2")");
  EXPECT_EQ(Logged(chart.Do("advance 1ms")), R"("b1")");
  EXPECT_EQ(chart.timers(), "");
}

TEST(ScxmlSend, AnEventCanCancelAnotherThatIsDueAtTheSameTime) {
  Scenario chart(Scxml(R"(<datamodel><data id="id"/></datamodel><state id="s">
    <onentry><send event="a" delay="1s"/><send event="b" delay="1s" idlocation="id"/><send event="c" delay="1s"/></onentry>
    <transition event="*"><log expr="_event.name"/><cancel sendidexpr="id"/></transition></state>)"));
  EXPECT_EQ(Logged(chart.Do("advance 1s")), R"("a" "c")");
}

TEST(ScxmlSend, APausePutsOffEveryDelayedEvent) {
  TestWorld world;
  world.Put(Scxml(kTwoDelays));
  world.Create("test", "1");
  world.Operate("1", Control::kPause);
  world.Advance("1m");
  world.Operate("1", Control::kResume);
  EXPECT_EQ(Logged(world.Advance("9s")), R"("early")");
  EXPECT_EQ(Logged(world.Advance("1s")), R"("late")");
}

TEST(ScxmlSend, ARestartForgetsDelayedEvents) {
  TestWorld world;
  world.Put(Scxml(kTwoDelays));
  world.Create("test", "1");
  world.Advance("5s");
  world.Operate("1", Control::kRestart);
  EXPECT_EQ(Logged(world.Advance("1m")), R"("early" "late")");
}

TEST(ScxmlSend, AFaultySendIsDroppedWithTheRightError) {
  for (const char* attributes : {"target='nowhere'", "type='http'", "namelist='missing'",
                                 "delayexpr='{}'", "target='#_internal' delay='1s'"}) {
    EXPECT_EQ(LoggedOnEntry(absl::StrCat("<send event='e' ", attributes, "/><log label='never'/>")),
              R"("error.execution")")
        << attributes;
  }
  EXPECT_EQ(LoggedOnEntry("<send event='e' targetexpr='undefined'/>"), R"("error.communication")");
  for (const char* target : {"#_parent", "#_scxml_other", "#_child"}) {
    EXPECT_EQ(LoggedOnEntry(absl::StrCat("<send event='e' target='", target, "'/>")),
              R"("error.communication")")
        << target;
  }
}

TEST(ScxmlSend, AnInstanceReachesAnotherAndCanAnswerItsOrigin) {
  TestWorld world;
  world.Put(Scxml(R"(<state id="s">
    <transition event="call"><send event="ping" targetexpr="'statehive:' + _event.data.to"><param name="n" expr="1"/></send></transition>
    <transition event="ping"><send event="pong" targetexpr="_event.origin"><param name="n" expr="_event.data.n + 1"/></send></transition>
    <transition event="pong"><log expr="[_sessionid, _event.origin, _event.data.n]"/></transition>
    <transition event="error.communication"><log expr="_event.data.to"/></transition></state>)"));
  world.Create("test", "a");
  world.Create("test", "b");
  const auto call = [&](absl::string_view json) {
    const std::string at_once = Logged(world.Send("a", "call", json));
    return at_once + Logged(world.Advance("1s"));
  };
  EXPECT_EQ(call(R"({"to": "b"})"), R"(["a","statehive:b",2])");
  EXPECT_EQ(call(R"({"to": "nobody"})"), R"("nobody")");
}

}  // namespace
}  // namespace statehive
