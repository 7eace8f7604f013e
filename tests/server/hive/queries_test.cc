#include "server/query/queries.h"

#include <map>
#include <set>
#include <thread>

#include "tests/server/hive/rig.h"

namespace statehive {
namespace {

using absl::StatusCode;
using testing::ElementsAre;
using testing::Pair;

class Querying : public RigTest {
 protected:
  Querying() {
    Start();
    Put(kCounter);
    DoAll(ids_, Create("", "counter"));
    DoAll(Ids("c", 30), Event("", "flip"));
  }
  int64_t Count(const Filter& filter) { return CountInstances(*hive(), filter).value().total; }

  const std::vector<std::string> ids_ = Ids("c", 2500);
};

TEST_F(Querying, PagesShowEachLastingInstanceOnceWhileOthersComeAndGo) {
  std::map<std::string, int> times_seen;
  std::string token;
  const std::vector<std::string> others = Ids("other", 50);
  bool others_exist = false;
  do {
    const InstancePage page = ListInstances(*hive(), {}, 97, token).value();
    EXPECT_LE(page.instances.size(), 97);
    for (const InstanceSnapshot& instance : page.instances) ++times_seen[instance.id];
    token = page.next_token;
    DoAll(others, others_exist ? Order("", Control::kDelete) : Create("", "counter"));
    others_exist = !others_exist;
  } while (!token.empty());
  for (const std::string& id : ids_) ASSERT_EQ(times_seen[id], 1) << id;
}

TEST_F(Querying, APageTokenOutlivesARestartButNotATypingError) {
  const auto ids_after = [&](const std::string& token) {
    std::vector<std::string> ids;
    const InstancePage page = ListInstances(*hive(), {}, 70, token).value();
    ids.reserve(page.instances.size());
    for (const InstanceSnapshot& instance : page.instances) ids.push_back(instance.id);
    return ids;
  };
  const std::string token = ListInstances(*hive(), {}, 1, "").value().next_token;
  const std::vector<std::string> second_page = ids_after(token);
  CrashAndRestart();
  EXPECT_EQ(second_page.size(), 70);
  EXPECT_EQ(ids_after(token), second_page);
  EXPECT_THAT(ListInstances(*hive(), {}, 1, "x").status(), IsError(StatusCode::kInvalidArgument));
}

TEST_F(Querying, SmallPagesShowEachMatchOnceHoweverFewMatch) {
  for (const Filter& filter : {Filter{}, Filter{.id_prefix = "c1"}, Filter{.state = "high"}}) {
    std::multiset<std::string> seen;
    std::string token;
    do {
      const InstancePage page = ListInstances(*hive(), filter, 7, token).value();
      for (const InstanceSnapshot& instance : page.instances) seen.insert(instance.id);
      token = page.next_token;
      ASSERT_TRUE(token.empty() || page.instances.size() == 7);
    } while (!token.empty());
    EXPECT_EQ(seen.size(), Count(filter));
    EXPECT_EQ(std::set(seen.begin(), seen.end()).size(), seen.size());
  }
}

TEST_F(Querying, AWhereThatWorksTooLongIsRefused) {
  EXPECT_THAT(CountInstances(*hive(), {.where = "(() => { for (;;) {} })()"}).status(),
              IsError(StatusCode::kResourceExhausted));
}

TEST_F(Querying, CountsByLeafAndByEachPartOfAFilter) {
  EXPECT_THAT(CountInstances(*hive(), {}).value().by_leaf,
              ElementsAre(Pair("high", 30), Pair("low", 2470)));
  Advance(10 * kSecond);
  Apply({Event("c0", "flip"), Event("c1", "add"), Order("c2", Control::kPause)});
  EXPECT_EQ(Count({.ids = {"c0", "c1", "nobody"}}), 2);
  EXPECT_EQ(Count({.id_prefix = "c1", .state = "high"}), 11);
  EXPECT_EQ(Count({.status = RunStatus::kPaused}), 1);
  EXPECT_EQ(Count({.where = "count > 0"}), 1);
  EXPECT_EQ(Count({.no_transition_for = 5 * kSecond}), 2499);
}

TEST_F(Querying, ABroadcastReachesEachMatchOnceAndADryRunNone) {
  const auto go_on = [](const Submission&) { return true; };
  for (const bool dry_run : {true, false}) {
    EXPECT_EQ(Broadcast(*hive(), {.state = "low"}, Event("", "add"), dry_run, go_on),
              absl::OkStatus());
    EXPECT_EQ(Count({.where = "count == 1"}), dry_run ? 0 : 2470);
  }
}

TEST_F(Querying, AVersionCanBeDeletedOnceItsInstancesHaveMigrated) {
  Put(absl::StrCat(kCounter, "# second"));
  EXPECT_THAT(hive()->definitions().Delete("counter", 1),
              IsError(StatusCode::kFailedPrecondition, "2500 instances"));
  EXPECT_EQ(Broadcast(*hive(), {.definition = "counter"}, {Command::Kind::kMigrate}, false,
                      [](const Submission&) { return true; }),
            absl::OkStatus());
  EXPECT_EQ(hive()->definitions().Delete("counter", 1), absl::OkStatus());
  CrashAndRestart();
  EXPECT_EQ(Count({.definition = "counter", .version = 2}), 2500);
  EXPECT_EQ(History("c0").size(), 3);
  EXPECT_THAT(Try({Command::Kind::kCreate, "new", "counter", {}, 1}).status(),
              IsError(StatusCode::kNotFound, "no version 1"));
}

TEST_F(Querying, OfADeletionAndACreationThatRaceOnlyOneSucceeds) {
  for (const std::string& id : Ids("raced", 100)) {
    Put(absl::StrCat("id: ", id));
    bool created = false;
    std::thread creator([&] { created = Try(Create(id, id)).status().ok(); });
    const bool deleted = hive()->definitions().Delete(id, 0).ok();
    creator.join();
    ASSERT_NE(created, deleted);
  }
}

}  // namespace
}  // namespace statehive
