#include "server/history/subscription.h"

#include <map>

#include "server/history/pull.h"
#include "server/journal/store_header.h"
#include "tests/server/history/history_rig.h"
#include "tests/support/dice.h"

namespace statehive {
namespace {

using absl::StatusCode;
using testing::ElementsAre;

constexpr absl::string_view kShop = R"(
id: shop
context: {count: 0}
on: {add: {do: count += 1}, buy: {actions: send-email}}
)";

struct Consumer {
  // Acknowledges its last changes, and gives the delivery ids of the next.
  absl::StatusOr<std::vector<std::string>> Pull(Rig& rig) {
    request.set_subscription("mail");
    ByteWriter bytes;
    absl::Status pulled = PullChanges(*rig.hive(), request, [] { return false; }, bytes);
    if (!pulled.ok()) return pulled;
    EXPECT_TRUE(response.ParseFromString(bytes.ToString()));
    request.set_receipt(response.receipt());
    std::vector<std::string> ids;
    for (const v1::Change& change : response.changes()) ids.push_back(change.delivery_id());
    return ids;
  }

  v1::PullChangesRequest request;
  v1::PullChangesResponse response;
};

class Subscribing : public HistoryTest {
 protected:
  void StartWith(v1::Subscription settings = {}) {
    options.retention.bytes = 100'000;
    Start();
    Put(kShop);
    settings.set_name("mail");
    settings.mutable_filter()->set_definition("shop");
    settings.add_actions("send-email");
    ASSERT_EQ(PutSubscription(*hive(), settings), absl::OkStatus());
    DoAll(ids_, Create("", "shop"));
  }
  v1::SubscriptionStatus Standing() {
    v1::ListSubscriptionsResponse list;
    EXPECT_EQ(ListSubscriptions(*hive(), list), absl::OkStatus());
    return list.subscriptions().at(0);
  }

