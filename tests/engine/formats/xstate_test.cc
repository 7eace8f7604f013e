// XState's JSON: its built-in actions, version 4, and what JSON.stringify writes.
#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "tests/support/scenario.h"

namespace statehive {
namespace {

using testing::HasSubstr;

DefinitionSource XstateJson(absl::string_view text, absl::string_view with = "") {
  DefinitionSource source{{{"test.json", std::string(text)}}};
  if (!with.empty()) source.with_files = {{"with.yaml", std::string(with)}};
  return source;
}

DefinitionSource WithEntry(absl::string_view actions, absl::string_view with = "") {
  return XstateJson(absl::StrCat(R"({"initial": "a", "states": {"b": {}, "c": {}, "a": {"entry": )",
                                 actions, R"(, "on": {"x": "b", "y": "c"}}}})"),
                    with);
}

TEST(XstateActions, RaiseAndAssignAreCarriedOutInBothVersionsForms) {
  EXPECT_EQ(Scenario(WithEntry(R"({"type": "xstate.raise", "event": "x"})")).states(), "b");
  EXPECT_EQ(Scenario(WithEntry(R"({"type": "xstate.raise", "params": {"event": {"type": "y"}}})"))
                .states(),
            "c");
  EXPECT_EQ(Scenario(WithEntry(R"({"type": "xstate.assign", "assignment": {"my list": [1]}})"))
                .variable("my list"),
            "[1]");
}

TEST(XstateActions, ASentEventWaitsForTheRaisedOnes) {
  EXPECT_EQ(
      Scenario(
          WithEntry(
              R"([{"type": "xstate.send", "event": "x"}, {"type": "xstate.raise", "event": "y"}])"))
          .states(),
      "c");
  EXPECT_EQ(Scenario(WithEntry(R"({"type": "xstate.send", "event": "x"})")).states(), "b");
}

TEST(XstateActions, DelayedEventsQueueUpPauseAndCanBeCancelled) {
  Scenario oven(XstateJson(R"({"context": {"n": 0}, "on": {
    "set": {"actions": {"type": "xstate.send", "event": {"type": "ding", "by": 2}, "delay": 1000, "id": "t"}},
    "clear": {"actions": {"type": "xstate.cancel", "sendId": "t"}},
    "ding": {"do": "n += event.data.by"}}})"));
  oven.Do("send set").Do("advance 500ms").Do("send set").Do("pause").Do("advance 1h").Do("resume");
  EXPECT_EQ(oven.Do("advance 600ms").variable("n"), "2");
  EXPECT_EQ(oven.Do("advance 600ms").variable("n"), "4");
  EXPECT_EQ(oven.Do("send set").Do("send clear").Do("advance 2s").variable("n"), "4");
  EXPECT_EQ(oven.timers(), "");
}

TEST(XstateActions, ChooseRunsItsFirstBranchThatHolds) {
  const auto chosen = [](absl::string_view with) {
    return Scenario(WithEntry(R"({"type": "xstate.choose", "conds": [
      {"cond": "warm", "actions": ["fan"]}, {"actions": {"type": "xstate.log", "expr": "cold"}}]})",
                              with))
        .actions();
  };
  EXPECT_EQ(chosen("guards: {warm: true}"), "fan");
  EXPECT_EQ(chosen("guards: {warm: false}"), "log");
}

TEST(XstateActions, OwnKeysAreParams) {
  const Scenario chart(WithEntry(R"({"type": "ring", "times": 2, "params": {"loud": true}})"));
  EXPECT_EQ(StructAsJson(chart.changes()[0].actions(0).params()), R"({"loud":true,"times":2})");
}

TEST(XstateActions, ALostFunctionIsRefusedUntilItIsBound) {
  for (const char* lost : {R"(["ring", null])", R"({"type": ""})", R"({"type": "() => {}"})",
                           R"("xstate.assign")", R"({"type": "xstate.assign", "assignment": {}})",
                           R"({"type": "xstate.raise"})", R"({"type": "xstate.pure"})"}) {
    EXPECT_THAT(LoadErrors(WithEntry(lost)),
                testing::AllOf(HasSubstr("function"), HasSubstr("actions: {")))
        << lost;
  }
  EXPECT_THAT(LoadErrors(XstateJson(
                  R"({"on": {"e": {"cond": {"type": "xstate.guard", "name": "cond"}}}})")),
              HasSubstr("function"));
  EXPECT_EQ(Scenario(WithEntry(R"({"type": "xstate.assign"})",
                               "{context: {n: 0}, actions: {xstate.assign: {do: n = 5}}}"))
                .variable("n"),
            "5");
}

