// Bindings in native files, and versions that were stored under older rules.
#include <gmock/gmock.h>

#include "absl/strings/str_join.h"
#include "tests/support/scenario.h"

namespace statehive {
namespace {

using testing::HasSubstr;

TEST(Bindings, AnActionRunsWithTheParamsOfEachUse) {
  Scenario tally(R"(
    context: {n: 1, m: 0}
    actions: {add: {do: 'n += params.by; m = params.by', params: {by: 10}}}
    on:
      plain: {actions: add}
      double: {actions: {type: add, params: {by: {expr: n}}}}
  )");
  EXPECT_EQ(tally.Do("send plain").variable("n"), "11");
  EXPECT_EQ(tally.actions(), "");
  EXPECT_EQ(tally.Do("send double").variable("n"), "22");
  EXPECT_EQ(tally.variable("m"), "11");
}

TEST(Bindings, AGuardGetsItsParamsOrIsAnInputForEach) {
  const std::string chart = R"(
    on:
      a: {guard: {type: above, params: {floor: 1}}}
      b: {guard: {type: above, params: {floor: 9}}}
  )";
  DefinitionSource bound = Yaml(chart);
  bound.with_files = {
      {"with.yaml", "{constants: {LEVEL: 5}, guards: {above: LEVEL > params.floor}}"}};
  EXPECT_EQ(Scenario(bound).Do("send a").outcome(), v1::OUTCOME_APPLIED);
  EXPECT_EQ(Scenario(bound).Do("send b").outcome(), v1::OUTCOME_GUARD_REFUSED);

  Scenario unbound(chart);
  EXPECT_THAT(unbound.Do("send a").message(), HasSubstr("above(floor=1)"));
  unbound.Do(R"json(set {"above": true, "above(floor=9)": false})json");
  EXPECT_EQ(unbound.Do("send a").outcome(), v1::OUTCOME_APPLIED);
  EXPECT_EQ(unbound.Do("send b").outcome(), v1::OUTCOME_GUARD_REFUSED);
}

TEST(Bindings, AConstantIsReadButNeverStoredOrWritten) {
  Scenario lamp("{constants: {WAIT: 2000}, initial: a, states: {a: {after: {WAIT: b}}, b: {}}}");
  EXPECT_EQ(lamp.variable("WAIT"), "undefined");
  EXPECT_EQ(lamp.Do("advance 1s").states(), "a");
  EXPECT_EQ(lamp.Do("advance 1s").states(), "b");
  EXPECT_THAT(LoadErrors(Yaml("{constants: {K: 1}, entry: {do: K = 2}}")),
              HasSubstr("only a variable"));
  EXPECT_THAT(LoadErrors(Yaml("{constants: {K: 1}, context: {K: 1}}")),
              HasSubstr("under context too"));
}

TEST(Bindings, AMisspeltOneIsPointedOut) {
  EXPECT_THAT(LoadWarnings(Yaml("{entry: countUp, actions: {countUo: {do: '1'}}}")),
              HasSubstr(R"(did you mean "countUo")"));
}

TEST(Bindings, ANodeCannotBeBoundToAnUnknownOne) {
  EXPECT_THAT(LoadErrors(Yaml("{nodes: {Twice: {as: Repaet}}, behaviorTree: {Twice: A}}")),
              HasSubstr(R"(did you mean "Repeat")"));
}

TEST(EventData, NeedNotBeAnObject) {
  Scenario dial("{context: {n: 0}, on: {turn: {do: n = event.data}}}");
  EXPECT_EQ(dial.Do("send turn [1, 2]").variable("n"), "[1,2]");
}

// Loads a stored version, and returns the changes of meaning that the server would log.
std::string ChangesOfStored(const std::string& path, const std::string& text) {
  const LoadedDefinition loaded = LoadStoredDefinition({{{path, text}}}, {}).value();
  return absl::StrJoin(loaded.changes, "\n",
                       [](std::string* out, const Diagnostic& one) { *out += one.ToString(); });
}

TEST(StoredVersions, LoadThoughAPutWouldRefuseThem) {
  const std::pair<std::string, std::string> refused[] = {
      {"a.json", R"({"entry": [null]})"},
      {"a.json", R"({"entry": {"type": "xstate.assign"}})"},
      {"a.scxml",
       "<scxml xmlns:i='http://www.w3.org/2001/XInclude'><state><i:include/></state></scxml>"},
      {"a.scxml", "<scxml><state src='other.scxml'/></scxml>"},
      {"a.scxml", "<scxml initialstate='gone'><state id='a'/></scxml>"},
      {"a.scxml", "<scxml><state final='true'><state/></state></scxml>"}};
  for (const auto& [path, text] : refused) {
    EXPECT_NE(LoadErrors({{{path, text}}}), "") << text;
    EXPECT_THAT(ChangesOfStored(path, text), HasSubstr("a put would now refuse this")) << text;
  }
}

TEST(StoredVersions, TellWhereTheirMeaningHasChanged) {
  EXPECT_THAT(
      ChangesOfStored("a.json", R"({"entry": {"type": "xstate.raise", "params": {"event": "e"}}})"),
      HasSubstr("a.json:1:11: xstate.raise is now carried out"));
  EXPECT_THAT(
      ChangesOfStored("a.scxml", "<scxml><state><onentry><x:beep/></onentry></state></scxml>"),
      HasSubstr("now carried out"));
  EXPECT_THAT(ChangesOfStored("a.scxml", "<scxml><script>var [a] = [1]</script></scxml>"),
              HasSubstr("now runs"));
  EXPECT_THAT(
      ChangesOfStored("a.xml",
                      "<root><BehaviorTree><RoundRobin><A/></RoundRobin></BehaviorTree></root>"),
      HasSubstr("now wraps"));
  EXPECT_EQ(ChangesOfStored("a.yaml", "{initial: a, states: {a: {entry: ring, on: {e: a}}}}"), "");
}

}  // namespace
}  // namespace statehive
