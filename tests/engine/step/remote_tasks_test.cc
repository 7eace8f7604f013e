// Tasks that workers complete.
#include <gmock/gmock.h>

#include "tests/support/scenario.h"
#include "tests/support/test_world.h"

namespace statehive {
namespace {

using testing::HasSubstr;

constexpr absl::string_view kOrder = R"(
    context: {price: 5, receipt: null, error: null}
    initial: paying
    states:
      paying:
        on: {cancel: cancelled}
        invoke:
          src: Charge
          input: {cents: {expr: price * 100}, currency: EUR}
          output: receipt
          timeout: 1m
          onDone: paid
          onError: {target: cancelled, do: error = event.data.error}
      paid: {}
      cancelled: {on: {retry: paying}})";

class RemoteTasks : public testing::Test {
 protected:
  RemoteTasks() {
    world_.Put(Yaml(kOrder));
    task_ = world_.Create("test", "order").instance().tasks(0);
  }

  TestWorld world_;
  v1::Task task_;
};

TEST_F(RemoteTasks, TheInputIsComputedAtTheStartAndTheOutputIsStored) {
  EXPECT_EQ(StructAsJson(task_.input()), R"({"cents":500,"currency":"EUR"})");
  const Report order = world_.Succeed("order", task_.id(), R"({"number": 7})");
  EXPECT_EQ(order.states(), "paid");
  EXPECT_EQ(order.variable("receipt"), R"({"number":7})");
  EXPECT_EQ(order.timers(), "");
}

TEST_F(RemoteTasks, AFailureLeavesTheOutputVariableAlone) {
  Scenario order(kOrder);
  EXPECT_EQ(order.Do(R"(complete Charge failure {"error": "card"})").variable("error"),
            R"("card")");
  EXPECT_EQ(order.variable("receipt"), "null");
}

TEST_F(RemoteTasks, ATimeoutIsAFailureAndCancelsTheTask) {
  EXPECT_THAT(world_.Advance("1m").changes()[0].cancelled_task_ids(),
              testing::ElementsAre(task_.id()));
  EXPECT_EQ(world_.Get("order").variable("error"), R"("timeout")");
}

TEST_F(RemoteTasks, AStaleOrRepeatedCompletionIsRefusedAndChangesNothing) {
  world_.Send("order", "cancel");
  const int64_t second = world_.Send("order", "retry").instance().tasks(0).id();
  const Report stale = world_.Succeed("order", task_.id());
  EXPECT_THAT(stale.message(), HasSubstr("has no pending task"));
  EXPECT_TRUE(stale.changes().empty());
  EXPECT_EQ(world_.Succeed("order", second).outcome(), v1::OUTCOME_APPLIED);
  EXPECT_EQ(world_.Succeed("order", second).outcome(), v1::OUTCOME_ERROR);
}

TEST_F(RemoteTasks, AnIdIsNotUsedAgainByAnInstanceOfTheSameName) {
  world_.Operate("order", Control::kDelete);
  EXPECT_GT(world_.Create("test", "order").instance().tasks(0).id(), task_.id());
}

TEST_F(RemoteTasks, AClaimKeepsOthersOutAndItsHolderCanRenewIt) {
  world_.Claim("order", task_.id(), "ann", 10 * kSecond);
  EXPECT_THAT(world_.Claim("order", task_.id(), "bob", kSecond).message(), HasSubstr("ann"));
  world_.Advance("9s");
  world_.Claim("order", task_.id(), "ann", 10 * kSecond);
  world_.Advance("9s");
  EXPECT_EQ(world_.Succeed("order", task_.id()).states(), "paid");
  EXPECT_TRUE(world_.Advance("1h").changes().empty());
}

TEST_F(RemoteTasks, WhenALeaseRunsOutTheTaskIsPublishedUnderANewIdAndItsTimeoutRunsOn) {
  world_.Claim("order", task_.id(), "ann", 10 * kSecond);
  const v1::Task again = world_.Advance("10s").changes()[0].started_tasks(0);
  EXPECT_NE(again.id(), task_.id());
  EXPECT_EQ(again.claimed_by(), "");
  EXPECT_EQ(StructAsJson(again.input()), StructAsJson(task_.input()));
  EXPECT_EQ(world_.Succeed("order", task_.id()).outcome(), v1::OUTCOME_ERROR);
  EXPECT_EQ(world_.Advance("50s").moves(), "-paying +cancelled");
}

TEST_F(RemoteTasks, ATreeSeesTheOutputWhenItChoosesTheNextState) {
  Scenario tree(R"(
    context: {found: null}
    stateTree:
      children:
        - {name: go, if: found?.path}
        - {name: plan, tasks: [{task: FindPath, output: found}]})");
  EXPECT_EQ(tree.Do(R"(complete FindPath success {"path": [1]})").states(), "go");
}

TEST(TaskOutput, ThatIsNoObjectReachesItsVariableAsItWasGiven) {
  Scenario chart(
      "{context: {got: null}, invoke: {src: Ask, output: got}, "
      "initial: a, states: {a: {always: {if: got == 5, target: b}}, b: {}}}");
  EXPECT_EQ(chart.Do(R"(complete Ask success {"": 5})").states(), "b");
}

}  // namespace
}  // namespace statehive
