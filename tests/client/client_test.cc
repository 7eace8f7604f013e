#include "client/lib/client.h"

#include <atomic>
#include <set>
#include <thread>
#include <vector>

#include "absl/time/clock.h"
#include "client/lib/retry.h"
#include "client/lib/target.h"
#include "gmock/gmock.h"
#include "tests/client/test_server.h"

namespace statehive::client {
namespace {

using Calls = WithServer;

TEST(BatchIds, AnsweredThroughStaysBelowTheOldestOpenRequest) {
  BatchIds ids;
  v1::BatchId id;
  ids.Open(id);
  ids.Open(id);
  ids.Close(2);
  ids.Open(id);
  EXPECT_EQ(id.sequence(), 3);
  EXPECT_EQ(id.answered_through(), 0);
  ids.Close(1);
  ids.Open(id);
  EXPECT_EQ(id.answered_through(), 2);
}

TEST(CheckSettled, OnlyAnUnavailableResultCallsForAResend) {
  v1::ApplyCommandsResponse response;
  response.add_results()->set_code(static_cast<int>(absl::StatusCode::kNotFound));
  EXPECT_EQ(CheckSettled(response.results()), absl::OkStatus());
  response.add_results()->set_code(static_cast<int>(absl::StatusCode::kUnavailable));
  EXPECT_TRUE(absl::IsUnavailable(CheckSettled(response.results())));
}

TEST(CheckSettled, ARetryThatWasTurnedAwayIsKnownByItsFieldAndNotItsWords) {
  v1::ApplyCommandsResponse response;
  v1::Result& result = *response.add_results();
  result.set_code(static_cast<int>(absl::StatusCode::kResourceExhausted));
  result.set_message("try again shortly");
  EXPECT_EQ(CheckSettled(response.results(), /*retry=*/true), absl::OkStatus());
  result.set_message("busy");
  result.set_overloaded(true);
  EXPECT_TRUE(absl::IsResourceExhausted(CheckSettled(response.results(), /*retry=*/true)));
}

TEST(Target, OnlyLoopbackAndUnixSocketsAreLocal) {
  for (const char* target : {"127.0.0.1:1", "127.9.9.9", "localhost:1", "dns:///LOCALHOST:1",
                             "[::1]:1", "ipv4:127.0.0.1:1,127.0.0.2:1", "ipv6:[::1]:1", "unix:a"}) {
    EXPECT_TRUE(IsLocalTarget(target)) << target;
  }
  for (const char* target :
       {"hive:1", "127.0.0.1.example:1", "localhost.example:1", "ipv4:127.0.0.1:1,192.0.2.1:1",
        "[2001:db8::1]:1", "dns://a/localhost"}) {
    EXPECT_FALSE(IsLocalTarget(target)) << target;
  }
}

TEST_F(Calls, ErrorsKeepTheirCodes) {
  EXPECT_TRUE(absl::IsNotFound(client_.GetInstance("nobody").status()));
  CreateNumbered("light", 1);
  v1::Command command;
  command.set_instance_id("light-1");
  command.mutable_event()->set_name("stop");
  EXPECT_TRUE(absl::IsFailedPrecondition(client_.Apply(command).status()));
  command.set_expected_revision(9);
  EXPECT_TRUE(absl::IsAborted(client_.Apply(command).status()));
}

TEST_F(Calls, ForEachInstanceReadsEveryPage) {
  CreateNumbered("counter", 2500);
  std::multiset<std::string> ids;
  const auto note = [&](const v1::Instance& instance) {
    ids.insert(instance.id());
    return absl::OkStatus();
  };
  ASSERT_EQ(client_.ForEachInstance({}, note), absl::OkStatus());
  EXPECT_EQ(ids.size(), 2500);
  EXPECT_EQ(std::set(ids.begin(), ids.end()).size(), 2500);
}

TEST_F(Calls, AServerThatWasNeverReachedFailsFast) {
  server_.Kill();
  const absl::Status status =
      client_.WithTimeout(absl::InfiniteDuration()).GetInstance("a").status();
  EXPECT_TRUE(absl::IsUnavailable(status));
  EXPECT_THAT(status.ToString(), testing::HasSubstr("cannot connect to " + server_.address()));
}

TEST_F(Calls, RetriesEndAtTheTimeout) {
  ASSERT_EQ(client_.CheckHealth(), absl::OkStatus());
  server_.Kill();
  const absl::Time start = absl::Now();
  const Client impatient = client_.WithTimeout(absl::Milliseconds(300));
  EXPECT_TRUE(absl::IsUnavailable(impatient.GetInstance("a").status()));
  EXPECT_GT(absl::Now() - start, absl::Milliseconds(100));
}

TEST_F(Calls, ASilentServerMeetsTheDeadline) {
  ASSERT_EQ(client_.CheckHealth(), absl::OkStatus());
  server_.Freeze();
  const Client impatient = client_.WithTimeout(absl::Milliseconds(50));
  EXPECT_TRUE(absl::IsDeadlineExceeded(impatient.GetInstance("a").status()));
  EXPECT_TRUE(absl::IsDeadlineExceeded(
      impatient.Backup([](const absl::string_view&) { return absl::OkStatus(); })));
}

TEST_F(Calls, CancellingEndsACallThatIsWaiting) {
  ASSERT_EQ(client_.CheckHealth(), absl::OkStatus());
  server_.Freeze();
  const Cancellation stop;
  const std::jthread canceller([&] {
    absl::SleepFor(absl::Milliseconds(50));
    stop.Cancel();
  });
  EXPECT_TRUE(absl::IsCancelled(client_.WithCancellation(stop).GetInstance("a").status()));
}

TEST_F(Calls, ThreadsThatShareAClientApplyEachEventOnceAcrossKills) {
  CreateNumbered("counter", 1);
  std::atomic<int> sent = 0;
  {
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&](const std::stop_token& stop) {
        for (; !stop.stop_requested(); ++sent) Send("counter-1", "add");
      });
    }
    for (int kill = 0; kill < 3; ++kill) {
      const int target = sent + 50;
      ASSERT_TRUE(Eventually([&] { return sent > target; }));
      server_.Restart();
    }
  }
  EXPECT_EQ(CountOf("counter-1"), sent);
}

