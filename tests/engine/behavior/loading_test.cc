#include "absl/container/flat_hash_map.h"
#include "engine/formats/gather.h"
#include "tests/engine/behavior/trees.h"

namespace statehive {
namespace {

std::string Repeated(absl::string_view text, int count) {
  std::string all;
  while (count-- > 0) absl::StrAppend(&all, text);
  return all;
}

TEST(XmlErrors, SayWhereAndWhat) {
  const std::pair<const char*, const char*> kCases[] = {
      {"<Sequnce><A/></Sequnce>", R"(no control or decorator "Sequnce"; did you mean "Sequence"?)"},
      {"<Decorator ID='Mine'/>", R"(no control or decorator "Mine"; register it in C++)"},
      {"<Inverter><A/><B/></Inverter>", "Inverter takes exactly 1 child, but has 2"},
      {"<Sequence/>", "Sequence takes at least 1 child, but has 0"},
      {"<IfThenElse><A/></IfThenElse>", "IfThenElse takes 2 or 3 children, but has 1"},
      {"<Repeat><A/></Repeat>", R"(Repeat: it needs the port "num_cycles")"},
      {"<Repeat num_cycles='x'><A/></Repeat>",
       R"(Repeat: the port "num_cycles" must be a whole number)"},
      {"<RunOnce then_skp='1'><A/></RunOnce>",
       R"(RunOnce: it has no port "then_skp"; did you mean)"},
      {"<Parallel success_count='2'><A/></Parallel>", R"(Parallel: the port "success_count" is 2)"},
      {"<LoopInt queue='1;x'><A/></LoopInt>",
       R"(LoopInt: the item "x" of "queue" is not a number)"},
      {"<A goal='{g'/>", R"(A: the port "goal" lacks its closing })"},
      {"<A _skipif='1'/>", R"(A: it has no "_skipif"; did you mean "_skipIf"?)"},
      {"<A x='1' x='2'/>", R"("x" is given twice)"},
      {"<Script code='x := '/>", R"(in "x :=" at column 5: expected a value but found the end)"},
      {"<SubTree ID='Mian'/>", R"(no tree "Mian")"},
      {"<SubTree ID='Main'/>", R"(a subtree cannot be recursive: "Main > Main")"},
  };
  for (const auto& [node, error] : kCases) {
    EXPECT_THAT(LoadErrors(Xml(absl::StrCat("\n  ", node))),
                testing::StartsWith(absl::StrCat("test.xml:2:3: ", error)));
  }
  EXPECT_THAT(LoadErrors(Xml("\n<Sequence>")),
              testing::ContainsRegex("test.xml:2:.*not well-formed"));
}

TEST(NativeErrors, SayWhereAndWhat) {
  EXPECT_EQ(LoadErrors(Yaml("behaviorTree: {Sequnce: [A]}")),
            R"(test.yaml:1:16: no node "Sequnce"; did you mean "Sequence"?)");
  EXPECT_THAT(LoadErrors(Yaml("behaviorTree: {task: A, timout: 1s}")),
              HasSubstr(R"(did you mean "timeout")"));
  EXPECT_THAT(LoadErrors(Yaml("behaviorTree: {if: hp > 0}")), HasSubstr("hp"));
  EXPECT_THAT(LoadErrors(Yaml("behaviorTree: {Repeat: A, num_cycles: '{n}'}")),
              HasSubstr(R"(no variable "n"; declare it under context)"));
  EXPECT_THAT(LoadErrors(Yaml("behaviorTree:")), HasSubstr("expected one node"));
}

TEST(Limits, HugeTreesAndScriptsAreRefused) {
  EXPECT_THAT(
      LoadErrors(Xml(Repeated("<Inverter>", 50'000) + "<A/>" + Repeated("</Inverter>", 50'000))),
      HasSubstr("nested deeper than the limit"));
  for (const std::string& code :
       {Repeated("(", 30'000), "1" + Repeated("+x", 30'000), Repeated("x:=", 20'000)}) {
    EXPECT_THAT(LoadErrors(Xml("<Script code='" + code + "'/>")),
                HasSubstr("nested deeper than the limit"));
  }
  std::string doubling = "<BehaviorTree ID='T40'><A/></BehaviorTree>";
  for (int level = 0; level < 40; ++level) {
    absl::StrAppend(&doubling, "<BehaviorTree ID='T", level, "'><Sequence>",
                    Repeated(absl::StrCat("<T", level + 1, "/>"), 2), "</Sequence></BehaviorTree>");
  }
  EXPECT_THAT(LoadErrors(XmlRoot(doubling)), HasSubstr("limit of 20000 nodes"));
}

TEST(Warnings, ALeafThatIsNearlyABuiltIn) {
  EXPECT_THAT(LoadWarnings(Xml("<AlwaysSucess/>")), HasSubstr(R"(did you mean "AlwaysSuccess"?)"));
  EXPECT_EQ(LoadWarnings(Xml("<Sweep/>", "<TreeNodesModel><Action ID='Sweep'/></TreeNodesModel>")),
            "");
}

TEST(Warnings, TwoTasksUnderOneReactiveNodeUnlessTheFirstIsGuarded) {
  EXPECT_THAT(LoadWarnings(Xml("<ReactiveSequence><A/>\n<B/></ReactiveSequence>")),
              HasSubstr("test.xml:2:1: under one ReactiveSequence, the task on line 1"));
  EXPECT_EQ(LoadWarnings(Xml("<ReactiveSequence><A _skipIf='done'/><B/></ReactiveSequence>")), "");
}

TEST(Xml, ARawAmpersandOrLessThanInAnAttributeLoads) {
  EXPECT_EQ(RunningTree("<ScriptCondition code='1 < 2 && 2 > 1'/>").status(), "succeeded");
}

TEST(Xml, WhatAnEditorLeavesBlankOrAddsIsIgnored) {
  const RunningTree tree(
      R"(<Control ID="Parallel" name="" success_count="" _uid="1" _description="x">
      <Action ID="A" _skipIf=""/></Control>)");
  EXPECT_EQ(tree.tasks(), "A");
}

TEST(Xml, TheNamesOfVersion3Load) {
  RunningTree tree(DefinitionSource{{{"old.xml", R"(<root BTCPP_format="3">
      <BehaviorTree ID="Main"><RetryUntilSuccesful num_attempts="1"><SequenceStar>
        <Parallel success_threshold="2" failure_threshold="1">
          <SubTree ID="S" v="n"/><SubTreePlus ID="S" __autoremap="true"/>
        </Parallel></SequenceStar></RetryUntilSuccesful></BehaviorTree>
      <BehaviorTree ID="S"><BlackboardCheckInt value_A="{v}" value_B="1" return_on_mismatch="FAILURE">
        <A/></BlackboardCheckInt></BehaviorTree></root>)"}}},
                   R"({"n": 1, "v": 1})");
  EXPECT_EQ(tree.tasks(), "A A");
  EXPECT_EQ(tree.Set(R"({"n": 2})").status(), "failed");
}

TEST(Xml, TheMainTreeIsTheOneThatNothingRefersTo) {
  const std::string others = "<BehaviorTree ID='Other'><B/></BehaviorTree>";
  EXPECT_EQ(RunningTree(Xml("<Other/>", others)).tasks(), "B");
  EXPECT_THAT(LoadErrors(Xml("<A/>", others)), HasSubstr(R"(it could be: "Main", "Other")"));
}

TEST(Gathering, FollowsIncludesAndFilesFromWhereEachIsWritten) {
  const absl::flat_hash_map<std::string, std::string> disk = {
      {"top/sub/a.xml",
       "<root><include path='../b.xml'/><BehaviorTree ID='A'><B/></BehaviorTree></root>"},
      {"top/b.xml",
       "<root><include path='sub/a.xml'/><BehaviorTree ID='B'><Work/></BehaviorTree></root>"}};
  DefinitionSource source{
      {{"./top/main.yaml", "behaviorTree: {file: sub/a.xml, input: {file: data.json}}"}}};
  std::vector<std::string> asked;
  GatherFiles(source, [&](const std::string& path) { return disk.at(asked.emplace_back(path)); });
  EXPECT_THAT(asked, testing::ElementsAre("top/sub/a.xml", "top/b.xml"));
  EXPECT_EQ(RunningTree(source).Do("tick").tasks(), "Work");

  source.files.pop_back();
  EXPECT_THAT(LoadErrors(source), testing::StartsWith(R"(top/sub/a.xml:1:7: no file "top/b.xml")"));
}

}  // namespace
}  // namespace statehive
