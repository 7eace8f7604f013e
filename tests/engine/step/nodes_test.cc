// Tasks, evaluators and conditions written in C++.
#include <gmock/gmock.h>

#include <stdexcept>
#include <string>

#include "tests/support/scenario.h"
#include "tests/support/test_world.h"

namespace statehive {
namespace {

using testing::HasSubstr;

// Gives its count of ticks as its output, and succeeds at `to`.
class CountTicks : public TaskNode {
 public:
  explicit CountTicks(NodeSetup& setup)
      : to_(setup.Required<double>("to")), count_(setup.Declare<double>("count")) {}

  TaskStatus Enter(NodeContext& context) const override {
    return context.Get(to_) < 0 ? TaskStatus::kFailed : TaskStatus::kRunning;
  }
  TaskStatus Tick(NodeContext& context) const override {
    context.Set(count_, context.Get(count_) + 1);
    if (context.Get(to_) == 13) throw std::runtime_error("unlucky");
    context.SetOutput(Value::Number(context.Get(count_)));
    return context.Get(count_) < context.Get(to_) ? TaskStatus::kRunning : TaskStatus::kSucceeded;
  }
  void Completed(NodeContext& context) const override { context.Emit("completed"); }
  void Exit(NodeContext& context) const override { context.Emit("exit"); }

 private:
  Parameter<double> to_;
  Data<double> count_;
};

class Age : public EvaluatorNode {
 public:
  explicit Age(NodeSetup& setup) : ticks_(setup.Declare<double>("ticks")) {}
  void Tick(NodeContext& context) const override { context.Set(ticks_, context.Get(ticks_) + 1); }
  Value Current(const NodeContext& context) const override {
    return Value::Number(context.Get(ticks_));
  }

 private:
  Data<double> ticks_;
};

class IsYes : public ConditionNode {
 public:
  explicit IsYes(NodeSetup& setup) : word_(setup.Optional<std::string>("word", "yes")) {}
  bool Test(const NodeContext& context) const override {
    if (context.Get(word_) == "boom") throw std::runtime_error("it blew up");
    return context.Get(word_) == "yes";
  }

 private:
  Parameter<std::string> word_;
};

class Unbuildable : public TaskNode {
 public:
  explicit Unbuildable(NodeSetup&) { throw std::runtime_error("no map is loaded"); }
};

WorldOptions WithNodes() {
  WorldOptions options;
  options.nodes.Add<CountTicks>("CountTicks");
  options.nodes.Add<Age>("Age");
  options.nodes.Add<IsYes>("IsYes");
  options.nodes.Add<Unbuildable>("Unbuildable");
  return options;
}

std::string NodeErrors(absl::string_view yaml) { return LoadErrors(Yaml(yaml), WithNodes().nodes); }

TEST(Nodes, ParametersAreCheckedAtLoad) {
  EXPECT_THAT(NodeErrors("invoke: {src: CountTicks}"), HasSubstr(R"(needs a number for "to")"));
  EXPECT_THAT(NodeErrors("invoke: {src: CountTicks, params: {to: ten}}"),
              HasSubstr(R"(not "ten")"));
  EXPECT_THAT(NodeErrors("always: {guard: {type: IsYes, params: {ward: a}}}"),
              HasSubstr(R"(did you mean "word"?)"));
  EXPECT_THAT(NodeErrors("invoke: {src: Unbuildable}"), HasSubstr("no map is loaded"));
  EXPECT_THAT(NodeErrors("stateTree: {evaluators: [{evaluator: Ages}]}"),
              HasSubstr(R"(did you mean "Age"?)"));
}

constexpr absl::string_view kAsker = R"(
    on:
      plain: {guard: IsYes}
      ask: {guard: {type: IsYes, params: {word: {expr: event.data.word}}, invert: true}})";

TEST(Nodes, AConditionTakesDefaultsComputedParametersAndInvert) {
  Scenario chart(kAsker, {.world = WithNodes()});
  EXPECT_EQ(chart.Do("send plain").outcome(), v1::OUTCOME_APPLIED);
  EXPECT_EQ(chart.Do(R"(send ask {"word": "yes"})").outcome(), v1::OUTCOME_GUARD_REFUSED);
  EXPECT_EQ(chart.Do(R"(send ask {"word": "no"})").outcome(), v1::OUTCOME_APPLIED);
  EXPECT_THAT(chart.Do(R"(send ask {"word": 1})").message(), HasSubstr("must be text"));
}

TEST(Nodes, AnExceptionFailsOnlyThatStep) {
  Scenario chart(kAsker, {.world = WithNodes()});
  EXPECT_THAT(chart.Do(R"(send ask {"word": "boom"})").message(), HasSubstr("it blew up"));
  EXPECT_EQ(chart.Do("send plain").outcome(), v1::OUTCOME_APPLIED);
}

constexpr absl::string_view kCountingTree = R"(
    context: {to: 3, count: 0}
    stateTree:
      evaluators: [{name: age, evaluator: Age}]
      tasks: [{task: CountTicks, params: {to: {expr: to}}, output: count}])";