  const std::vector<std::string> ids_ = Ids("s", 20);
};

TEST_F(Subscribing, KeepsWhatMatchesBeyondTheRetentionARestartAndABackup) {
  StartWith();
  for (const char* event : {"buy", "add", "buy"}) Do(Event("s1", event));
  OutgrowJournal();
  EXPECT_GT(Standing().backlog_bytes(), 0);
  CrashAndRestart();
  HistoryRig copy;
  CopyInto(copy);
  for (Rig* rig : std::vector<Rig*>{this, &copy}) {
    Consumer member;
    EXPECT_THAT(member.Pull(*rig).value(), ElementsAre("s1@2", "s1@4"));
    EXPECT_THAT(member.Pull(*rig).value(), ElementsAre());
    EXPECT_TRUE(member.response.caught_up());
  }
  WaitUntil([&] { return Standing().backlog_bytes() == 0; });
}

TEST_F(Subscribing, WhatADeadMemberHeldGoesToAnother) {
  StartWith();
  Do(Event("s1", "buy"));
  Consumer dead;
  Consumer heir;
  EXPECT_THAT(dead.Pull(*this).value(), ElementsAre("s1@2"));
  EXPECT_THAT(heir.Pull(*this).value(), ElementsAre());
  EXPECT_FALSE(heir.response.caught_up());
  Advance(60 * kSecond);
  EXPECT_THAT(heir.Pull(*this).value(), ElementsAre("s1@2"));
  EXPECT_THAT(dead.Pull(*this).status(), IsError(StatusCode::kAborted, "lease ran out"));
}

// Members come, go, die and lose answers, while the server crashes and outgrows its journal.
TEST_F(Subscribing, RandomFaultsLoseNothingAndRepeatNothingThatWasAcknowledged) {
  for (int seed = 0; seed < 6; ++seed) {
    SCOPED_TRACE(absl::StrCat("seed ", seed));
    store = std::make_shared<FaultyStore>();
    StartWith();
    Dice dice(seed);
    std::map<std::string, int64_t> latest;
    std::map<std::string, int64_t> delivered;
    std::map<std::string, int64_t> acknowledged;
    std::vector<Consumer> members(3);
    const auto take_turn = [&](Consumer& member, bool loses_answer) {
      Consumer next = member;
      next.request.set_max_changes(1 + dice.Below(20));
      const absl::Status pulled = next.Pull(*this).status();
      if (absl::IsAborted(pulled)) member = {};
      ASSERT_TRUE(pulled.ok() || absl::IsAborted(pulled)) << pulled;
      if (!pulled.ok() || loses_answer) return;
      for (const v1::Change& change : member.response.changes()) {
        int64_t& known = acknowledged[change.instance_id()];
        known = std::max(known, change.revision());
      }
      for (const v1::Change& change : next.response.changes()) {
        int64_t& newest = delivered.try_emplace(change.instance_id(), 1).first->second;
        EXPECT_LE(change.revision(), newest + 1) << "a gap before " << change.delivery_id();
        EXPECT_GT(change.revision(), acknowledged[change.instance_id()]) << change.delivery_id();
        newest = std::max(newest, change.revision());
      }
      member = next;
    };
    for (int step = 0; step < 400; ++step) {
      for (int left = dice.Below(6); left > 0; --left) {
        const std::string id = dice.Pick(ids_);
        latest[id] = Do(Event(id, "buy"));
      }
      if (dice.OneIn(10)) Advance(dice.Below(20) * kSecond);
      if (dice.OneIn(40)) members[dice.Below(3)] = {};
      if (dice.OneIn(100)) CrashAndRestart();
      if (dice.OneIn(200)) OutgrowJournal();
      take_turn(members[dice.Below(3)], dice.OneIn(8));
    }
    Advance(60 * kSecond);
    Consumer last;
    while (!last.response.caught_up() && !HasFailure()) take_turn(last, false);
    EXPECT_EQ(delivered, latest);
  }
}

TEST_F(Subscribing, AtItsCapItBreaksAndSaysSoAfterGivingWhatItKept) {
  v1::Subscription settings;
  settings.set_max_backlog_bytes(10);
  StartWith(settings);
  Do(Event("s1", "buy"));
  OutgrowJournal();
  OutgrowJournal();
  EXPECT_TRUE(Standing().broken());
  Do(Event("s1", "buy"));
  Consumer member;
  EXPECT_THAT(member.Pull(*this).value(), ElementsAre("s1@2"));
  EXPECT_THAT(member.Pull(*this).status(), IsError(StatusCode::kDataLoss, "is broken"));
}

TEST_F(Subscribing, AtItsCapItMayRefuseCallersUntilItIsRead) {
  v1::Subscription settings;
  settings.set_max_backlog_bytes(1000);
  settings.set_refuse_callers(true);
  StartWith(settings);
  int bought = 0;
  while (Standing().backlog_bytes() < 1000) {
    for (const std::string& id : ids_) bought += Try(Event(id, "buy")).status().ok() ? 1 : 0;
    OutgrowJournal();
  }
  WaitUntil([&] { return !Try(Event("s1", "add")).status().ok(); });
  EXPECT_THAT(Try(Event("s1", "buy")).status(), IsError(StatusCode::kResourceExhausted, "mail"));
  OutgrowJournal();  // Other definitions go on.
  for (Consumer member; !member.response.caught_up();)
    bought -= static_cast<int>(member.Pull(*this).value().size());
  EXPECT_EQ(bought, 0);
  WaitUntil([&] { return Try(Event("s1", "buy")).status().ok(); });
}

TEST_F(Subscribing, DeletingOneFreesItsBacklogAndItsName) {
  StartWith();
  Do(Event("s1", "buy"));
  OutgrowJournal();
  v1::Subscription other;
  other.set_name("mail");
  EXPECT_THAT(PutSubscription(*hive(), other), IsError(StatusCode::kAlreadyExists));
  Consumer member;
  ASSERT_TRUE(member.Pull(*this).ok());
  ASSERT_EQ(DeleteSubscription(*hive(), "mail"), absl::OkStatus());
  EXPECT_THAT(member.Pull(*this).status(), IsError(StatusCode::kNotFound));
  EXPECT_THAT(ReadAllBlobs(*store, "backlog/").value(), ElementsAre());
  ASSERT_EQ(PutSubscription(*hive(), other), absl::OkStatus());
  EXPECT_THAT(member.Pull(*this).status(), IsError(StatusCode::kAborted));
}

}  // namespace
}  // namespace statehive