TEST_F(Calls, EventsInFlightTogetherAreAppliedOnceAcrossAKill) {
  CreateNumbered("counter", 1);
  int sent = 0;
  int answered = 0;
  const absl::Status status = client_.SendEvents(
      16,
      [&](v1::SendEventRequest& request) {
        request.set_instance_id("counter-1");
        request.set_event("add");
        return ++sent <= 300;
      },
      [&](const v1::SendEventResponse& response, absl::Duration) {
        EXPECT_EQ(response.outcome(), v1::OUTCOME_APPLIED);
        if (++answered == 100) server_.Restart();
      });
  EXPECT_EQ(status, absl::OkStatus());
  EXPECT_EQ(answered, 300);
  EXPECT_EQ(CountOf("counter-1"), 300);
}

TEST_F(Calls, EventsThatShareABatchAreAnsweredAsIfEachWentAlone) {
  CreateNumbered("counter", 1);
  const std::vector<std::string> events = {"add", "unknown", "add"};
  size_t sent = 0;
  std::vector<v1::SendEventResponse> responses;
  const auto keep = [&](const v1::SendEventResponse& response, absl::Duration) {
    responses.push_back(response);
  };
  const auto next = [&](v1::SendEventRequest& request) {
    if (sent == events.size()) return false;
    request.set_instance_id("counter-1");
    request.set_event(events[sent++]);
    return true;
  };
  ASSERT_EQ(client_.SendEvents(8, next, keep), absl::OkStatus());
  ASSERT_EQ(responses.size(), 3);
  EXPECT_EQ(responses[0].instance().revision(), 2);
  EXPECT_EQ(responses[1].outcome(), v1::OUTCOME_UNHANDLED);
  EXPECT_EQ(responses[1].changes_size(), 0);
  ASSERT_EQ(responses[2].changes_size(), 1);
  EXPECT_EQ(responses[2].changes(0).revision(), 3);

  const auto to_nobody = [](v1::SendEventRequest& request) {
    request.set_instance_id("nobody");
    request.set_event("add");
    return true;
  };
  EXPECT_EQ(client_.SendEvents(8, to_nobody, keep).code(), absl::StatusCode::kNotFound);
}

}  // namespace
}  // namespace statehive::client
