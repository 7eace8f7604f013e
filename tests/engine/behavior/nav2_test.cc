// The nodes of Nav2 that read the robot's state, and its newer controls.
#include "tests/engine/behavior/trees.h"

namespace statehive {
namespace {

// A tree that has planned once, and is following the path.
class Navigating : public RunningTree {
 public:
  explicit Navigating(absl::string_view planner, const std::string& variables = "")
      : RunningTree(absl::StrCat("<PipelineSequence>", planner, "<Follow/></PipelineSequence>"),
                    variables) {
    EXPECT_EQ(Succeed("Plan").tasks(), "Follow");
  }
};

TEST(Nav2, DistanceControllerRunsItsChildAgainOnceTheRobotHasMoved) {
  Navigating robot("<DistanceController distance='5'><Plan/></DistanceController>");
  EXPECT_EQ(robot.Set(R"({"nav2_position": {"x": 3, "y": 3}})").tasks(), "Follow");
  EXPECT_EQ(robot.Set(R"({"nav2_position": {"pose": {"position": {"x": 3, "y": 4}}}})").tasks(),
            "Follow Plan");
  EXPECT_EQ(robot.Succeed("Plan").Do("tick 3").tasks(), "Follow");
  EXPECT_THAT(robot.Set(R"({"nav2_position": "dock"})").reason(), HasSubstr("must be a point"));
}

TEST(Nav2, SpeedControllerRunsItsChildMoreOftenAtSpeed) {
  for (const auto& [speed, tasks] : {std::pair("0", "Follow"), std::pair("0.5", "Follow Plan")}) {
    Navigating robot("<SpeedController><Plan/></SpeedController>",
                     absl::StrCat(R"({"nav2_speed": )", speed, "}"));
    EXPECT_EQ(robot.Do("advance 1100ms").tasks(), "Follow Plan");
    EXPECT_EQ(robot.Succeed("Plan").Do("advance 1100ms").tasks(), tasks);
  }
}

TEST(Nav2, GoalUpdatedControllerWaitsForAnotherGoal) {
  Navigating robot("<GoalUpdatedController><Plan/></GoalUpdatedController>", R"({"goal": 1})");
  EXPECT_EQ(robot.Set(R"({"goal": 1})").tasks(), "Follow");
  EXPECT_EQ(robot.Set(R"({"goal": 2})").tasks(), "Follow Plan");
}

TEST(Nav2, GoalUpdaterPassesOnTheNewestGoal) {
  RunningTree robot(
      "<GoalUpdater input_goal='{goal}' output_goal='{now}'><Plan to='{now}'/></GoalUpdater>",
      R"({"goal": "dock"})");
  EXPECT_EQ(robot.input(), R"({"to":"dock"})");
  EXPECT_EQ(robot.Set(R"({"nav2_goal_update": "door"})").variable("now"), R"("door")");
}

TEST(Nav2, PathLongerOnApproachRunsItsChildForADetourNearTheGoal) {
  RunningTree robot(
      "<ReactiveSequence><PathLongerOnApproach "
      "path='{path}'><Wait/></PathLongerOnApproach><Follow/></ReactiveSequence>",
      R"({"path": [{"x": 1, "y": 0}, {"x": 0, "y": 0}]})");
  EXPECT_EQ(robot.Set(R"({"path": [{"x": 1.5, "y": 0}, {"x": 0, "y": 0}]})").tasks(), "Follow");
  EXPECT_EQ(robot.Set(R"({"path": [{"x": 4, "y": 0}, {"x": 0, "y": 0}]})").tasks(), "Wait");
  EXPECT_EQ(robot.Succeed("Wait").Do("tick").tasks(), "Follow");
}

TEST(Nav2, SingleTriggerFailsOnceItsChildHasEnded) {
  Navigating robot("<SingleTrigger><Plan/></SingleTrigger>");
  EXPECT_EQ(robot.Do("tick").status(), "failed");
}

TEST(Nav2, NonblockingSequenceRunsAllItsChildren) {
  RunningTree robot("<NonblockingSequence><A/><B/></NonblockingSequence>");
  EXPECT_EQ(robot.tasks(), "A B");
  EXPECT_EQ(robot.Succeed("B").tasks(), "A");
  EXPECT_EQ(robot.Succeed("A").status(), "succeeded");
}

TEST(Nav2, PauseResumeControllerComesBackToAPersistentSequencesPlace) {
  RunningTree robot(R"(<PauseResumeController pause_service_name='/hold' resume_service_name='/go'>
    <PersistentSequence current_child_idx='{at}'><A/><B/></PersistentSequence><Idle/><Brake/><Release/></PauseResumeController>)",
                    R"({"at": 0})");
  EXPECT_EQ(robot.Succeed("A").tasks(), "B");
  EXPECT_EQ(robot.Set(R"({"/hold": true})").tasks(), "Brake");
  EXPECT_EQ(robot.Succeed("Brake").Do("tick").tasks(), "Idle");
  EXPECT_EQ(robot.Set(R"({"/hold": false})").tasks(), "Release");
  EXPECT_EQ(robot.Succeed("Release").Do("tick").tasks(), "B");
  EXPECT_EQ(robot.Succeed("B").status(), "succeeded");
  EXPECT_EQ(robot.variable("at"), "0");
}

}  // namespace
}  // namespace statehive
