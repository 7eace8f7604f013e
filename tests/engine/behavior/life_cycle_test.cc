// Pause, restart, migration, --explain and C++ nodes, as they apply to trees.
#include "tests/engine/behavior/trees.h"

namespace statehive {
namespace {

// The instance "t" of a tree, a second after its creation.
class TreeLife : public testing::Test {
 protected:
  void Start(absl::string_view node, absl::string_view variables = "{}") {
    world_.Put(Xml(node));
    world_.Create("test", "t", variables);
    After("1s");
  }
  Report After(absl::string_view duration) {
    world_.Advance(duration);
    return world_.Get("t");
  }
  Report MigrateTo(absl::string_view node, StateMap state_map = {}) {
    world_.Put(Xml(node));
    return world_.Migrate("t", std::move(state_map));
  }
  int64_t task_id() { return world_.Get("t").instance().tasks(0).id(); }
  Report FinishTask() {
    world_.Succeed("t", task_id());
    return After("100ms");
  }

  TestWorld world_;
};

TEST_F(TreeLife, PauseFreezesItsTimers) {
  Start("<Sleep msec='2000'/>");
  world_.Operate("t", Control::kPause);
  After("1h");
  world_.Operate("t", Control::kResume);
  EXPECT_EQ(After("900ms").status(), "running");
  EXPECT_EQ(After("200ms").status(), "succeeded");
}

TEST_F(TreeLife, RestartForgetsAllButTheFirstVariables) {
  Start("<Sequence><RunOnce><A/></RunOnce><B/></Sequence>", R"({"first": 1})");
  FinishTask();
  world_.Set("t", R"({"first": 2, "later": 3})");
  EXPECT_EQ(StructAsJson(world_.Operate("t", Control::kRestart).instance().variables()),
            R"({"first":1})");
  EXPECT_EQ(After("1s").tasks(), "A");
}

TEST_F(TreeLife, MigrationKeepsTheRunningLeafAmongNewNeighbors) {
  Start("<Sequence><A/><B/></Sequence>");
  FinishTask();
  const int64_t id = task_id();
  MigrateTo(
      "<Fallback><Z/><Timeout "
      "msec='5000'><Sequence><New/><B/><C/></Sequence></Timeout></Fallback>");
  EXPECT_EQ(After("1s").states(), "B");
  EXPECT_EQ(task_id(), id);
  EXPECT_EQ(FinishTask().tasks(), "C");
  EXPECT_EQ(After("5s").status(), "failed");
}

TEST_F(TreeLife, MigrationKeepsCountsAndDeadlines) {
  Start("<Repeat num_cycles='2'><Sleep msec='700'/></Repeat>");
  MigrateTo("<Sequence><Repeat num_cycles='2'><Sleep msec='9000'/></Repeat><A/></Sequence>");
  EXPECT_EQ(After("500ms").tasks(), "A");
}

TEST_F(TreeLife, ARunningLeafThatIsGoneNeedsAPlaceInTheStateMap) {
  Start("<Sequence><A/><B/></Sequence>");
  EXPECT_THAT(MigrateTo("<Sequence><X/><Y/></Sequence>").message(), HasSubstr("state map"));
  world_.Migrate("t", {{"A", "Y"}});
  EXPECT_EQ(After("1s").tasks(), "Y");
}

TEST_F(TreeLife, MigrationRefusesLeavesThatCanNoLongerRunTogether) {
  Start("<Parallel><A/><B/></Parallel>");
  EXPECT_THAT(MigrateTo("<Sequence><A/><B/></Sequence>").message(), HasSubstr("together"));
  EXPECT_EQ(world_.Migrate("t", {{"A", ""}}).tasks(), "B");
  EXPECT_EQ(FinishTask().status(), "succeeded");
}

TEST_F(TreeLife, MigrationRefusesMoreTimersThanTheNewRowHasRoomFor) {
  std::string sleeps;
  for (int count = 0; count < 200; ++count) sleeps += "<Sleep msec='9000'/>";
  Start("<Parallel>" + sleeps + "</Parallel>");
  EXPECT_THAT(MigrateTo("<Sequence>" + sleeps + "</Sequence>").message(), HasSubstr("together"));
}

TEST_F(TreeLife, MigrationKeepsVariablesWhicheverVersionNamesThem) {
  Start("<A in='{old}'/>", R"({"old": 1, "fresh": 2})");
  MigrateTo("<Sequence><A/><Script code='fresh += 1'/></Sequence>");
  EXPECT_EQ(StructAsJson(FinishTask().instance().variables()), R"({"fresh":3,"old":1})");
}

TEST(TreeExplain, NamesEachNodeAndTheValuesThatDecided) {
  Scenario tree(
      Xml("<ReactiveSequence><ScriptCondition code='hp > 0'/><A name='act'/></ReactiveSequence>"),
      {.variables = R"({"hp": 1})", .explain = true});
  EXPECT_THAT(tree.Do("tick").explanation(), HasSubstr("A \"act\" (line 1) is running\n"));
  EXPECT_THAT(tree.Do(R"(set {"hp": 0})").Do("tick").explanation(),
              HasSubstr("\"hp > 0\" is false, with hp = 0\nScriptCondition (line 1) failed\n"
                        "A \"act\" (line 1) was halted\n"));
}

TEST(TreeSleep, ATreeThatOnlyWaitsIsNotTicked) {
  Scenario tree(Xml(R"(<Repeat num_cycles="-1"><Parallel><A/><Sleep msec="60000"/>
      <Repeat num_cycles="-1"><AlwaysSuccess/></Repeat></Parallel></Repeat>)"),
                {.explain = true});
  tree.Do("tick 3");
  EXPECT_THAT(tree.Do("tick 100").explanation(), testing::Not(HasSubstr("is running")));
  EXPECT_THAT(tree.Do("complete A success").Do("tick").explanation(),
              HasSubstr("A (line 1) succeeded"));
}

// Lets its child start only `times` times.
class AtMost : public DecoratorNode {
 public:
  explicit AtMost(NodeSetup& setup)
      : times_(setup.Required<double>("times")), starts_(setup.Declare<double>("starts")) {}

