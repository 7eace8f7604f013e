// The loader's errors and warnings for native files.
#include <gmock/gmock.h>

#include <string>

#include "tests/support/scenario.h"

namespace statehive {
namespace {

using testing::AllOf;
using testing::HasSubstr;

std::string ErrorsOf(absl::string_view yaml) { return LoadErrors(Yaml(yaml)); }

TEST(Loader, EveryErrorHasItsFileLineColumnAndAHint) {
  EXPECT_EQ(ErrorsOf(R"(context: {count: 0}
initial: closed
states:
  closed:
    entyr: beep
    on:
      open: {target: opne, if: cuont > 1}
  open: {}
)"),
            R"(test.yaml:5:5: a state has no key "entyr"; did you mean "entry"?
test.yaml:7:22: no state "opne" beside "closed"; did you mean "open"?
test.yaml:7:32: in "cuont > 1" at column 1: unknown name "cuont"; did you mean "count"?)");
}

TEST(Loader, YamlThatWouldBeMisreadIsRefusedWithAHintToQuote) {
  for (const char* trap : {
           "context: {a: 1, b: 1}\nalways:\n  if: !a && b",
           "on:\n  go:\n    target: #door.open",
           "on:\n  go: #door.open",
           "context: {gold: 1,000}",
           "context:\n  sign: {text: hello, world}",
           "invoke: {src: A, input: {speed: {expr: Math.max(1, 2)}}}",
           "on:\n  go:\n    - #door.open",
           "context: {x: 0}\non: {go: {do: x = Math.max(1, 2)}}",
       }) {
    EXPECT_THAT(ErrorsOf(trap), HasSubstr("quote")) << trap;
  }
}

TEST(Loader, AnEmptyInitialStateIsOneError) {
  EXPECT_EQ(ErrorsOf("initial:\nstates: {a: {}}"),
            "test.yaml:1:9: expected a name; put quotes around one that starts with #");
}

TEST(Loader, JsonWithACommentOrATrailingCommaGetsAHint) {
  for (const char* json : {"// door\n{}", R"({"id": "door",})"}) {
    EXPECT_THAT(LoadErrors({{{"test.json", json}}}), HasSubstr("no comments"));
  }
}

TEST(Loader, AKeyGivenTwiceIsRefused) {
  EXPECT_THAT(ErrorsOf("on:\n  go: {}\n  go: {}"), HasSubstr("test.yaml:3:3"));
}

TEST(Loader, NamesAreAlwaysText) {
  Scenario chart(R"(
    initial: off
    states:
      off: {on: {on: no}}
      no: {on: {1: '0'}}
      0: {on: {1.50: Door open}}
      Door open: {on: {true: 红灯}}
      红灯: {on: {go: v1\.2}}
      v1.2: {})");
  EXPECT_EQ(chart.Do("send on").Do("send 1").Do("send 1.50").states(), "Door open");
  EXPECT_EQ(chart.Do("send true").Do("send go").states(), R"(v1\.2)");
}

TEST(Loader, AWithFileBindsTheGuardsAndDelaysOfAnExport) {
  const SourceFile exported = {"export.json", R"({"context": "{{context}}", "initial": "a",
      "states": {"a": {"after": {"long wait": {"target": "b", "cond": "!ready"}}}, "b": {}}})"};
  const SourceFile bindings = {
      "with.yaml",
      "{context: {ready: false}, guards: {'!ready': '!ready'}, delays: {long wait: 2m}}"};
  Scenario chart(DefinitionSource{{exported}, {bindings}});
  EXPECT_EQ(chart.Do("advance 119s").states(), "a");
  EXPECT_EQ(chart.Do("advance 1s").states(), "b");
}

TEST(Loader, ChartsThatCannotRunAreRefused) {
  EXPECT_THAT(ErrorsOf("states: {a: {}}"), HasSubstr(R"(add a line such as initial: "a")"));
  EXPECT_THAT(ErrorsOf("after: {5 sec: {}}"), HasSubstr("is not a duration"));
  EXPECT_THAT(ErrorsOf("{initial: a, on: {go: {target: [a, b]}}, states: {a: {}, b: {}}}"),
              HasSubstr("cannot be active together"));
  EXPECT_THAT(ErrorsOf("{initial: a, states: {a: {id: x}, b: {id: x}}, always: '#x'}"),
              HasSubstr("more than one state"));
  EXPECT_THAT(ErrorsOf("invoke: {src: A, output: result}"), HasSubstr("declare it under context"));
  EXPECT_THAT(ErrorsOf("transient: [x]"), HasSubstr("declare it under context"));
}

TEST(Loader, TreesThatCannotRunAreRefused) {
  EXPECT_THAT(ErrorsOf("stateTree: {children: [{name: a}, {name: a}]}"),
              HasSubstr("already a state"));
  EXPECT_THAT(ErrorsOf("stateTree: {transitions: [{on: noise, target: root}]}"),
              HasSubstr("is one of tick, event"));
  EXPECT_THAT(ErrorsOf(R"(
    stateTree:
      transitions: [{on: tick, target: b}]
      children: [{name: a, children: [{name: b}]}])"),
              HasSubstr(R"(did you mean "a.b"?)"));
  EXPECT_THAT(
      ErrorsOf("stateTree: {children: [{name: a, transitions: [{on: tick, target: next}]}]}"),
      HasSubstr("none is next"));
  EXPECT_THAT(ErrorsOf("stateTree: {evaluators: [{name: x}]}"), HasSubstr("an evaluator needs"));
  EXPECT_THAT(ErrorsOf("{stateTree: {}, on: {hit: }}"), HasSubstr("this handler is empty"));
}

TEST(Loader, WhatHasNoEffectGetsAWarning) {
  EXPECT_THAT(LoadWarnings(Yaml(R"(
    initial: a
    states:
      a: {initial: b}
      p: {history: deep, initial: b, states: {b: {}, h: {type: history, entry: hello}}})")),
              AllOf(HasSubstr(R"(4:11: "initial" has no effect)"), HasSubstr(R"("history" has no)"),
                    HasSubstr(R"("entry" has no)")));
  EXPECT_THAT(LoadWarnings(Yaml("stateTree: {children: [{name: a, utility: 1}]}")),
              HasSubstr("unless the parent has `select: utility`"));
}

TEST(Loader, ArithmeticWhereADelayIsNamedGetsAWarning) {
  EXPECT_THAT(LoadWarnings(Yaml("{context: {n: 1}, stateTree: {tasks: [{wait: n * 2}]}}")),
              HasSubstr("write {expr: …}"));
}

TEST(Loader, AnErrorInASubtreeIsToldOnce) {
  EXPECT_THAT(ErrorsOf(R"(
    subtrees: {s: {if: nothing}}
    stateTree: {children: [{name: a, link: s}, {name: b, link: s}]})"),
              AllOf(HasSubstr("nothing"), testing::Not(HasSubstr("\ntest.yaml"))));
}

}  // namespace
}  // namespace statehive
