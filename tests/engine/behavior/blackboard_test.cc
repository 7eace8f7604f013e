// Scripts, ports and subtrees.
#include "tests/engine/behavior/trees.h"

namespace statehive {
namespace {

// What the script leaves in `x`, or why it could not run.
std::string ScriptResult(absl::string_view code, const std::string& variables = "") {
  const RunningTree tree(absl::StrCat("<Script code=\"", code, "\"/>"), variables);
  return tree.status() == "faulted" ? tree.reason() : tree.variable("x");
}

TEST(Script, OperatorsBindAsInBehaviorTreeCpp) {
  EXPECT_EQ(ScriptResult("x := 1 + 2 * 3 - -1"), "8");
  EXPECT_EQ(ScriptResult("x := 7 / 2"), "3.5");
  EXPECT_EQ(ScriptResult("x := 6 & 3 == 2"), "1");
  EXPECT_EQ(ScriptResult("x := 1 | 2 & 4 ^ 0x10"), "17");
  EXPECT_EQ(ScriptResult("x := ~0x100000000"), "-4294967297");
  EXPECT_EQ(ScriptResult("x := 0 || 2 && !0"), "1");
  EXPECT_EQ(ScriptResult("x := 0 ? 1 : 0 ? 2 : 3"), "3");
  EXPECT_EQ(ScriptResult("x := 'a' .. 1..2 + 'b'"), R"("a12b")");
  EXPECT_EQ(ScriptResult("x := 1e-1; x *= 40; x /= 2; x -= true;"), "1");
}

TEST(Script, ComparisonsChainAndForgiveRounding) {
  EXPECT_EQ(ScriptResult("x := 3 > 2 > 1"), "1");
  EXPECT_EQ(ScriptResult("x := 1 < 3 < 2"), "0");
  EXPECT_EQ(ScriptResult("x := 0.1 + 0.2 == 0.3"), "1");
  EXPECT_EQ(ScriptResult("x := flag == true", R"({"flag": true})"), "1");
}

TEST(Script, AMissingVariableIsAnError) {
  EXPECT_THAT(ScriptResult("x := y"), HasSubstr(R"(the variable "y" is not set)"));
  EXPECT_THAT(ScriptResult("x = 1"), HasSubstr("create it with :="));
}

TEST(Script, AVariableKeepsItsType) {
  EXPECT_EQ(ScriptResult("x = 1", R"({"x": false})"), "true");
  EXPECT_EQ(ScriptResult("x = '12'", R"({"x": 0})"), "12");
  EXPECT_THAT(ScriptResult("x = 'many'", R"({"x": 0})"), HasSubstr("is a number, and cannot take"));
}

TEST(SetBlackboard, ALiteralTakesTheVariablesTypeOrElseReadsAsANumber) {
  const RunningTree tree(R"(<Sequence>
      <SetBlackboard output_key="text" value="007"/><SetBlackboard output_key="fresh" value="007"/>
      <SetBlackboard output_key="{copy}" value="{text}"/><UnsetBlackboard key="gone"/></Sequence>)",
                         R"({"text": "", "gone": 1})");
  EXPECT_EQ(tree.variable("copy"), R"("007")");
  EXPECT_EQ(tree.variable("fresh"), "7");
  EXPECT_EQ(tree.variable("gone"), "undefined");
}

TEST(Blackboard, OfAnXmlTreeTakesAnyName) {
  RunningTree tree("<A/>", R"({"note": "hi"})");
  tree.Do(R"(set {"other": [1]})");
  EXPECT_EQ(StructAsJson(tree.changes()[0].variables()), R"({"other":[1]})");
  EXPECT_EQ(StructAsJson(tree.instance().variables()), R"({"note":"hi","other":[1]})");
}

TEST(Task, TakesItsPortsAsInputAndWritesItsOutputToThem) {
  RunningTree tree(
      R"(<Fallback><Plan goal="{=}" path="{route}" speed="0.5" blank="" who="me"/><B/></Fallback>)",
      R"({"goal": [1, 2]})");
  EXPECT_EQ(tree.input(), R"({"goal":[1,2],"speed":0.5,"who":"me"})");
  tree.Do(R"(complete Plan failure {"path": "none", "speed": 9})");
  EXPECT_EQ(StructAsJson(tree.instance().variables()), R"({"goal":[1,2],"route":"none"})");
}

TEST(Task, AModelSaysWhichPortsAreTextOrOutputs) {
  const RunningTree tree(Xml("<Say code='007' heard='{h}'/>", R"(<TreeNodesModel><Action ID="Say">
      <input_port name="code" type="std::string"/><output_port name="heard"/></Action></TreeNodesModel>)"),
                         R"({"h": 1})");
  EXPECT_EQ(tree.input(), R"({"code":"007"})");
}

TEST(Condition, IsAVariableOrWhatAGuardBinds) {
  DefinitionSource source =
      Xml("<ReactiveSequence><Condition ID='Safe'/><Charged/><A/></ReactiveSequence>");
  source.with_files = {{"with.yaml", "{context: {volts: 12}, guards: {Charged: volts > 10}}"}};
  EXPECT_THAT(RunningTree(source).reason(), HasSubstr(R"("Safe" is not set)"));
  RunningTree tree(source, R"({"Safe": true})");
  EXPECT_EQ(tree.tasks(), "A");
  EXPECT_EQ(tree.Set(R"({"volts": 9})").status(), "failed");
}

TEST(Subtree, EachUseHasItsOwnVariables) {
  const RunningTree tree(
      Xml(R"(<Sequence>
      <SubTree ID="Add" sum="{a}" step="5" _onSuccess="done := a"/><Add sum="{@b}" step="{a}"/></Sequence>)",
          R"(<BehaviorTree ID="Add"><Script code="own := step; sum += own"/></BehaviorTree>)"),
      R"({"a": 1, "b": 10})");
  EXPECT_EQ(StructAsJson(tree.instance().variables()), R"({"a":6,"b":16,"done":6})");
}

TEST(Subtree, AutoremapSharesAllButPrivateNames) {
  const RunningTree tree(
      Xml("<SubTree ID='S' _autoremap='true'/>",
          "<BehaviorTree ID='S'><Script code='_p := 1; q := _p'/></BehaviorTree>"));
  EXPECT_EQ(StructAsJson(tree.instance().variables()), R"({"q":1})");
}

TEST(Native, HasSubtreesPortsHooksAndEvents) {
  RunningTree tree(Yaml(R"(
    context: {total: 0, rounds: 2, open: false}
    on: {open: {do: open = true}}
    subtrees:
      add: {do: sum += step}
    behaviorTree:
      Sequence:
        - {Repeat: {SubTree: add, sum: {total}, step: {expr: total + 1}}, num_cycles: '{rounds}'}
        - {Precondition: {actions: [ring]}, if: open, else: RUNNING}
        - {SetBlackboard: {output_key: rounds, value: 7}, _onSuccess: total *= 10}
  )"));
  EXPECT_EQ(tree.Do("tick 3").variable("total"), "3");
  EXPECT_EQ(tree.Do("send open").Do("tick").actions(), "ring");
  EXPECT_EQ(StructAsJson(tree.instance().variables()), R"({"open":true,"rounds":7,"total":30})");
}

}  // namespace
}  // namespace statehive