TEST(Nodes, ATasksDataStartsAtZeroOnEachEntryAndAnEvaluatorsLasts) {
  Scenario tree(kCountingTree, {.world = WithNodes()});
  EXPECT_EQ(tree.Do("tick 3").actions(), "completed exit");
  EXPECT_EQ(tree.Do("tick").variable("count"), "1");
  EXPECT_EQ(tree.variable("age"), "4");
}

TEST(Nodes, DataIsKeptForEachInstanceRolledBackAndMigrated) {
  TestWorld world(WithNodes());
  world.Put(Yaml(kCountingTree));
  world.Create("test", "sound", R"({"to": 99})");
  world.Create("test", "unlucky", R"({"to": 13})");
  world.Advance("100ms");
  EXPECT_THAT(world.Get("unlucky").reason(), HasSubstr("unlucky"));
  world.Set("unlucky", R"({"to": 99})");
  world.Operate("unlucky", Control::kResume);
  world.Put(Yaml(std::string(kCountingTree) + "\n      children: [{name: added}]"));
  EXPECT_EQ(world.Migrate("sound").states(), "added");
  world.Advance("100ms");
  EXPECT_EQ(world.Get("sound").variable("count"), "12");
  EXPECT_EQ(world.Get("sound").variable("age"), "12");
  EXPECT_EQ(world.Get("unlucky").variable("count"), "6");
}

TEST(Nodes, AChartTicksATaskUntilItIsDone) {
  Scenario chart(R"(
    initial: a
    states:
      a: {invoke: {src: CountTicks, params: {to: 3}, onDone: b}}
      b: {})",
                 {.world = WithNodes()});
  EXPECT_EQ(chart.Do("tick 2").tasks(), "");
  EXPECT_EQ(chart.Do("tick").states(), "b");
  EXPECT_EQ(chart.actions(), "completed exit");
}

TEST(Nodes, AChartsEventlessTransitionSeesATasksOutputAtOnce) {
  Scenario chart(R"(
    context: {count: 0}
    initial: a
    states:
      a:
        invoke: {src: CountTicks, params: {to: 99}, output: count}
        always: {if: count == 2, target: b}
      b: {})",
                 {.world = WithNodes()});
  EXPECT_EQ(chart.Do("tick 2").states(), "b");
}

TEST(Nodes, ATasksFailureNeedsHandlingOnlyWhileItsStateIsActive) {
  Scenario chart(R"(
    initial: idle
    states:
      idle: {on: {pass: passing, stay: staying}}
      staying: {invoke: {id: t, src: CountTicks, params: {to: -1}}}
      passing: {invoke: {id: t, src: CountTicks, params: {to: -1}}, always: idle})",
                 {.world = WithNodes()});
  EXPECT_EQ(chart.Do("send pass").outcome(), v1::OUTCOME_APPLIED);
  EXPECT_THAT(chart.Do("send stay").message(), HasSubstr("no transition handles that"));
}

}  // namespace
}  // namespace statehive
