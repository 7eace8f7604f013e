#include "tests/engine/behavior/trees.h"

namespace statehive {
namespace {

TEST(Sleep, RunsUntilItsTimerHasFired) {
  RunningTree tree("<Sequence><Sleep msec='0'/><Sleep name='nap' msec='{t}'/><A/></Sequence>",
                   R"({"t": 500})");
  EXPECT_EQ(tree.timers(), "nap/Sleep/timer");
  EXPECT_EQ(tree.Do("advance 450ms").states(), "nap");
  EXPECT_EQ(tree.Do("advance 100ms").states(), "A");
}

TEST(Sleep, TakesOverTheRoomOfTheLeafThatItHalts) {
  RunningTree tree(R"(<ReactiveFallback><Sleep name="a" msec="1000" _failureIf="!go"/>
      <Sleep name="b" msec="100"/></ReactiveFallback>)",
                   R"({"go": 0})");
  EXPECT_EQ(tree.Set(R"({"go": 1})").timers(), "a/Sleep/timer");
  EXPECT_EQ(tree.Do("advance 900ms").states(), "a");
  EXPECT_EQ(tree.Do("advance 200ms").status(), "succeeded");
}

TEST(Timeout, HaltsItsChildAndFails) {
  RunningTree tree("<Fallback><Timeout msec='1000'><A/></Timeout><B/></Fallback>");
  EXPECT_EQ(tree.Do("advance 950ms").tasks(), "A");
  EXPECT_EQ(tree.Do("advance 100ms").tasks(), "B");
}

TEST(Timeout, IsCancelledWhenItsChildEndsAndStartsAfreshNextTime) {
  RunningTree tree(R"(<Sequence><Repeat num_cycles="2"><Timeout msec="1000"><A/></Timeout></Repeat>
      <B/></Sequence>)");
  tree.Do("advance 900ms");
  EXPECT_EQ(tree.Succeed("A").Do("advance 900ms").tasks(), "A");
  EXPECT_EQ(tree.Succeed("A").timers(), "");
}

TEST(Delay, StartsItsChildLateAndAHaltCancelsIt) {
  RunningTree tree(R"(<KeepRunningUntilFailure><Delay delay_msec="1000" _while="on"><A/></Delay>
      </KeepRunningUntilFailure>)",
                   R"({"on": 1})");
  tree.Do("advance 900ms");
  EXPECT_EQ(tree.Set(R"({"on": 0})").timers(), "");
  EXPECT_EQ(tree.Set(R"({"on": 1})").Do("advance 900ms").tasks(), "");
  EXPECT_EQ(tree.Do("advance 200ms").tasks(), "A");
}

TEST(RateController, CountsItsPeriodFromTheChildsSuccess) {
  RunningTree tree(R"(<PipelineSequence><RateController hz="2"><Script code="n += 1"/>
      </RateController><A/></PipelineSequence>)",
                   R"({"n": 0})");
  EXPECT_EQ(tree.variable("n"), "1");
  EXPECT_EQ(tree.Do("advance 2200ms").variable("n"), "5");
}

TEST(Cooldown, FailsForAWhileAfterItsChildSucceeds) {
  RunningTree tree(Yaml(R"(
    repeat: true
    behaviorTree: {Fallback: [{Cooldown: Lunge, msec: 5s}, Strike]})"));
  EXPECT_EQ(tree.Succeed("Lunge").Do("tick").tasks(), "Strike");
  tree.Do("advance 5s");
  EXPECT_EQ(tree.Succeed("Strike").Do("tick").tasks(), "Lunge");
}

TEST(TaskTimeout, FailsTheLeaf) {
  RunningTree tree(Yaml("behaviorTree: {Fallback: [{task: A, timeout: 1s}, {wait: 2s}]}"));
  EXPECT_EQ(tree.Do("advance 1100ms").states(), "Sleep");
}

}  // namespace
}  // namespace statehive
