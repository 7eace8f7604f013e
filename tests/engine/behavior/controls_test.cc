#include <set>

#include "tests/engine/behavior/trees.h"

namespace statehive {
namespace {

TEST(Tree, AdvancesOnlyOnTicks) {
  Scenario tree(Xml("<Sequence><A/><B name='second'/></Sequence>"));
  EXPECT_EQ(tree.tasks(), "");
  EXPECT_EQ(tree.Do("tick").states(), "A");
  EXPECT_EQ(tree.Do("complete A success").states(), "A");
  EXPECT_EQ(tree.Do("tick").moves(), "-A +second");
  EXPECT_EQ(tree.tasks(), "B");
  EXPECT_EQ(tree.Do("complete B success").Do("tick").status(), "succeeded");
  EXPECT_EQ(tree.states(), "");
}

TEST(Tree, ATickThatChangesNothingPublishesNothing) {
  RunningTree tree("<ReactiveSequence><Script code='x := 1'/><A/></ReactiveSequence>");
  const int64_t revision = tree.instance().revision();
  EXPECT_TRUE(tree.Do("tick 100").changes().empty());
  EXPECT_EQ(tree.instance().revision(), revision);
}

TEST(Tree, LeavesOfOneNameAreNumbered) {
  EXPECT_EQ(RunningTree("<Parallel><A/><A/><B name='A'/></Parallel>").states(), "A A#2 A#3");
}

TEST(Reactive, TheHaltAndTheNewStartAreOneChange) {
  RunningTree tree("<ReactiveFallback><Flee _failureIf='!scared'/><Work/></ReactiveFallback>",
                   R"({"scared": false})");
  tree.Set(R"({"scared": true})");
  ASSERT_EQ(tree.changes().size(), 1);
  EXPECT_EQ(tree.moves(), "-Work +Flee");
  EXPECT_EQ(tree.changes()[0].cancelled_task_ids_size(), 1);
  EXPECT_EQ(tree.changes()[0].started_tasks_size(), 1);
}

TEST(Sequence, WithMemoryKeepsItsPlaceAfterAFailure) {
  RunningTree tree(R"(<RetryUntilSuccessful num_attempts="2">
      <SequenceWithMemory><A/><B/></SequenceWithMemory></RetryUntilSuccessful>)");
  tree.Succeed("A");
  EXPECT_EQ(tree.Fail("B").tasks(), "B");
  EXPECT_EQ(tree.Fail("B").status(), "failed");
}

TEST(Parallel, EndsWhenASkippedChildLeavesNothingToWaitFor) {
  RunningTree tree("<Parallel success_count='2'><A/><B _skipIf='true'/></Parallel>");
  EXPECT_EQ(tree.Succeed("A").status(), "failed");
}

TEST(Branches, ASkippedConditionSkipsTheNode) {
  for (const char* type : {"IfThenElse", "WhileDoElse"}) {
    const RunningTree tree(
        absl::StrCat("<Sequence><", type, "><A _skipIf='1'/><B/></", type, "><C/></Sequence>"));
    EXPECT_EQ(tree.tasks(), "C");
  }
}

TEST(Switch, ComparesAsTextThenAsANumberAndDefaultsWhenUnset) {
  RunningTree tree("<Switch2 variable='{v}' case_1='red' case_2='2.0'><A/><B/><C/></Switch2>");
  EXPECT_EQ(tree.tasks(), "C");
  EXPECT_EQ(tree.Set(R"({"v": "red"})").tasks(), "A");
  EXPECT_EQ(tree.Set(R"({"v": 2})").tasks(), "B");
}

TEST(Precondition, IsCheckedAgainAfterAHalt) {
  RunningTree tree(R"(<KeepRunningUntilFailure><Precondition if="go" else="RUNNING" _while="on">
      <A/></Precondition></KeepRunningUntilFailure>)",
                   R"({"go": 1, "on": 1})");
  EXPECT_EQ(tree.Set(R"({"go": 0})").tasks(), "A");
  EXPECT_EQ(tree.Set(R"({"on": 0})").tasks(), "");
  EXPECT_EQ(tree.Set(R"({"on": 1})").tasks(), "");
}

TEST(Repeat, ALoweredLimitHaltsTheChild) {
  RunningTree tree("<Sequence><Repeat num_cycles='{n}'><A/></Repeat><B/></Sequence>",
                   R"({"n": 5})");
  EXPECT_EQ(tree.Succeed("A").moves(), "-A +A");
  EXPECT_EQ(tree.Set(R"({"n": 1})").tasks(), "B");
}

TEST(Loop, TakesItsItemsFromAVariable) {
  RunningTree tree("<LoopString queue='{rooms}' value='{room}'><Go to='{room}'/></LoopString>",
                   R"({"rooms": ["hall", 7]})");
  EXPECT_EQ(tree.input(), R"({"to":"hall"})");
  tree.Succeed("Go").Do("tick");
  EXPECT_EQ(tree.input(), R"({"to":"7"})");
  EXPECT_EQ(tree.Succeed("Go").Do("tick").status(), "succeeded");
}

TEST(Hooks, AHaltRunsOnHaltedAloneAndChildrenFirst) {
  TestWorld world;
  world.Put(Xml(R"(<Sequence _onHalted="log += 'p'" _post="log += '!'">
      <A _onHalted="log += 'c'"/><B _onHalted="log += '?'"/></Sequence>)"));
  world.Create("test", "t", R"({"log": ""})");
  world.Advance("1s");
  const Report stopped = world.Operate("t", Control::kStop);
  EXPECT_EQ(stopped.variable("log"), R"("cp")");
  EXPECT_EQ(stopped.tasks(), "");
}

TEST(Hooks, ARunThatEndsAsSkippedIsOverButNotReset) {
  RunningTree tree(R"(<KeepRunningUntilFailure _while="on">
      <Inverter _failureIf="!go" _onHalted="halts += 1"><A _while="go"/></Inverter>
      </KeepRunningUntilFailure>)",
                   R"({"on": 1, "go": 1, "halts": 0})");
  EXPECT_EQ(tree.Set(R"({"go": 0})").Do("tick").status(), "running");
  EXPECT_EQ(tree.Set(R"({"on": 0})").variable("halts"), "0");
  EXPECT_EQ(tree.Set(R"({"on": 1})").status(), "failed");
}

TEST(EntryUpdated, AWriteOfTheSameValueCounts) {
  RunningTree tree(R"(<KeepRunningUntilFailure><WaitValueUpdate entry="{goal}">
      <Script code="n += 1"/></WaitValueUpdate></KeepRunningUntilFailure>)",
                   R"({"n": 0})");
  EXPECT_EQ(tree.Do("tick 5").variable("n"), "0");
  EXPECT_EQ(tree.Set(R"({"goal": 1})").Do("tick 5").variable("n"), "1");
  EXPECT_EQ(tree.Set(R"({"goal": 1})").Do("tick 5").variable("n"), "2");
}

