// Charts as they are written for Qt, Apache Commons and programs with actions of their own.
#include "tests/engine/scxml/charts.h"

namespace statehive {
namespace {

DefinitionSource ScxmlWith(absl::string_view body, const std::string& with,
                           absl::string_view attributes = "") {
  DefinitionSource source = Scxml(body, attributes);
  source.with_files = {{"with.yaml", with}};
  return source;
}

TEST(ScxmlOfOthers, AnElementOfAnotherNamespaceIsAnAction) {
  const Scenario chart(
      Scxml(R"(<state id='s'><onentry><qt:editorinfo x='1'/><lab:heat to='80'>slowly</lab:heat>
    <if cond='true'><lab:send/></if></onentry></state>)",
            "xmlns:lab='urn:lab'"));
  EXPECT_EQ(chart.actions(), "heat send");
  EXPECT_EQ(StructAsJson(chart.changes()[0].actions(0).params()),
            R"({"content":"slowly","to":"80"})");
  EXPECT_THAT(LoadWarnings(Scxml("<state id='s'><lab:rig/></state>")), HasSubstr("lab:rig"));
}

TEST(ScxmlOfOthers, BindingsStandInForTheHostProgram) {
  Scenario rig(ScxmlWith(R"(<datamodel><data id='heat' expr='1'/></datamodel>
    <state id='cold'><onentry><lab:warm by='4'/><send event='poll' delay='SOON'/></onentry>
      <transition event='poll' cond='isHot' target='hot'/>
      <transition event='poll' cond='!isAbove({mark: LIMIT})'><script>warm({}); raise('poll')</script></transition>
    </state><state id='hot'/>)",
                         R"(
context: {heat: 10}
constants: {LIMIT: 15}
delays: {SOON: 2s}
guards: {isHot: heat > LIMIT, isAbove: heat > params.mark}
actions: {warm: {do: heat += Number(params.by), params: {by: 1}}})"));
  EXPECT_EQ(rig.variable("heat"), "14");
  EXPECT_EQ(rig.Do("advance 2s").states(), "hot");
  EXPECT_EQ(rig.variable("heat"), "16");
}

TEST(ScxmlOfOthers, AnUnknownNameFailsOnlyWhenItIsReached) {
  for (const char* use :
       {"host.beep()", "host.n = 1", "host++", "beep()", "[].nope()", "new Host()"}) {
    const auto logged = [&](const char* reached) {
      return LoggedOnEntry(absl::StrCat("<script>console.log(1); if (", reached, ") ", use,
                                        "; console.log(2)</script>"));
    };
    EXPECT_EQ(logged("false"), "1 2") << use;
    EXPECT_EQ(logged("true"), R"(1 "error.execution")") << use;
  }
  EXPECT_THAT(LoadWarnings(Scxml("<script>beep()</script>")), HasSubstr("--with"));
}

TEST(ScxmlOfOthers, AWriteThatReachesOnlyACopyGetsAWarning) {
  EXPECT_THAT(LoadWarnings(Scxml("<script>var all = [{}]; var one = all[0]; one.n = 1</script>")),
              HasSubstr(R"("one" is a copy)"));
  EXPECT_EQ(
      LoadWarnings(Scxml("<script>var all = [{}]; all.forEach(one => { one.n = 1 })</script>")),
      "");
}

TEST(ScxmlOfOthers, AnotherDataModelLoadsIfItsExpressionsReadAsOurs) {
  EXPECT_EQ(LoadWarnings(Scxml("<state id='s'/>", "datamodel='lua'")), "");
  const DefinitionSource jexl = Scxml(R"(<datamodel><data id='n' expr='2'/></datamodel>
    <state id='a'><transition cond="n gt 1 and 'or' ne 'x'" target='b'/></state><state id='b'/>)",
                                      "datamodel='jexl'");
  EXPECT_THAT(LoadWarnings(jexl), HasSubstr("read as JavaScript"));
  EXPECT_EQ(Scenario(jexl).states(), "b");
  EXPECT_THAT(LoadErrors(Scxml("<script>local a = #b</script>", "datamodel='lua'")),
              HasSubstr(R"("lua" is not supported)"));
}

TEST(ScxmlOfOthers, TheNullDataModelHasInWithoutQuotesAndLogsText) {
  const DefinitionSource source = Scxml(
      R"x(<state id='a'><transition cond='In(a)' target='b'><log expr='on my way'/></transition></state>
    <state id='b'/>)x",
      "datamodel='null'");
  EXPECT_EQ(LoadWarnings(source), "");
  EXPECT_EQ(Logged(Scenario(source)), R"("on my way")");
  EXPECT_THAT(LoadWarnings(Scxml("<script>var n = 1</script>", "datamodel='null'")),
              HasSubstr("no expressions but In()"));
}

