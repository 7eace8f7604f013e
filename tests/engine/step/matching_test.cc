// How a migration tells unnamed tasks, leaves, nodes and systems apart.
#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "tests/support/test_world.h"

namespace statehive {
namespace {

using testing::HasSubstr;

class Matching : public testing::Test {
 protected:
  Report Start(absl::string_view yaml) {
    world_.Put(Yaml(yaml));
    world_.Create("test", "x");
    return Tick();
  }
  Report MoveTo(absl::string_view yaml, StateMap state_map = {}) {
    world_.Put(Yaml(yaml));
    return world_.Migrate("x", std::move(state_map));
  }
  Report Tick() {
    world_.Advance("20ms");
    return world_.Get("x");
  }
  // Completes the only pending task, and lets the tree go on.
  Report Finish() {
    world_.Succeed("x", world_.Get("x").instance().tasks(0).id());
    return Tick();
  }

  static std::string Cooking(absl::string_view tasks) {
    return absl::StrCat(
        "{context: {heat: 0}, stateTree: {children: [{name: cook, tasks: [", tasks,
        "], transitions: [{on: event, event: stop, target: rest}]}, {name: rest}]}}");
  }
  static std::string Tree(absl::string_view root) {
    return absl::StrCat("{context: {low: false, n: 0}, behaviorTree: ", root, "}");
  }

  TestWorld world_;
};

TEST_F(Matching, TasksPutBeforeOthersOfTheirKindAreTheNewOnes) {
  Start(Cooking("{task: Stir, input: {pot: 1}}, {enter: heat += 5, exit: heat -= 5}"));
  const Report moved = MoveTo(Cooking(R"({task: Stir, input: {pot: 2}}, {enter: emit('bell')},
      {task: Stir, input: {pot: 1}}, {exit: heat -= 5, enter: heat += 5})"));
  EXPECT_EQ(moved.actions(), "bell");
  ASSERT_EQ(moved.changes()[0].started_tasks_size(), 1);
  EXPECT_EQ(StructAsJson(moved.changes()[0].started_tasks(0).input()), R"({"pot":2})");
  EXPECT_EQ(world_.Send("x", "stop").variable("heat"), "0");
}

TEST_F(Matching, TheOneTaskThatWasEditedGoesOn) {
  Start(Cooking("{enter: heat += 1}, {enter: heat += 10}"));
  EXPECT_EQ(MoveTo(Cooking("{enter: heat += 20}, {enter: heat += 1}")).variable("heat"), "11");
}

TEST_F(Matching, TwoEditedTasksAreRefusedUntilTheyHaveNames) {
  Start(Cooking("{wait: 1h}, {wait: 2h}"));
  const std::string edited = Cooking("{name: b, wait: 4h}, {name: a, wait: 3h}");
  const Report refused = MoveTo(edited);
  EXPECT_THAT(refused.message(), HasSubstr("ambiguous"));
  EXPECT_EQ(refused.instance().version(), 1);

  EXPECT_EQ(MoveTo(Cooking("{name: a, wait: 1h}, {name: b, wait: 2h}")).message(), "");
  const Report moved = MoveTo(edited);
  EXPECT_EQ(moved.timers(), "cook/a/end cook/b/end");
  EXPECT_EQ(moved.instance().timers(0).due_time().seconds(), 3600);
}

TEST_F(Matching, ADryRunRefusesWhatIsAmbiguousToo) {
  cli::Playground& playground = world_.playground();
  Start(Cooking("{wait: 1h}, {wait: 2h}"));
  world_.Put(Yaml(Cooking("{wait: 3h}, {wait: 4h}")));
  Batch batch;
  batch.dry_run = true;
  batch.commands.push_back({.kind = Command::Kind::kMigrate, .id = "x"});
  BatchResults results;
  playground.world().Apply(batch, results);
  EXPECT_THAT(std::string(results[0].status().message()), HasSubstr("ambiguous"));
}

TEST_F(Matching, TwoTasksOfAStateCannotHaveOneName) {
  EXPECT_THAT(
      std::string(LoadDefinition(Yaml(Cooking("{name: a, wait: 1s}, {name: a, task: T}")), {})
                      .status()
                      .message()),
      HasSubstr(R"(already has a task called "a")"));
}

TEST_F(Matching, InvokesOfOneTaskKeepTheirOwnTransitions) {
  constexpr absl::string_view kEmail = "{src: Notify, input: {by: email}, onDone: emailed}";
  constexpr absl::string_view kPhone = "{src: Notify, input: {by: phone}, onDone: phoned}";
  const auto chart = [](absl::string_view invokes) {
    return absl::StrCat("{initial: a, states: {a: {invoke: [", invokes,
                        "]}, emailed: {}, phoned: {}}}");
  };
  Start(chart(kEmail));
  MoveTo(chart(absl::StrCat(kPhone, ", ", kEmail)));
  EXPECT_EQ(world_.Succeed("x", 1).states(), "emailed");
}

TEST_F(Matching, ARunningLeafStaysOutOfABranchThatWasAddedBeforeIt) {
  Start(Tree("{Sequence: [{task: Fly, input: {to: field}}, {task: Spray}]}"));
  MoveTo(Tree(R"({Fallback: [
      {Sequence: [{if: low}, {task: Fly, input: {to: dock}}, {task: Charge}]},
      {Sequence: [{task: Fly, input: {to: field}}, {task: Spray}]}]})"));
  EXPECT_EQ(Finish().tasks(), "Spray");
}

TEST_F(Matching, LeavesWithOneContentAreToldApartByWhatIsAroundThem) {
  const std::string guarded =
      "{Sequence: [{if: low}, {Sequence: [{task: Fly}, {task: Land}]}, "
      "{task: Charge}]}";
  const std::string plain = "{Sequence: [{Sequence: [{task: Fly}, {task: Land}]}, {task: Spray}]}";
  Start(Tree(absl::StrCat("{Fallback: [", guarded, ", ", plain, "]}")));
  EXPECT_EQ(MoveTo(Tree(absl::StrCat("{Fallback: [", plain, ", ", guarded, "]}"))).states(), "Fly");
  Finish();
  EXPECT_EQ(Finish().tasks(), "Spray");
}

TEST_F(Matching, ALeafThatCouldBeEitherOfTwoNeedsTheStateMap) {
  Start(Tree("{Sequence: [{task: Fly, input: {to: a}}, {task: Spray}]}"));
  const std::string two =
      Tree(R"({Fallback: [{Sequence: [{task: Fly, input: {to: b}}, {task: Land}]},
      {Sequence: [{task: Fly, input: {to: c}}, {task: Sow}]}]})");
  EXPECT_THAT(MoveTo(two).message(), HasSubstr("ambiguous"));
  EXPECT_EQ(MoveTo(two, {{"Fly", "Fly#2"}}).states(), "Fly#2");
  EXPECT_EQ(Finish().tasks(), "Sow");
}

