// A project's own nodes, and the files of older versions of BehaviorTree.CPP.
#include "tests/engine/behavior/trees.h"

namespace statehive {
namespace {

DefinitionSource Bound(DefinitionSource source, const std::string& with) {
  source.with_files = {{"with.yaml", with}};
  return source;
}

// With no BTCPP_format.
DefinitionSource OldXml(absl::string_view node, absl::string_view others = "") {
  return {{{"test.xml", absl::StrCat("<root main_tree_to_execute='Main'><BehaviorTree ID='Main'>",
                                     node, "</BehaviorTree>", others, "</root>")}}};
}

TEST(NodeBindings, ADecoratorIsABuiltInOneWithPortsMadeOfItsOwn) {
  const DefinitionSource source = Xml("<Patience seconds='2'><Lift/></Patience>");
  EXPECT_THAT(LoadErrors(source), HasSubstr("nodes: {Patience: "));
  RunningTree tree(
      Bound(source, "nodes: {Patience: {as: Timeout, msec: {expr: params.seconds * 1000}}}"));
  EXPECT_EQ(tree.Do("advance 1900ms").status(), "running");
  EXPECT_EQ(tree.Do("advance 200ms").status(), "failed");
  EXPECT_THAT(LoadErrors(Bound(source, "nodes: {Patience: Timeout}")),
              HasSubstr("{as: Timeout, msec: "));
  EXPECT_THAT(LoadErrors(Bound(source, "nodes: {Patience: instant}")),
              HasSubstr("no control or decorator"));
}

TEST(NodeBindings, PortsOfTheSameNamePassThrough) {
  RunningTree tree(Bound(Xml("<Mend number_of_retries='0'><Lift/><Oil/></Mend>"),
                         "nodes: {Mend: RecoveryNode}"));
  EXPECT_EQ(tree.Fail("Lift").status(), "failed");
}

TEST(NodeBindings, ANativeTreeUsesThemAsTypes) {
  RunningTree tree(Yaml(R"(
    context: {n: 0}
    nodes: {Twice: {as: Repeat, num_cycles: 2}, Add: {do: n += params.by}}
    behaviorTree: {Twice: {Add: {by: 3}}}
  )"));
  EXPECT_EQ(tree.Do("tick").variable("n"), "6");
}

TEST(NodeBindings, AnInstantLeafIsPublishedAndLetsTheNextRunOn) {
  const DefinitionSource source =
      Xml("<ReactiveSequence><Blink hz='2'/><Lift/></ReactiveSequence>");
  EXPECT_THAT(LoadWarnings(source), HasSubstr("nodes: {Blink: instant}"));
  RunningTree tree(Bound(source, "nodes: {Blink: instant}"));
  EXPECT_EQ(StructAsJson(tree.changes()[0].actions(0).params()), R"({"hz":2})");
  EXPECT_EQ(tree.Do("tick 5").instance().tasks(0).id(), 1);
  EXPECT_EQ(tree.Succeed("Lift").status(), "succeeded");
}

TEST(NodeBindings, AConditionsPortsReachItsBindingOrNameItsInput) {
  const DefinitionSource source = Xml(
      "<Sequence><SubTree ID='Check' tank='left'/><Inverter><SubTree ID='Check' "
      "tank='right'/></Inverter></Sequence>",
      "<BehaviorTree ID='Check'><Condition ID='IsFull' which='{tank}' unit='l'/></BehaviorTree>");
  for (const char* with : {"guards: {IsFull: params.which == 'left'}",
                           "nodes: {IsFull: {if: params.which == 'left'}}"}) {
    EXPECT_EQ(RunningTree(Bound(source, with)).status(), "succeeded") << with;
  }
  EXPECT_EQ(
      RunningTree(source, R"json({"IsFull(which=left)": true, "IsFull(which=right)": false})json")
          .status(),
      "succeeded");
  EXPECT_THAT(RunningTree(source).reason(), HasSubstr("IsFull(which=left)"));
}

TEST(NodeBindings, ConstantsAreEnumNamesInSubtreesAndCases) {
  const std::string choice =
      "<Sequence><Script code='mode := ECO'/><Switch2 variable='{mode}' case_1='MAX' "
      "case_2='ECO'><A/><B/><C/></Switch2></Sequence>";
  const DefinitionSource in_subtree =
      Xml("<SubTree ID='S'/>", "<BehaviorTree ID='S'>" + choice + "</BehaviorTree>");
  EXPECT_THAT(LoadWarnings(in_subtree), HasSubstr("constants: {ECO: NUMBER}"));
  EXPECT_EQ(LoadWarnings(Xml("<Script code='a := 1; TOP := 2; a = TOP'/>")), "");
  EXPECT_EQ(RunningTree(Bound(in_subtree, "constants: {MAX: 1, ECO: 2}")).tasks(), "B");
  EXPECT_EQ(RunningTree(Bound(Xml(choice), "context: {MAX: 1, ECO: 2}")).tasks(), "B");
  EXPECT_THAT(LoadErrors(Bound(Xml("<Script code='ECO := 1'/>"), "constants: {ECO: 2}")),
              HasSubstr("is a constant"));
}

TEST(NodeBindings, MainChoosesAmongTrees) {
  const DefinitionSource source = Xml("<A/>", "<BehaviorTree ID='Other'><B/></BehaviorTree>");
  EXPECT_THAT(LoadErrors(source), HasSubstr("as main: "));
  EXPECT_EQ(RunningTree(Bound(source, "main: Other")).tasks(), "B");
  EXPECT_THAT(LoadErrors(Bound(source, "main: Othre")), HasSubstr("did you mean"));
}

TEST(OwnNodes, MayHaveTheNameOfABuiltInOne) {
  EXPECT_EQ(RunningTree(Xml("<Sleep hours='8'/>",
                            "<TreeNodesModel><Action ID='Sleep'><input_port "
                            "name='hours'/></Action></TreeNodesModel>"))
                .input(),
            R"({"hours":8})");
  EXPECT_EQ(RunningTree(OldXml("<Sleep hours='8'/>")).tasks(), "Sleep");
  EXPECT_EQ(RunningTree("<Action ID='Delay' hours='8'/>").tasks(), "Delay");
  EXPECT_EQ(RunningTree("<GoalUpdater/>").tasks(), "GoalUpdater");
  EXPECT_THAT(LoadErrors(Xml("<Sleep hours='8'/>")), HasSubstr("nodes: {Sleep: task}"));
}

TEST(Version3, ASubtreesPortsNameVariables) {
  const std::string inner = "<BehaviorTree ID='S'><Lift what='${load}'/></BehaviorTree>";
  for (const char* use : {"<SubTree ID='S' load='box'/>",
                          "<SubTree ID='S'><remap internal='load' external='box'/></SubTree>"}) {
    EXPECT_EQ(RunningTree(OldXml(use, inner), R"({"box": 7})").input(), R"({"what":7})") << use;
  }
  EXPECT_THAT(LoadWarnings(OldXml("<SubTree ID='S' load='box' _skipIf='false'/>", inner)),
              HasSubstr("is set to the text"));
}

TEST(Version3, AnOutputNeedsNoBraces) {
  RunningTree tree(OldXml("<Sequence><Weigh result='mass'/><Print kilos='{mass}'/></Sequence>"));
  tree.Succeed("Weigh", R"({"result": 3})");
  EXPECT_EQ(tree.input(), R"({"kilos":3})");
}

TEST(Version3, AParallelWithAThresholdFailsOnlyWhenThatIsOutOfReach) {
  RunningTree tree(OldXml("<Parallel threshold='1'><A/><B/></Parallel>"));
  EXPECT_EQ(tree.Fail("A").status(), "running");
  EXPECT_EQ(tree.Succeed("B").status(), "succeeded");
}

TEST(Version3, SequenceStarStartsAgainAfterAHalt) {
  RunningTree halted(
      OldXml("<Repeat num_cycles='-1'><ReactiveFallback><Condition "
             "ID='Rest'/><SequenceStar><A/><B/></SequenceStar></ReactiveFallback></Repeat>"),
      R"({"Rest": false})");
  EXPECT_EQ(halted.Succeed("A").tasks(), "B");
  halted.Set(R"({"Rest": true})");
  EXPECT_EQ(halted.Set(R"({"Rest": false})").tasks(), "A");
}

TEST(Version3, RoundRobinWrapsUnlessTheFileIsNewer) {
  const std::string node = "<RoundRobin><A/></RoundRobin>";
  const auto model = [](absl::string_view ports) {
    return absl::StrCat("<TreeNodesModel><Control ID='RoundRobin'>", ports,
                        "</Control></TreeNodesModel>");
  };
  const auto ending = [](const DefinitionSource& source) {
    return RunningTree(source).Succeed("A").status();
  };
  EXPECT_EQ(ending(OldXml(node)), "succeeded");
  EXPECT_EQ(ending(Xml(node, model(""))), "succeeded");
  EXPECT_EQ(ending(Xml(node, model("<input_port name='wrap_around'/>"))), "failed");
  EXPECT_THAT(LoadWarnings(Xml(node)),
              HasSubstr("nodes: {RoundRobin: {as: RoundRobin, wrap_around: true}}"));
  EXPECT_EQ(ending(Bound(Xml(node), "nodes: {RoundRobin: {as: RoundRobin, wrap_around: true}}")),
            "succeeded");
}

TEST(Includes, OneFromAPackageIsGivenWithWith) {
  DefinitionSource source =
      Xml("<SubTree ID='S'/>", "<include ros_pkg='arm' path='trees/grip.xml'/>");
  EXPECT_THAT(LoadErrors(source), HasSubstr(R"("grip.xml" with --with)"));
  source.with_files = {
      {"arm/grip.xml", "<root><BehaviorTree ID='S'><Grip/></BehaviorTree></root>"}};
  EXPECT_EQ(RunningTree(source).tasks(), "Grip");
}

}  // namespace
}  // namespace statehive
