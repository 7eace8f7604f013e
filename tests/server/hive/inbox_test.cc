// Messages for instances that cannot take them yet.
#include <gmock/gmock.h>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "server/query/census.h"
#include "tests/server/hive/rig.h"

namespace statehive {
namespace {

constexpr absl::string_view kPostman = R"yaml(
id: postman
context: {sent: 0, got: [], returns: []}
on:
  post: {do: "sent += 1; send('box', 'letter', {n: sent, pad: 'x'.repeat(event.data.pad ?? 0)})"}
  letter: {do: "got.push(event.data.n); if (event.data.pad == 'x') got.no.such = 1"}
  statehive.undelivered: {do: returns.push(event.data.reason)}
)yaml";

// The parameter is whether the clock is manual.
class Holding : public testing::TestWithParam<bool>, public Rig {
 protected:
  Holding() {
    options.manual_clock = GetParam();
    options.retention.bytes = 100'000;
    Start();
    Put(kPostman);
    DoAll({"from", "box"}, Create("", "postman"));
  }
  void Post(int count, absl::string_view json = "") {
    for (; count > 0; --count) Do(Event("from", "post", json));
  }
  void AwaitHeld(int count) {
    WaitUntil(
        [&] { return TakeCensus(*hive(), {})->definitions["postman"].held_messages == count; });
  }
  void Await(absl::string_view id, absl::string_view text) {
    WaitUntil([&] { return absl::StrContains(State(id), text); });
  }
};

TEST_P(Holding, APausedInstanceGetsItsMessagesInOrderWhenItResumesWhateverHappensMeanwhile) {
  Do(Order("box", Control::kPause));
  Post(2);
  AwaitHeld(2);
  CrashAndRestart();
  Post(1);
  OutgrowJournal();
  CrashAndRestart();
  AwaitHeld(3);
  Do(Order("box", Control::kResume));
  EXPECT_THAT(State("box"), testing::HasSubstr("got=[1,2,3]"));
  CrashAndRestart();
  Post(1);
  Await("box", "got=[1,2,3,4]");
  EXPECT_THAT(State("from"), testing::HasSubstr("returns=[]"));
}

TEST_P(Holding, TheMessagesBehindOneThatFaultsItWaitForTheNextResume) {
  Post(1, R"({"pad": 1})");
  Post(2);
  AwaitHeld(2);
  EXPECT_THAT(State("box"), testing::StartsWith("faulted"));
  Do(Order("box", Control::kResume));
  EXPECT_THAT(State("box"), testing::HasSubstr("got=[2,3]"));
}

TEST_P(Holding, EndingTheReceiverReturnsThemWithAReason) {
  for (const Control end : {Control::kStop, Control::kDelete}) {
    Do(Order("box", Control::kRestart));
    Do(Order("box", Control::kPause));
    Post(1);
    AwaitHeld(1);
    Do(Order("box", end));
  }
  Await("from", R"(returns=["finished","not-found"])");
}

TEST_P(Holding, AFullMailboxReturnsTheNextAndCostsTheSenderNothing) {
  Do(Order("box", Control::kPause));
  for (int sent = 1; sent <= 4; ++sent) {
    Post(1, R"({"pad": 900000})");
    AwaitHeld(sent);
  }
  Post(1, R"({"pad": 900000})");
  Await("from", R"(returns=["mailbox-full"])");
  Do(Order("box", Control::kResume));
  Await("box", "got=[1,2,3,4]");
}

TEST_P(Holding, APausedSenderHearsOfAReturnWhenItResumes) {
  Do(Order("box", Control::kPause));
  Post(1);
  AwaitHeld(1);
  Do(Order("from", Control::kPause));
  Do(Order("box", Control::kDelete));
  AwaitHeld(1);
  Do(Order("from", Control::kResume));
  Await("from", R"(returns=["not-found"])");
}

INSTANTIATE_TEST_SUITE_P(On, Holding, testing::Bool(),
                         [](const auto& test) { return test.param ? "ManualClock" : "RealClock"; });

}  // namespace
}  // namespace statehive