TEST(EntryUpdated, EachNodeLooksForItself) {
  const RunningTree tree(R"(<Sequence><Script code="x := 1"/><WasEntryUpdated entry="x"/>
      <Repeat num_cycles="1"><SkipUnlessUpdated entry="x"><Script code="y := 2"/></SkipUnlessUpdated></Repeat>
      <Inverter><WasEntryUpdated entry="never"/></Inverter></Sequence>)");
  EXPECT_EQ(tree.status(), "succeeded");
  EXPECT_EQ(tree.variable("y"), "2");
}

TEST(RandomSelector, TriesEachChildOnceInAnOrderThatTheSeedGives) {
  std::set<std::string> orders;
  for (int seed = 0; seed < 40; ++seed) {
    Scenario tree("behaviorTree: {RandomSelector: [A, B, C]}", {.seed = seed});
    std::string order;
    while (tree.Do("tick 2").status() == "running") {
      order += tree.tasks();
      tree.Do(absl::StrCat("complete ", tree.tasks(), " failure"));
    }
    orders.insert(order);
  }
  EXPECT_THAT(orders, testing::ElementsAre("ABC", "ACB", "BAC", "BCA", "CAB", "CBA"));
}

TEST(PipelineSequence, KeepsEarlierChildrenGoingBesideLaterOnes) {
  RunningTree tree(R"(<PipelineSequence><Once/><RateController hz="1"><Plan/></RateController>
      <Follow/></PipelineSequence>)");
  tree.Succeed("Once");
  EXPECT_EQ(tree.Succeed("Plan").tasks(), "Follow");
  EXPECT_EQ(tree.Do("advance 900ms").tasks(), "Follow");
  EXPECT_EQ(tree.Do("advance 200ms").tasks(), "Follow Plan");
  EXPECT_EQ(tree.Fail("Plan").status(), "failed");
  EXPECT_EQ(tree.moves(), "-Follow -Plan");
}

TEST(RecoveryNode, RetriesAfterEachRecoveryUpToItsLimit) {
  RunningTree tree("<RecoveryNode number_of_retries='2'><Work/><Fix/></RecoveryNode>");
  for (int retry = 0; retry < 2; ++retry) {
    EXPECT_EQ(tree.Fail("Work").tasks(), "Fix");
    EXPECT_EQ(tree.Succeed("Fix").tasks(), "Work");
  }
  EXPECT_EQ(tree.Fail("Work").status(), "failed");
}

TEST(RecoveryNode, FailsWhenTheRecoveryDoes) {
  RunningTree tree("<RecoveryNode><AlwaysFailure/><Fix/></RecoveryNode>");
  EXPECT_EQ(tree.Fail("Fix").status(), "failed");
}

TEST(RecoveryNode, AnEndlessRoundWithinATickIsAFault) {
  const RunningTree tree(
      "<RecoveryNode "
      "number_of_retries='2000000000'><AlwaysFailure/><AlwaysSuccess/></RecoveryNode>");
  EXPECT_THAT(tree.reason(), HasSubstr("budget"));
}

TEST(RoundRobin, ItsPlaceSurvivesSuccessButNotAHalt) {
  RunningTree tree(R"(<KeepRunningUntilFailure><RoundRobin wrap_around="true" _while="on">
      <A/><B/><C/></RoundRobin></KeepRunningUntilFailure>)",
                   R"({"on": 1})");
  EXPECT_EQ(tree.Succeed("A").Do("tick").tasks(), "B");
  EXPECT_EQ(tree.Fail("B").tasks(), "C");
  EXPECT_EQ(tree.Succeed("C").Do("tick").tasks(), "A");
  EXPECT_EQ(tree.Fail("A").tasks(), "B");
  tree.Set(R"({"on": 0})");
  EXPECT_EQ(tree.Set(R"({"on": 1})").tasks(), "A");
  tree.Fail("A");
  tree.Fail("B");
  EXPECT_EQ(tree.Fail("C").status(), "failed");
}

TEST(RoundRobin, WithoutWrappingTheEndOfTheRoundIsAFailure) {
  RunningTree tree("<RoundRobin><AlwaysFailure/><B/></RoundRobin>");
  EXPECT_EQ(tree.Succeed("B").status(), "failed");
}

}  // namespace
}  // namespace statehive