TEST(ScxmlOfOthers, ALogThatIsNotCodeIsTextIfTheChartNamesNoDataModel) {
  const char* content = "<log expr='pump is on'/><log expr='1 + 1'/><raise event='next'/>";
  EXPECT_EQ(LoggedOnEntry(content), R"("pump is on" 2 "next")");
  EXPECT_EQ(LoggedOnEntry(content, "<datamodel/>"), R"("error.execution")");
  const char* body = "<state><onentry><log expr='pump is on'/></onentry></state>";
  EXPECT_THAT(LoadWarnings(Scxml(body)), HasSubstr("logged as text"));
  EXPECT_THAT(LoadWarnings(Scxml(body, "datamodel='ecmascript'")), HasSubstr("error.execution"));
}

TEST(ScxmlOfOthers, ALogHasTheSameLayoutAsTextAndAsCode) {
  const auto load = [](const char* attributes) {
    return LoadDefinition(Scxml("<state><onentry><log expr='a random pet_name'/></onentry></state>",
                                attributes),
                          {})
        .value();
  };
  const LoadedDefinition code = load("datamodel='ecmascript'");
  for (const char* attributes : {"", "datamodel='null'", "qt:editorversion='4.1'"}) {
    const LoadedDefinition text = load(attributes);
    EXPECT_EQ(text.machine->layout().variables.size(), code.machine->layout().variables.size());
    EXPECT_EQ(text.machine->layout().row_words, code.machine->layout().row_words);
  }
}

TEST(ScxmlOfOthers, ContentThatLooksLikeCodeGetsAWarning) {
  const auto warnings = [](const char* content) {
    return LoadWarnings(
        Scxml(absl::StrCat("<datamodel><data id='d'>", content, "</data></datamodel>")));
  };
  for (const char* code : {" {size: 2}", "['a']", "function () { return 1 }"})
    EXPECT_THAT(warnings(code), HasSubstr("move it to `expr`")) << code;
  for (const char* value : {R"({"size": 2})", "function room"})
    EXPECT_EQ(warnings(value), "") << value;
}

TEST(ScxmlOfOthers, QtCreatorsInitialEventAndTheDraftsSpellingsAreRead) {
  const DefinitionSource source =
      Scxml(R"(<datamodel><data name='n' expr='1'/></datamodel><state id='a'/>
    <state id='b'><initial><transition event='Transition_4' target='d'><assign name='n' expr='2'/></transition></initial>
      <state id='c'/><state id='d'><transition event='end' target='e'/></state></state>
    <state id='e' final='true'/>)",
            "initialstate='b'");
  EXPECT_EQ(LoadWarnings(source), "");
  Scenario chart(source);
  EXPECT_EQ(chart.states(), "d");
  EXPECT_EQ(chart.variable("n"), "2");
  EXPECT_EQ(chart.Do("send end").status(), "succeeded");
}