  NodeStatus Tick(NodeContext& context, Children& children) const override {
    if (children.status(0) == NodeStatus::kIdle) {
      if (context.Get(starts_) >= context.Get(times_)) return NodeStatus::kFailure;
      context.Set(starts_, context.Get(starts_) + 1);
    }
    return children.Tick(0);
  }
  void Halt(NodeContext& context) const override { context.Emit("cut-short"); }

 private:
  Parameter<double> times_;
  Data<double> starts_;
};

// Gives the result of whichever child ends first.
class Race : public ControlNode {
 public:
  explicit Race(NodeSetup&) {}
  NodeStatus Tick(NodeContext&, Children& children) const override {
    for (int child = 0; child < children.size(); ++child) {
      const NodeStatus status = children.Tick(child);
      if (status != NodeStatus::kRunning) return status;
    }
    return NodeStatus::kRunning;
  }
};

class TicksNobody : public ControlNode {
 public:
  explicit TicksNobody(NodeSetup&) {}
  NodeStatus Tick(NodeContext&, Children& children) const override { return children.Tick(7); }
};

class CountsToTwo : public TaskNode {
 public:
  explicit CountsToTwo(NodeSetup& setup) : ticks_(setup.Declare<int64_t>("ticks")) {}
  TaskStatus Tick(NodeContext& context) const override {
    context.Set(ticks_, context.Get(ticks_) + 1);
    return context.Get(ticks_) < 2 ? TaskStatus::kRunning : TaskStatus::kSucceeded;
  }

 private:
  Data<int64_t> ticks_;
};

ScenarioOptions WithTreeNodes() {
  ScenarioOptions options{.variables = R"({"n": 2})"};
  options.world.nodes.Add<AtMost>("AtMost");
  options.world.nodes.Add<Race>("Race");
  options.world.nodes.Add<TicksNobody>("TicksNobody");
  options.world.nodes.Add<CountsToTwo>("CountsToTwo");
  return options;
}

TEST(CustomTreeNodes, TickTheirChildrenAndAreHaltedWithThem) {
  Scenario tree(
      Xml(R"(<Repeat num_cycles="-1"><Race><AtMost times="{n}"><A/></AtMost><CountsToTwo/></Race></Repeat>)"),
      WithTreeNodes());
  EXPECT_EQ(tree.Do("tick").states(), "A CountsToTwo");
  EXPECT_EQ(tree.Do("tick 2").actions(), "cut-short");
  EXPECT_EQ(tree.Do("tick 2").status(), "failed");
}

TEST(CustomTreeNodes, MistakesAreErrors) {
  const NodeRegistry nodes = WithTreeNodes().world.nodes;
  EXPECT_THAT(LoadErrors(Xml("<AtMost times='1'><A/><B/></AtMost>"), nodes),
              HasSubstr("exactly 1 child"));
  EXPECT_THAT(LoadErrors(Yaml("behaviorTree: {AtMost: A}"), nodes),
              HasSubstr(R"(a number for "times")"));
  Scenario tree(Xml("<TicksNobody><A/></TicksNobody>"), WithTreeNodes());
  EXPECT_THAT(tree.Do("tick").reason(), HasSubstr("no child 7"));
}

}  // namespace
}  // namespace statehive