TEST(XstateVersion4, ItsSpellingsAreRead) {
  Scenario pump(XstateJson(R"({"key": "pump", "parallel": true, "states": {
    "valve": {"initial": "shut", "states": {
      "shut": {"onExit": "hiss", "on": [{"event": "open", "target": "wide"}]}, "wide": {"activities": ["Flow"]}}},
    "motor": {"initial": "off", "states": {
      "off": {"on": {"": {"target": "on", "in": "valve.wide"}}},
      "on": {"onEntry": "hum", "invoke": {"id": "spin", "src": "Spin"}, "on": {"done.invoke.spin": "worn"}},
      "worn": {"after": [{"delay": 100, "target": "dead"}]}, "dead": {}}}}})"));
  EXPECT_EQ(pump.Do("send open").actions(), "hiss hum");
  EXPECT_EQ(pump.tasks(), "Flow Spin");
  EXPECT_EQ(pump.Do("complete Spin success").Do("advance 1s").states(), "valve.wide motor.dead");
}

TEST(XstateVersion4, ATransitionLeavesItsSourceButNoOtherRegion) {
  const auto desk = [](absl::string_view sign) {
    return XstateJson(
        absl::StrCat("{", sign, R"("type": "parallel", "on": {"dim": ".lamp.low"}, "states": {
      "lamp": {"initial": "high", "states": {"high": {}, "low": {}}},
      "fan": {"initial": "off", "states": {"off": {"on": {"go": "on"}}, "on": {"entry": "whirr", "on": {"go": "on"}}}}}})"));
  };
  Scenario four(desk(R"("predictableActionArguments": true,)"));
  EXPECT_EQ(four.Do("send go").Do("send go").actions(), "whirr");
  EXPECT_EQ(four.Do("send dim").moves(), "-lamp.high +lamp.low");
  Scenario five(desk(""));
  EXPECT_EQ(five.Do("send go").Do("send go").actions(), "");
  EXPECT_EQ(five.Do("send dim").states(), "lamp.low fan.off");
}

TEST(XstateVersion4, TheRootMayTargetItsChildWithNoDot) {
  Scenario flat(XstateJson(R"({"key": "m", "predictableActionArguments": true, "initial": "a",
    "entry": "hello", "on": {"go": "b"}, "states": {"a": {}, "b": {}}})"));
  EXPECT_EQ(flat.Do("send go").actions(), "hello");
  EXPECT_EQ(flat.states(), "b");
  Scenario desk(
      XstateJson(R"({"key": "desk", "parallel": true, "on": {"dim": "lamp.low"}, "states": {
    "fan": {"initial": "off", "states": {"off": {"on": {"go": "on"}}, "on": {}}},
    "lamp": {"initial": "high", "states": {"high": {}, "low": {}}}}})"));
  EXPECT_EQ(desk.Do("send go").Do("send dim").states(), "fan.on lamp.low");
}

TEST(XstateVersion4, ARegionThatTargetsItsChildWithNoDotIsEnteredAgain) {
  Scenario desk(XstateJson(R"({"key": "desk", "parallel": true, "states": {"fan": {}, "lamp": {
    "initial": "high", "on": {"dim": "lamp.low"}, "states": {"high": {}, "low": {}}}}})"));
  EXPECT_EQ(desk.Do("send dim").moves(), "-lamp.high -lamp +lamp +lamp.low");
}

TEST(XstateVersion4, AParallelStateIsEnteredAgainWithItsOtherRegionsAsTheyWere) {
  Scenario desk(XstateJson(R"({"key": "desk", "initial": "lit", "states": {"lit": {"parallel": true,
    "on": {"dim": "lit.lamp.low", "reset": "lit"}, "states": {
    "lamp": {"initial": "high", "states": {"high": {}, "low": {}}},
    "fan": {"initial": "off", "states": {"off": {"on": {"go": "on"}}, "on": {"entry": "whirr"}}}}}}})"));
  EXPECT_EQ(desk.Do("send go").Do("send dim").states(), "lit.lamp.low lit.fan.on");
  EXPECT_EQ(desk.actions(), "whirr");
  EXPECT_EQ(desk.Do("send reset").states(), "lit.lamp.high lit.fan.off");
}

TEST(XstateVersion4, AnActiveTargetKeepsTheStatesThatAreInitial) {
  Scenario desk(XstateJson(R"({"key": "desk", "initial": "lit", "on": {"reset": ".lit"}, "states": {
    "lit": {"parallel": true, "states": {
    "lamp": {"initial": "high", "states": {"high": {}, "low": {}}},
    "fan": {"initial": "off", "states": {"off": {"on": {"go": "on"}}, "on": {}}}}}}})"));
  EXPECT_EQ(desk.Do("send go").Do("send reset").moves(), "-lit.fan.on +lit.fan.off");
  EXPECT_EQ(desk.Do("send reset").moves(), "");
}

TEST(XstateVersion4, LeavingAParallelStateWinsOverStayingInIt) {
  Scenario desk(XstateJson(
      R"({"key": "desk", "initial": "lit", "states": {"dark": {}, "lit": {"parallel": true, "states": {
    "lamp": {"initial": "a", "states": {"a": {"on": {"surge": "b"}}, "b": {}}},
    "fuse": {"on": {"surge": "#desk.dark"}}}}}})"));
  EXPECT_EQ(desk.Do("send surge").states(), "dark");
}

