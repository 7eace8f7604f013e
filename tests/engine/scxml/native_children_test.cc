#include "absl/strings/str_replace.h"
#include "tests/engine/scxml/charts.h"

namespace statehive {
namespace {

constexpr absl::string_view kOrderChart = R"(
context: {result: null}
initial: paying
states:
  paying:
    invoke: {file: FILE, input: {cents: {expr: 2 * 100}}, output: result, timeout: 1m, onDone: paid, onError: failed}
    on: {cancel: cancelled, confirm: cancelled}
  paid: {}
  failed: {}
  cancelled: {}
)";

constexpr absl::string_view kPaymentChart = R"(
context: {cents: 0}
initial: asking
states:
  asking:
    exit: [stop-asking]
    on: {confirm: charging}
  charging:
    invoke: {src: Charge, input: {cents: {expr: cents}}, onDone: cooling}
  cooling:
    after: {5s: done}
  done: {type: final}
)";

DefinitionSource OrderWith(const std::string& path, absl::string_view text) {
  std::string order(kOrderChart);
  DefinitionSource source = Yaml(order.replace(order.find("FILE"), 4, path));
  source.files.push_back({path, std::string(text)});
  return source;
}

TEST(NativeChildren, AChartTakesEventsFirstAndHasItsOwnTasksAndTimers) {
  Scenario order(OrderWith("payment.yaml", kPaymentChart));
  EXPECT_EQ(order.Do("send confirm").states(), "paying");
  EXPECT_EQ(StructAsJson(order.instance().tasks(0).input()), R"({"cents":200})");
  EXPECT_EQ(order.Do("complete Charge success").Do("advance 4s").states(), "paying");
  EXPECT_EQ(order.Do("advance 1s").states(), "paid");
  EXPECT_EQ(order.variable("result"), R"({"cents":200})");
}

TEST(NativeChildren, LeavingOrTimingOutStopsTheChildAndWithdrawsItsTasks) {
  Scenario cancelled(OrderWith("payment.yaml", kPaymentChart));
  EXPECT_EQ(cancelled.Do("send cancel").actions(), "stop-asking");
  EXPECT_EQ(cancelled.timers(), "");
  Scenario slow(OrderWith("payment.yaml", kPaymentChart));
  EXPECT_EQ(slow.Do("send confirm").Do("advance 1m").states(), "failed");
  EXPECT_EQ(slow.tasks(), "");
}

TEST(NativeChildren, AChildThatFaultsFailsItsTask) {
  Scenario order(OrderWith("payment.yaml", kPaymentChart));
  EXPECT_EQ(order.Do("send confirm").Do("complete Charge failure").states(), "failed");
}

TEST(NativeChildren, AStateTreeIsTicked) {
  Scenario order(OrderWith("count.yaml", R"(
context: {cents: 0}
stateTree:
  children:
    - name: counting
      tasks: [{tick: cents += 1}]
      transitions: [{on: tick, if: cents >= 203, target: succeeded}]
)"));
  EXPECT_EQ(order.Do("tick 2").states(), "paying");
  EXPECT_EQ(order.Do("tick").states(), "paid");
}

TEST(NativeChildren, AnScxmlChartCanBeTheChild) {
  Scenario order(OrderWith("payment.scxml", ScxmlText(R"(<datamodel><data id="cents"/></datamodel>
    <state id="s"><transition event="confirm" cond="cents == 200" target="f"/></state><final id="f"/>)")));
  EXPECT_EQ(order.Do("send confirm").states(), "paid");
}

TEST(NativeChildren, AChildGoesOnInARenamedStateAndEndsWithADroppedOne) {
  TestWorld world;
  DefinitionSource source = OrderWith("payment.yaml", kPaymentChart);
  world.Put(source);
  world.Create("test", "renamed");
  world.Create("test", "dropped");
  world.Send("renamed", "confirm");
  source.files[0].bytes = absl::StrReplaceAll(source.files[0].bytes, {{"paying", "settling"}});
  world.Put(source);
  const int64_t task = world.Migrate("renamed", {{"paying", "settling"}}).instance().tasks(0).id();
  world.Succeed("renamed", task);
  world.Advance("5s");
  EXPECT_EQ(world.Get("renamed").states(), "paid");
  world.Migrate("dropped", {{"paying", "cancelled"}});
  EXPECT_EQ(world.Send("dropped", "confirm").outcome(), v1::OUTCOME_UNHANDLED);
}

TEST(NativeChildren, EitherKindOfTreeCanBeTheParent) {
  for (const char* parent : {"behaviorTree: {file: payment.yaml}",
                             "stateTree: {children: [{name: pay, tasks: [{file: payment.yaml}], "
                             "transitions: [{on: succeeded, target: succeeded}]}]}"}) {
    DefinitionSource source = Yaml(parent);
    source.files.push_back({"payment.yaml", std::string(kPaymentChart)});
    Scenario tree(source);
    tree.Do("tick").Do("send confirm").Do("complete Charge success");
    EXPECT_EQ(tree.Do("advance 4s").status(), "running") << parent;
    EXPECT_EQ(tree.Do("advance 2s").status(), "succeeded") << parent;
  }
}

TEST(NativeChildren, InputMustNameTheChildsVariables) {
  EXPECT_THAT(LoadErrors(OrderWith("payment.yaml", "context: {cent: 0}")),
              HasSubstr(R"(no variable "cents"; did you mean "cent"?)"));
}

}  // namespace
}  // namespace statehive