TEST_F(Matching, ACountFollowsItsOwnDecorator) {
  constexpr absl::string_view kThrice = "{Repeat: {task: Spray}, num_cycles: 3}";
  Start(Tree(absl::StrCat("{Sequence: [", kThrice, ", {task: Land}]}")));
  Finish();
  Finish();
  MoveTo(Tree(absl::StrCat("{Sequence: [{Repeat: {task: Beep}, num_cycles: 2}, ", kThrice,
                           ", {task: Land}]}")));
  EXPECT_EQ(Finish().tasks(), "Land");
}

TEST_F(Matching, AnUnnamedSystemKeepsItsOwnPeriod) {
  Start("{context: {n: 0}, systems: [{every: 1h, do: n += 100}]}");
  MoveTo("{context: {n: 0}, systems: [{every: 1s, do: n += 1}, {every: 1h, do: n += 100}]}");
  world_.Advance("2s");
  EXPECT_EQ(world_.Get("x").variable("n"), "2");
}

TEST_F(Matching, ARunningChildWhoseTasksChangedPlacesIsRefused) {
  const auto with_child = [](absl::string_view tasks) {
    return DefinitionSource{
        {{"test.yaml", "{initial: a, states: {a: {invoke: {file: child.yaml}}}}"},
         {"child.yaml", Cooking(tasks)}}};
  };
  world_.Put(with_child("{wait: 1h}, {wait: 2h}"));
  world_.Create("test", "x");
  world_.Put(with_child("{wait: 2h}, {wait: 1h}"));
  EXPECT_THAT(world_.Migrate("x").message(), HasSubstr("let it end first"));
}

}  // namespace
}  // namespace statehive