TEST(XstateVersion4, AStateNeedsNoInitialChild) {
  Scenario door(XstateJson(
      R"({"key": "door", "initial": "shut", "on": {"lock": ".open"}, "states": {"open": {},
    "shut": {"on": {"lock": null, "bar": ".barred"}, "states": {"barred": {}}}}})"));
  EXPECT_EQ(door.Do("send lock").states(), "shut");
  EXPECT_EQ(door.Do("send bar").states(), "shut.barred");
}

TEST(XstateVersion4, AMissingInitialChildShowsTheVersion) {
  Scenario gate(XstateJson(R"({"initial": "shut", "states": {
    "shut": {"entry": "clang", "on": {"push": "shut"}, "states": {"barred": {}}}}})"));
  EXPECT_EQ(gate.Do("send push").states(), "shut");
  EXPECT_EQ(gate.actions(), "clang");
  EXPECT_THAT(LoadErrors(XstateJson(R"({"key": "gate", "states": {"shut": {}}})")),
              HasSubstr("no initial one"));
}

TEST(XstateFiles, AStateNeedsNoInitialChildIfEveryWayInNamesOne) {
  const auto kiln = [](absl::string_view target, absl::string_view sibling = "{}") {
    return XstateJson(absl::StrCat(R"({"initial": "cold", "states": {"other": )", sibling, R"(,
      "hot": {"states": {"low": {}, "high": {}}},
      "cold": {"on": {"fire": {"reenter": false, "target": ")",
                                   target, R"("}}}}})"));
  };
  EXPECT_EQ(Scenario(kiln("hot.high")).Do("send fire").states(), "hot.high");
  EXPECT_THAT(LoadErrors(kiln("hot")), HasSubstr("no initial one"));
  EXPECT_THAT(LoadErrors(kiln("hot.high", R"({"type": "history"})")), HasSubstr("no initial one"));
}

TEST(XstateFiles, AnInputThatIsNoObjectIsWrapped) {
  const auto baking = [](absl::string_view input) {
    return XstateJson(absl::StrCat(R"({"invoke": {"src": "Bake", "input": )", input, "}}"));
  };
  const Scenario oven(baking(R"(["rye", 2])"));
  EXPECT_EQ(StructAsJson(oven.changes()[0].started_tasks(0).input()), R"({"value":["rye",2]})");
  EXPECT_THAT(LoadErrors(baking(R"("{{loaves()}}")")), HasSubstr("the editor had code here"));
}

TEST(XstateFiles, AStringifiedMachineGetsItsTimersBack) {
  const DefinitionSource source =
      XstateJson(R"({"id": "m", "key": "m", "order": -1, "history": false, "transitions": [],
    "initial": {"target": ["#m.a"], "source": "#m", "actions": [], "eventType": null}, "states": {
    "a": {"id": "m.a", "initial": {"target": []}, "entry": [{"type": "tick"}, {"type": "xstate.raise"}], "exit": [{"type": "xstate.cancel"}],
      "on": {"xstate.after.100.m.a": [{"target": ["#m.b"], "delay": 100, "source": "#m.a", "reenter": false}]}},
    "b": {"id": "m.b"}}})");
  EXPECT_THAT(LoadWarnings(source), HasSubstr("leaves out `always`"));
  Scenario chart(source);
  EXPECT_EQ(chart.actions(), "tick");
  EXPECT_EQ(chart.Do("advance 200ms").states(), "b");
}

TEST(XstateFiles, AnIdMayRepeatUnlessItIsATarget) {
  const auto twins = [](absl::string_view on) {
    return XstateJson(absl::StrCat(
        R"({"initial": "a", "states": {"a": {"id": "t"}, "b": {"id": "t"}}, "on": )", on, "}"));
  };
  EXPECT_EQ(LoadErrors(twins("{}")), "");
  EXPECT_THAT(LoadErrors(twins(R"({"e": "#t"})")), HasSubstr("more than one state"));
}

TEST(XstateFiles, MaxIterationsLimitsAStep) {
  const auto counted = [](int limit) {
    return Scenario(XstateJson(absl::StrCat(R"({"options": {"maxIterations": )", limit,
                                            R"(}, "context": {"n": 0},
      "on": {"go": {"do": "n = 50"}}, "always": {"if": "n > 0", "do": "n--"}})")))
        .Do("send go")
        .outcome();
  };
  EXPECT_EQ(counted(100), v1::OUTCOME_APPLIED);
  EXPECT_EQ(counted(10), v1::OUTCOME_ERROR);
}

TEST(XstateFiles, AnUnknownKeyIsAWarningUnlessItIsNearlyKnown) {
  EXPECT_THAT(LoadWarnings(XstateJson(R"({"owner": "ops"})")),
              HasSubstr(R"(no key "owner", so it is ignored)"));
  EXPECT_THAT(LoadErrors(XstateJson(R"({"entyr": "ring"})")), HasSubstr(R"(did you mean "entry")"));
}

}  // namespace
}  // namespace statehive
