// A native definition never stores NaN.
#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "tests/support/scenario.h"

namespace statehive {
namespace {

using testing::HasSubstr;

Scenario Tank(absl::string_view statements) {
  return Scenario(
      absl::StrCat("{context: {litres: 40, log: []}, on: {fill: {do: \"", statements, "\"}}}"));
}

TEST(Nan, AStepThatWouldStoreItFailsAndNamesWhatWasMissing) {
  for (const absl::string_view statements :
       {"litres += event.data.amount", "litres = Math.min(60, event.data.amount)",
        "litres += (event.data.bonus ?? 0) + event.data.amount",
        "const more = event.data.amount; log.push({total: [litres * more]})",
        "litres -= event.data['amount']", "send('pump', 'used', {n: event.data.amount * 2})"}) {
    Scenario tank = Tank(statements);
    EXPECT_THAT(tank.Do(R"(send fill {"amuont": 5})").message(),
                HasSubstr("event.data.amount is missing"))
        << statements;
    EXPECT_EQ(tank.variable("litres"), "40");
    EXPECT_EQ(tank.variable("log"), "[]");
  }
}

TEST(Nan, OtherCausesNameTheVariable) {
  EXPECT_THAT(Tank("litres = 0 / (litres - 40)").Do("send fill").message(),
              HasSubstr(R"(store NaN in "litres")"));
  EXPECT_THAT(Tank("litres *= 'much'").Do("send fill").message(), HasSubstr("was given a string"));
}

TEST(Nan, OneThatIsGoneByTheEndOfTheStepIsFine) {
  Scenario tank = Tank("litres = parseInt('x'); if (isNaN(litres)) litres = 0");
  EXPECT_EQ(tank.Do("send fill").variable("litres"), "0");
}

TEST(Nan, ScxmlKeepsTheRuleOfEcmaScriptEvenAsAChild) {
  const SourceFile chart = {"child.scxml", R"(
    <scxml xmlns="http://www.w3.org/2005/07/scxml" datamodel="ecmascript">
      <datamodel><data id="n" expr="1"/></datamodel>
      <state id="a"><transition event="go"><assign location="n" expr="n * undefined"/></transition></state>
    </scxml>)"};
  EXPECT_EQ(Scenario(DefinitionSource{{chart}}).Do("send go").outcome(), v1::OUTCOME_APPLIED);
  Scenario parent(DefinitionSource{
      {{"test.yaml", "{initial: a, states: {a: {invoke: {file: child.scxml}}}}"}, chart}});
  EXPECT_EQ(parent.Do("send go").outcome(), v1::OUTCOME_APPLIED);
}

}  // namespace
}  // namespace statehive
