// `retry` and `attemptTimeout`.
#include <gmock/gmock.h>

#include <set>

#include "absl/strings/str_cat.h"
#include "tests/support/scenario.h"
#include "tests/support/test_world.h"

namespace statehive {
namespace {

using testing::HasSubstr;

constexpr absl::string_view kPayment = R"yaml(
    context: {n: 1, error: null}
    initial: paying
    states:
      paying:
        on: {bump: {do: n += 1}, cancel: failed}
        invoke:
          src: Charge
          input: {n: {expr: n}}
          retry: {attempts: 4, delay: 1s, factor: 3, maxDelay: 5s}
          attemptTimeout: 10s
          timeout: 1h
          onDone: paid
          onError: {target: failed, do: error = event.data.error}
      paid: {}
      failed: {})yaml";

class Retries : public testing::Test, public TestWorld {
 protected:
  void Start(DefinitionSource source) {
    Put(std::move(source));
    Create("test", "p");
  }
  v1::Task Pending() { return Get("p").instance().tasks().at(0); }
  Report Fail(bool no_retry = false) {
    playground().EndTask("p", "Charge", /*succeeded=*/false, Value(), no_retry);
    return Get("p");
  }
  Report After(absl::string_view duration) {
    Advance(duration);
    return Get("p");
  }
};

TEST_F(Retries, DelaysGrowToTheirLimitAndTheInputStays) {
  Start(Yaml(kPayment));
  Send("p", "bump");
  int attempt = 1;
  for (const char* nearly : {"999ms", "2999ms", "4999ms"}) {
    const int64_t id = Pending().id();
    EXPECT_EQ(Fail().tasks(), "");
    EXPECT_EQ(After(nearly).tasks(), "");
    ASSERT_EQ(After("1ms").tasks(), "Charge");
    EXPECT_EQ(Pending().attempt(), ++attempt);
    EXPECT_EQ(StructAsJson(Pending().input()), R"({"n":1})");
    EXPECT_EQ(Succeed("p", id).outcome(), v1::OUTCOME_ERROR);
  }
  EXPECT_EQ(Fail().states(), "failed");
}

TEST_F(Retries, AWorkerCanFailForGood) {
  Start(Yaml(kPayment));
  EXPECT_EQ(Fail(/*no_retry=*/true).states(), "failed");
}

TEST_F(Retries, LeavingTheStateEndsTheWaitForAnAttempt) {
  Start(Yaml(kPayment));
  Fail();
  EXPECT_EQ(Send("p", "cancel").timers(), "");
  EXPECT_EQ(After("1m").tasks(), "");
}

TEST_F(Retries, AnAttemptIsTimedFromItsFirstClaimAndTheTaskFromItsStart) {
  Start(Yaml(kPayment));
  EXPECT_EQ(After("30m").tasks(), "Charge");
  Claim("p", Pending().id(), "w", 60 * kSecond);
  Advance("9s");
  Claim("p", Pending().id(), "w", 60 * kSecond);
  EXPECT_EQ(After("1s").tasks(), "");
  Advance("1s");
  EXPECT_EQ(Pending().attempt(), 2);
  Claim("p", Pending().id(), "w", kSecond);
  Advance("20s");
  EXPECT_EQ(Pending().attempt(), 2) << "a lease that runs out is no failed attempt";
  EXPECT_EQ(After("30m").variable("error"), R"("timeout")");
}

TEST_F(Retries, TheyWorkInTreesAndInChildMachines) {
  const std::string task = "{task: Charge, retry: {attempts: 2}, attemptTimeout: 5s}";
  const std::string tree =
      absl::StrCat("stateTree: {tasks: [", task, "], transitions: [{on: failed, target: failed}]}");
  DefinitionSource embedding = Yaml(
      "{initial: a, states: {a: {invoke: {file: child.yaml, onError: b}}, b: {type: final, status: "
      "failed}}}");
  embedding.files.push_back({"child.yaml", tree});
  for (const DefinitionSource& source : {Yaml(tree), Yaml("behaviorTree: " + task), embedding}) {
    Operate("p", Control::kDelete);
    Start(source);
    Advance("1s");
    Claim("p", Pending().id(), "w", 60 * kSecond);
    EXPECT_EQ(After("5s").tasks(), "");
    Advance("1s");
    EXPECT_EQ(Pending().attempt(), 2);
    Fail();
    EXPECT_EQ(After("1s").status(), "failed");
    Operate("p", Control::kRestart);
    Advance("1s");
    Fail(/*no_retry=*/true);
    EXPECT_EQ(After("100ms").status(), "failed");
  }
}

TEST_F(Retries, TheFirstIdOutlastsAttemptsAndLeasesAtAnyDepth) {
  const auto invoking = [](absl::string_view what) {
    return absl::StrCat(
        "{initial: a, states: {a: {invoke: {src: Other}, on: {go: b}}, b: {invoke: ", what, "}}}");
  };
  const std::string task = "{src: Charge, retry: {attempts: 3}}";
  DefinitionSource nested = Yaml(invoking("{file: child.yaml}"));
  nested.files.push_back({"child.yaml", "invoke: {file: grandchild.yaml}"});
  nested.files.push_back({"grandchild.yaml", "invoke: " + task});
  for (const DefinitionSource& source : {Yaml(invoking(task)), nested}) {
    Operate("p", Control::kDelete);
    Start(source);
    Send("p", "go");
    const int64_t first = Pending().id();
    EXPECT_EQ(Pending().first_id(), first);
    for (int attempt = 1; attempt < 3; ++attempt) {
      Claim("p", Pending().id(), "w", kSecond);
      Advance("1s");
      EXPECT_GT(Pending().id(), first);
      EXPECT_EQ(Pending().first_id(), first);
      Fail();
      Advance("1s");
      EXPECT_EQ(Pending().first_id(), first);
    }
  }
}

TEST_F(Retries, AMigrationKeepsTheCountAndDoesNotStrandTheTask) {
  Start(Yaml("invoke: {src: Charge, retry: {delay: 1m}}"));
  Fail();
  Put(Yaml("{context: {x: 1}, invoke: [{src: Other}, {src: Charge, retry: {delay: 1h}}]}"));
  Migrate("p");
  EXPECT_EQ(After("1m").tasks(), "Other Charge");
  Fail();
  Put(Yaml("invoke: {src: Charge}"));
  EXPECT_EQ(Migrate("p").tasks(), "Charge");
  EXPECT_EQ(Pending().attempt(), 3);
}

TEST_F(Retries, JitterSpreadsTheAttempts) {
  Put(Yaml("invoke: {src: Charge, retry: {delay: 10s, jitter: 0.5}}"));
  std::set<int64_t> seconds;
  for (int number = 0; number < 100; ++number) {
    const std::string id = absl::StrCat(number);
    Create("test", id);
    playground().EndTask(id, "Charge", /*succeeded=*/false, Value());
    seconds.insert(Get(id).instance().timers(0).due_time().seconds());
  }
  EXPECT_EQ(*seconds.begin(), 5);
  EXPECT_EQ(*seconds.rbegin(), 14);
}

}  // namespace
}  // namespace statehive
