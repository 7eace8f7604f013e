#include "tests/server/hive/rig.h"

namespace statehive {
namespace {

// Each `ping` is answered with `copies` more.
constexpr absl::string_view kEcho = R"yaml(
id: echo
context: {peer: "", copies: 1, pings: 0, returned: null}
on:
  ping: {do: "pings += 1; if (copies > 0) send(peer, 'ping'); if (copies > 1) send(peer, 'ping')"}
  statehive.undelivered: {do: returned = event.data}
)yaml";

// The parameter is whether the clock is manual.
class Sending : public testing::TestWithParam<bool>, public Rig {
 protected:
  Sending() {
    options.manual_clock = GetParam();
    options.retention.bytes = 100'000;
    Start();
    Put(kEcho);
    Put(kCounter);
  }
  void StartEchoing(int copies) {
    Do(Create("a", "echo", absl::StrCat(R"({"peer": "b", "copies": )", copies, "}")));
    Do(Create("b", "echo", absl::StrCat(R"({"peer": "a", "copies": )", copies, "}")));
    DoAll(bystanders_, Create("", "counter"));
    Do(Event("a", "ping"));
  }
  // Bystanders, some on every worker thread, must be served meanwhile.
  void ServeOthersUntil(const std::function<bool()>& is_so) {
    WaitUntil([&] {
      DoAll(bystanders_, Event("", "add"));
      return is_so();
    });
  }
  size_t BytesOfCheckpoints() {
    size_t total = 0;
    const auto add = [&](absl::string_view, absl::string_view bytes) {
      total += bytes.size();
      return absl::OkStatus();
    };
    EXPECT_EQ(store->ReadBlobs("checkpoint/", add), absl::OkStatus());
    return total;
  }

  const std::vector<std::string> bystanders_ = Ids("c", 10);
};

TEST_P(Sending, AnEndlessExchangeStarvesNobodyAndKeepsNothing) {
  StartEchoing(1);
  ServeOthersUntil([&] { return Number("a", "pings") > 5000; });
  // A checkpoint has all that its shard holds, envelopes included.
  EXPECT_THAT(BytesOfCheckpoints(), testing::AllOf(testing::Gt(0), testing::Lt(2000)));
}

TEST_P(Sending, AnExchangeThatDoublesFaultsASenderAtItsLimit) {
  StartEchoing(2);
  const auto is_faulted = [&](absl::string_view id) { return State(id).starts_with("faulted"); };
  ServeOthersUntil([&] { return is_faulted("a") || is_faulted("b"); });
  EXPECT_THAT(Try(Event(is_faulted("a") ? "a" : "b", "ping")).status(),
              IsError(absl::StatusCode::kFailedPrecondition, "faster than"));
}

TEST_P(Sending, AMessageThatFindsNobodyComesBackWithTheReason) {
  Do(Create("a", "echo", R"({"peer": "nobody"})"));
  Do(Event("a", "ping"));
  WaitUntil([&] { return History("a").size() == 3; });
  EXPECT_THAT(State("a"),
              testing::HasSubstr(R"({"to":"nobody","event":"ping","reason":"not-found"})"));
}

TEST_P(Sending, MessagesArriveOnceAndInOrderThroughCrashes) {
  Put(R"yaml({id: chain, context: {sent: 0, next: 1, wrong: 0}, on: {
          go: {do: "sent += 1; send('b', 'take', {number: sent})"},
          take: {do: "if (event.data.number != next) wrong += 1; next += 1"}}})yaml");
  DoAll({"a", "b"}, Create("", "chain"));
  for (int round = 0; round < 30; ++round) {
    store->Plan({{round % 4, round % 3 == 0, /*cuts_power=*/true}});
    while (Apply(std::vector(20, Event("a", "go")))[0].status().ok()) {
    }
    CrashAndRestart();
  }
  Do(Event("a", "go"));
  WaitUntil([&] { return Number("b", "next") > Number("a", "sent"); });
  EXPECT_EQ(Number("b", "next"), Number("a", "sent") + 1);
  EXPECT_EQ(Number("b", "wrong"), 0);
}

INSTANTIATE_TEST_SUITE_P(On, Sending, testing::Bool(),
                         [](const auto& test) { return test.param ? "ManualClock" : "RealClock"; });

}  // namespace
}  // namespace statehive
