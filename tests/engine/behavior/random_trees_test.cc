// Properties of seeded random trees under random commands.
#include <set>

#include "tests/engine/behavior/random_tree.h"
#include "tests/engine/behavior/trees.h"
#include "tests/support/dice.h"

namespace statehive {
namespace {

std::string RandomTreeCommand(Dice& dice, const Report& tree) {
  if (!tree.tasks().empty() && dice.OneIn(3))
    return dice.Pick({"complete Work success", "complete Work failure"});
  if (dice.OneIn(3)) {
    const std::string name = dice.Pick({"a", "b", "n"});
    return absl::StrCat("set {\"", name, "\": ", dice.Below(name == "n" ? 3 : 2), "}");
  }
  return dice.Pick({"tick", "tick", "tick 4", "advance 150ms"});
}

constexpr int kRandomBehaviorTrees = 150;
constexpr int kCommandsPerTree = 60;

// A start is "a state is entered" or "a task is published"; an end is its exit, or its completion
// or cancellation.
class StartsAndEnds {
 public:
  void Follow(const Report& report) {
    for (const v1::Change& change : report.changes()) {
      for (const std::string& leaf : change.exited()) EXPECT_EQ(leaves_.erase(leaf), 1) << leaf;
      for (const std::string& leaf : change.entered())
        EXPECT_TRUE(leaves_.insert(leaf).second) << leaf;
      if (change.cause().kind() == v1::Cause::KIND_TASK) tasks_.erase(tasks_.begin());
      for (const int64_t id : change.cancelled_task_ids()) EXPECT_EQ(tasks_.erase(id), 1) << id;
      for (const v1::Task& task : change.started_tasks())
        EXPECT_TRUE(tasks_.insert(task.id()).second);
      starts += change.entered_size();
    }
    EXPECT_THAT(report.instance().states(), testing::UnorderedElementsAreArray(leaves_));
    EXPECT_EQ(report.instance().tasks_size(), tasks_.size());
    EXPECT_LE(tasks_.size(), leaves_.size());
  }

  int starts = 0;

 private:
  std::set<std::string> leaves_;
  std::set<int64_t> tasks_;
};

TEST(RandomBehaviorTrees, EveryStartHasExactlyOneEnd) {
  int starts = 0;
  for (int seed = 0; seed < kRandomBehaviorTrees && !HasFailure(); ++seed) {
    Dice dice(seed);
    const std::string tree = TreeDrawer(dice).root();
    SCOPED_TRACE(tree);
    // Turning `alive` off halts the whole tree, which must then leave nothing behind.
    Scenario run(TreeOver(absl::StrCat("{KeepRunningUntilFailure: {ForceSuccess: ", tree,
                                       ", _while: alive}}")),
                 {.seed = seed});
    StartsAndEnds ledger;
    for (int step = 0; step < kCommandsPerTree; ++step)
      ledger.Follow(run.Do(RandomTreeCommand(dice, run)));
    ledger.Follow(run.Do(R"(set {"alive": false})"));
    ledger.Follow(run.Do("tick"));
    EXPECT_EQ(run.status(), "running") << run.reason();
    EXPECT_EQ(run.states(), "");
    EXPECT_EQ(run.tasks(), "");
    starts += ledger.starts;
  }
  EXPECT_GT(starts, 5 * kRandomBehaviorTrees);
}

// A task that publishes its starts and ends, and fails on a callback that comes out of order.
class Turnstile : public TaskNode {
 public:
  explicit Turnstile(NodeSetup& setup) : open_(setup.Declare<int64_t>("open")) {}

  TaskStatus Enter(NodeContext& context) const override {
    context.Set(open_, 1);
    context.Emit("start");
    return Tick(context);
  }
  TaskStatus Tick(NodeContext& context) const override {
    if (context.Get(open_) != 1) context.Fail("ticked after its end");
    const double draw = context.Random();
    return draw < 0.8   ? TaskStatus::kRunning
           : draw < 0.9 ? TaskStatus::kSucceeded
                        : TaskStatus::kFailed;
  }
  void Exit(NodeContext& context) const override {
    if (context.Get(open_) != 1) context.Fail("ended twice");
    context.Set(open_, 0);
    context.Emit("end");
  }

 private:
  Data<int64_t> open_;
};

// Changes show only the net effect of a tick. A task in C++ sees every start and end within one.
TEST(RandomBehaviorTrees, EveryStartWithinATickHasExactlyOneEnd) {
  for (int seed = 0; seed < kRandomBehaviorTrees && !HasFailure(); ++seed) {
    Dice dice(seed);
    const std::string tree = TreeDrawer(dice).root();
    SCOPED_TRACE(tree);
    ScenarioOptions options{.seed = seed};
    options.world.nodes.Add<Turnstile>("Work");
    Scenario run(TreeOver(absl::StrCat("{KeepRunningUntilFailure: {ForceSuccess: ", tree, "}}")),
                 options);
    int open = 0;
    for (int step = 0; step < kCommandsPerTree; ++step) {
      for (const v1::Change& change : run.Do(RandomTreeCommand(dice, run)).changes()) {
        for (const v1::Action& action : change.actions()) open += action.name() == "start" ? 1 : -1;
      }
      ASSERT_EQ(run.status(), "running") << run.reason();
      ASSERT_EQ(open, std::ranges::count(run.states(), 't'));
    }
  }
}

TEST(RandomBehaviorTrees, SleepChangesNoResult) {
  const auto view = [](const Report& report) {
    return absl::StrCat(report.status(), report.states(), report.tasks(), report.timers(),
                        report.moves(), StructAsJson(report.instance().variables()));
  };
  for (int seed = 0; seed < kRandomBehaviorTrees && !HasFailure(); ++seed) {
    Dice dice(seed);
    const std::string tree = TreeDrawer(dice).root();
    SCOPED_TRACE(tree);
    const DefinitionSource source =
        TreeOver(absl::StrCat("{KeepRunningUntilFailure: {ForceSuccess: ", tree, "}}"));
    Scenario sleeper(source, {.seed = seed});
    Scenario waker(source, {.seed = seed, .world = {.sleep = false}});
    for (int step = 0; step < kCommandsPerTree; ++step) {
      const std::string command = RandomTreeCommand(dice, sleeper);
      ASSERT_EQ(view(sleeper.Do(command)), view(waker.Do(command))) << command;
    }
  }
}

}  // namespace
}  // namespace statehive
