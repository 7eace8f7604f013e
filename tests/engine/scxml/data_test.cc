#include "tests/engine/scxml/charts.h"

namespace statehive {
namespace {

TEST(ScxmlData, LateDataIsBoundOnFirstEntryOnly) {
  Scenario chart(Scxml(R"(<state id="a"><transition event="go" target="b"/></state>
    <state id="b"><datamodel><data id="n" expr="10"/></datamodel>
      <onentry><assign location="n" expr="n + 1"/></onentry>
      <transition event="go" target="b"/></state>)",
                       "binding='late'"));
  EXPECT_EQ(chart.variable("n"), "undefined");
  EXPECT_EQ(chart.Do("send go").Do("send go").variable("n"), "12");
}

TEST(ScxmlData, VariablesGivenAtCreationReplaceFirstValues) {
  const Scenario chart(
      Scxml(R"(<datamodel><data id="a" expr="1"/><data id="b" expr="a * 2"/></datamodel>)"),
      {.variables = R"({"a": 4})"});
  EXPECT_EQ(chart.variable("b"), "8");
}

TEST(ScxmlData, ContentIsJsonOrElseText) {
  EXPECT_EQ(LoggedOnEntry("<log expr='a'/><log expr='b'/>",
                          R"(<datamodel><data id="a"> {"x": [1]} </data><data id="b"> two
    words </data></datamodel>)"),
            R"({"x":[1]} "two words")");
}

TEST(ScxmlData, AnErrorEndsOnlyItsOwnBlockAndChangesNothing) {
  const Scenario chart(
      Scxml(R"(<datamodel><data id="bad" expr="null.x"/><data id="n" expr="1"/></datamodel>
    <state id="s">
      <onentry><assign location="n" expr="bad.x"/><log label="never"/></onentry>
      <onentry><script>n = bad.x</script></onentry>
      <onentry><foreach array="[1, 2]" item="i"><log expr="i"/><assign location="missing" expr="1"/></foreach><log label="never"/></onentry>
      <transition event="error.execution"><log label="error"/></transition></state>)"));
  EXPECT_EQ(Logged(chart), "1 error error error error");
  EXPECT_EQ(chart.variable("n"), "1");
}

TEST(ScxmlData, AFaultyConditionIsFalseAndRaisesAnError) {
  EXPECT_EQ(LoggedOnEntry("<if cond='null.x'><log label='then'/><elseif cond='true'/><log "
                          "label='elseif'/><else/><log label='else'/></if>"),
            R"(elseif "error.execution")");
}

TEST(ScxmlData, ForeachNeedsAnArrayAndALegalItem) {
  EXPECT_EQ(LoggedOnEntry("<foreach array='7' item='i'/><log label='never'/>"),
            R"("error.execution")");
  EXPECT_EQ(LoggedOnEntry("<foreach array='[1]' item='1x'><log label='never'/></foreach>"),
            R"("error.execution")");
}

TEST(ScxmlData, SystemVariablesAreBoundAndReadOnly) {
  EXPECT_EQ(LoggedOnEntry("<log expr='typeof _event'/><log expr=\"_ioprocessors.scxml.location == "
                          "'#_scxml_' + _sessionid\"/>"),
            R"("undefined" true)");
  EXPECT_EQ(LoggedOnEntry("<script>_sessionid = 1</script>"), R"("error.execution")");
  EXPECT_EQ(LoggedOnEntry("<assign location='_ioprocessors.scxml' expr='1'/>"),
            R"("error.execution")");
}

TEST(ScxmlData, EveryEventHasAllTheFieldsAndLastsThroughEventlessTransitions) {
  Scenario chart(Scxml(R"-(<state id="a"><transition event="go" target="b"/></state>
    <state id="b"><transition target="c"><log expr="Object.keys(_event).join()"/><log expr="[_event.type, _event.data.n]"/></transition></state><state id="c"/>)-"));
  EXPECT_EQ(Logged(chart.Do(R"(send go {"n": 3})")),
            R"("name,type,sendid,origin,origintype,invokeid,data" ["external",3])");
}

TEST(ScxmlData, AnUnhandledEventChangesNothing) {
  Scenario chart(
      Scxml("<state id='s'><transition event='x' cond='_event.data.ok' target='s'/></state>"));
  EXPECT_EQ(chart.Do("send y").outcome(), v1::OUTCOME_UNHANDLED);
  EXPECT_TRUE(chart.changes().empty());
  EXPECT_EQ(chart.Do(R"(send x {"ok": false})").outcome(), v1::OUTCOME_GUARD_REFUSED);
}

TEST(ScxmlData, ScriptsShareTheirGlobalsAndFunctions) {
  const Scenario chart(Scxml(R"-(<script>
      var calls = 0
      const base = 2
      function power(n) { calls++; var less = n - 1; return n == 0 ? 1 : base * power(less) }
      var twice = function(n) { last = n; return 2 * n }
    </script>
    <state id="s"><onentry><log expr="twice(power(4))"/><log expr="[typeof less, typeof power]"/></onentry></state>)-"));
  EXPECT_EQ(Logged(chart), R"(32 ["undefined","function"])");
  EXPECT_EQ(chart.variable("calls"), "5");
  EXPECT_EQ(chart.variable("last"), "16");
}

}  // namespace
}  // namespace statehive
