#include "server/query/backup.h"

#include <sstream>
#include <thread>

#include "server/query/queries.h"
#include "tests/server/hive/rig.h"

namespace statehive {
namespace {

using absl::StatusCode;

class BackingUp : public RigTest {
 protected:
  std::string Backup() {
    std::string bytes;
    const absl::Status written = WriteBackup(*hive(), [&](absl::string_view chunk) {
      absl::StrAppend(&bytes, chunk);
      return true;
    });
    EXPECT_EQ(written, absl::OkStatus());
    return bytes;
  }
  static absl::Status Restore(const std::string& bytes, Store& into) {
    std::istringstream in(bytes);
    return RestoreBackup(in, into);
  }
  void StartWithCounter() {
    Start();
    Put(kCounter);
    Do(Create("a", "counter"));
  }
};

TEST_F(BackingUp, RestoresInstancesHistoryRequestsAndTheClockAsANewStore) {
  StartWithCounter();
  Do(With(Event("a", "add"), {"one"}));
  Advance(5 * kSecond);
  Rig copy;
  ASSERT_EQ(Restore(Backup(), *copy.store), absl::OkStatus());
  copy.Start();
  EXPECT_TRUE(copy.Try(With(Event("a", "add"), {"one"})).duplicate);
  EXPECT_EQ(copy.State("a"), "running low count=1");
  EXPECT_EQ(copy.History("a").size(), 2);
  EXPECT_EQ(copy.hive()->clock().Now(), 5 * kSecond);
  const WatchSpec resumed{.start = WatchSpec::Start::kToken, .token = StartWatch({})->Token()};
  EXPECT_THAT(Watch::Start(copy.hive(), resumed).status(), IsError(StatusCode::kOutOfRange));
}

// Accounts pass one coin after another, so a backup that mixed moments would make or lose some.
TEST_F(BackingUp, UnderLoadIsOfOneMoment) {
  options.manual_clock = false;
  options.retention.bytes = 10'000;
  Start();
  Put(R"yaml({id: account, context: {coins: 0}, on: {take: {do: coins += 1},
          pay: {do: "coins -= 1; send('' + Math.floor(random() * 20), 'take')"}}})yaml");
  const std::vector<std::string> ids = Ids("", 20);
  DoAll(ids, Create("", "account"));
  std::atomic<bool> finished = false;
  std::thread load([&] {
    while (!finished) DoAll(ids, Event("", "pay"));
  });
  WaitUntil([&] { return hive()->journal().trimmed() > 0; });
  for (int round = 0; round < 10; ++round) {
    Rig copy;
    EXPECT_EQ(Restore(Backup(), *copy.store), absl::OkStatus());
    copy.Start();
    copy.Advance(0);
    double coins = 0;
    for (const std::string& id : ids) coins += copy.Number(id, "coins");
    EXPECT_EQ(coins, 0);
  }
  finished = true;
  load.join();
}

TEST_F(BackingUp, ADamagedOrShortBackupIsRefusedAndWritesNothing) {
  StartWithCounter();
  const std::string whole = Backup();
  MemoryStore target;
  for (size_t offset = 0; offset < whole.size(); ++offset) {
    std::string damaged = whole;
    damaged[offset] ^= 0x40;
    EXPECT_FALSE(Restore(damaged, target).ok()) << offset;
    EXPECT_FALSE(Restore(whole.substr(0, offset), target).ok()) << offset;
  }
  EXPECT_THAT(Restore(whole.substr(0, 100), target), IsError(StatusCode::kDataLoss, "at byte"));
  EXPECT_EQ(Restore(whole, target), absl::OkStatus());
  EXPECT_THAT(Restore(whole, target), IsError(StatusCode::kFailedPrecondition, "not empty"));
}

TEST_F(BackingUp, OneThatStallsHoldsUpTrimmingOnlySoFar) {
  options.retention.bytes = 1000;
  StartWithCounter();
  // Large enough that the backup sends a chunk before it comes to the journal.
  Put(absl::StrCat(kCounter, "# ", std::string(1 << 20, 'x')));
  bool has_stalled = false;
  const absl::Status written = WriteBackup(*hive(), [&](absl::string_view) {
    if (std::exchange(has_stalled, true)) return true;
    const Position pinned = hive()->journal().trimmed();
    WriteMegabytes("a", 200);
    EXPECT_EQ(hive()->journal().trimmed(), pinned);
    WriteMegabytes("a", 70);
    WaitUntil([&] { return hive()->journal().trimmed() > pinned + (10 << 20); });
    return true;
  });
  EXPECT_THAT(written, IsError(StatusCode::kAborted, "fell too far behind"));
}

TEST_F(BackingUp, ACancelledBackupLetsTheJournalBeTrimmedAgain) {
  options.retention.bytes = 1000;
  StartWithCounter();
  EXPECT_THAT(WriteBackup(*hive(), [](absl::string_view) { return false; }),
              IsError(StatusCode::kCancelled));
  OutgrowJournal();
}

}  // namespace
}  // namespace statehive