TEST(ScxmlOfOthers, TheFirstDraftsTargetAndVarAreRead) {
  const Scenario chart(Scxml(R"(<state id='a'><onentry><var name='n' expr='4'/></onentry>
    <transition><target next='b'/></transition></state><state id='b'/>)"));
  EXPECT_EQ(chart.states(), "b");
  EXPECT_EQ(chart.variable("n"), "4");
  EXPECT_THAT(
      LoadErrors(Scxml("<state><transition><target><state/></target></transition></state>")),
      HasSubstr("cannot hold"));
}

TEST(ScxmlOfOthers, ElifIsElseifAndOtherControlFlowIsNotTakenForAnAction) {
  EXPECT_EQ(LoggedOnEntry("<if cond='false'><log label='a'/><elif cond='true'/><log label='b'/>"
                          "<else/><log label='c'/></if>"),
            "b");
  EXPECT_THAT(LoadErrors(Scxml("<state><onentry><unless cond='true'/></onentry></state>")),
              testing::EndsWith(R"(cannot hold "unless")"));
}

TEST(ScxmlOfOthers, ATargetWithSpacesIsOneIdOnlyIfItIsNotAListOfIds) {
  EXPECT_EQ(Scenario(Scxml("<state id='a'/><state id='on hold'/>", "initial='on hold'")).states(),
            "on hold");
  EXPECT_THAT(LoadErrors(Scxml("<state id='a'/><state id='b'/><state id='a b'/>", "initial='a b'")),
              HasSubstr("cannot be active together"));
}

TEST(ScxmlOfOthers, AChartWithNoDataModelMayUseJexlsOperators) {
  const auto chart = [](const char* condition, const char* attributes = "") {
    return Scxml(absl::StrCat("<state id='a'><transition target='b' cond='", condition,
                              "'/></state><state id='b'/>"),
                 attributes);
  };
  for (const char* condition : {"1 lt 2", "not (1 == 2) and 2 == 2", "not false"}) {
    EXPECT_EQ(Scenario(chart(condition)).states(), "b") << condition;
    EXPECT_THAT(LoadWarnings(chart(condition)), HasSubstr("JEXL")) << condition;
  }
  EXPECT_THAT(LoadWarnings(chart("not 1 == 2")), HasSubstr("error.execution"));
  EXPECT_THAT(LoadWarnings(chart("1 lt 2", "datamodel='ecmascript'")),
              HasSubstr("error.execution"));
}

TEST(ScxmlOfOthers, AnUnknownElementIsACustomActionOnceItIsBound) {
  const char* body =
      "<state id='s'><onentry><chime times='2'/><invoke src='lift'/></onentry></state>";
  const std::string chime = R"x(chime: {do: "emit('chime', params)"})x";
  EXPECT_THAT(LoadErrors(Scxml(body)), HasSubstr(chime));
  const Scenario chart(ScxmlWith(body, "actions: {" + chime + ", invoke: {do: emit(params.src)}}"));
  EXPECT_EQ(chart.actions(), "chime lift");
  EXPECT_EQ(StructAsJson(chart.changes()[0].actions(0).params()), R"({"times":"2"})");
  EXPECT_THAT(LoadErrors(ScxmlWith("<state><chime/></state>", "actions: {" + chime + "}")),
              HasSubstr("cannot hold"));
}

TEST(ScxmlStandIns, ReplaceEachKindOfCode) {
  const char* body = R"(
    <datamodel><data id='tank'>{ level = 1 }</data><data id='top' src='top.lua'/></datamodel>
    <script src='pump.lua'/>
    <state id='low'>
      <onentry><script>pump:run()</script><assign location='tank@full' expr='true'/></onentry>
      <transition cond='tank.level   ~= 1' target='high'/></state><state id='high'/>)";
  const char* with = R"(
guards: {isTop: tank.level == top}
code:
  "{ level = 1 }": '({level: 1})'
  top.lua: 3
  pump.lua: function run() { tank.level += 2 }
  pump:run(): run()
  tank@full: tank.full
  tank.level ~= 1: isTop())";
  const DefinitionSource source = ScxmlWith(body, with, "datamodel='lua'");
  const Scenario chart(source);
  EXPECT_EQ(chart.states(), "high");
  EXPECT_EQ(chart.variable("tank"), R"({"full":true,"level":3})");
}

TEST(ScxmlStandIns, ARefusalShowsTheKeyAndLongCodeHasAShortOne) {
  EXPECT_THAT(LoadErrors(Scxml("<script>pump:run()</script>", "datamodel='lua'")),
              HasSubstr(R"x(code: {"pump:run()": JAVASCRIPT})x"));
  EXPECT_THAT(LoadErrors(Scxml("<script src='pump.py'/>")), HasSubstr(R"(code: {"pump.py")"));
  const std::string body = "<script>local " + std::string(100, 'n') + " = #list</script><state/>";
  const std::string refusal = LoadErrors(Scxml(body, "datamodel='lua'"));
  const std::string key = refusal.substr(refusal.find("code-"), 21);
  EXPECT_EQ(
      Scenario(ScxmlWith(body, "code: {" + key + ": n = 7}", "datamodel='lua'")).variable("n"),
      "7");
}

TEST(ScxmlStandIns, OneThatIsWrongOrUnusedIsReported) {
  EXPECT_THAT(LoadErrors(ScxmlWith("<script>a</script>", "code: {a: 1 +}")),
              HasSubstr("with.yaml:1:"));
  EXPECT_THAT(LoadErrors(ScxmlWith("<script>a</script>", "code: {a: b()}")),
              HasSubstr("unknown name"));
  EXPECT_THAT(LoadWarnings(ScxmlWith("<state/>", "code: {a: 1}")),
              HasSubstr("no chart has the code"));
  EXPECT_THAT(LoadWarnings(
                  Scxml("<datamodel><data id='t'>{ n = 1 }</data></datamodel>", "datamodel='lua'")),
              HasSubstr("read as text"));
}

TEST(ScxmlOfOthers, EventDataIsAnyValue) {
  Scenario chart(
      Scxml("<state id='s'><transition event='e'><log expr='_event.data'/></transition></state>"));
  for (const char* data : {"250", R"("fast")", "[1,2]", "false"}) {
    EXPECT_EQ(Logged(chart.Do(absl::StrCat("send e ", data))), data);
  }
}

TEST(ScxmlOfOthers, WhatWouldBePassedOverIsReported) {
  for (const char* body :
       {"<state id='s' initial='t'/>", "<state id='s'>stray</state>", "<state id='s' lab:rig='1'/>",
        "<datamodel><data id='n' expr='1'>2</data></datamodel>",
        "<parallel id='p'><initial/></parallel>",
        ("<state id='s'><history><transition target='t'/><transition target='t'/></history>"
         "<state id='t'/></state>")}) {
    EXPECT_THAT(LoadWarnings(Scxml(body)), HasSubstr("ignored")) << body;
  }
}

}  // namespace
}  // namespace statehive
