// What only a shared store does.
#include "server/store/postgres/postgres_store.h"

#include <thread>

#include "absl/strings/str_replace.h"
#include "tests/server/store/contents.h"
#include "tests/server/store/scratch_postgres.h"

namespace statehive {
namespace {

class SharedPostgres : public testing::Test {
 protected:
  SharedPostgres() { postgres_.Empty(); }

  std::unique_ptr<PostgresStore> Open() { return PostgresStore::Open(postgres_.url()).value(); }
  std::unique_ptr<PostgresStore> OpenAndJoin() {
    std::unique_ptr<PostgresStore> store = Open();
    const int64_t epoch =
        store->Run("SELECT statehive.join($1, 1, $1, '1h', 1, 1, '')", {store->address().process})
            .value()
            .Number(0, 0);
    store->HoldLease(epoch, PostgresStore::LeaseNow() + std::chrono::hours(1));
    return store;
  }

  ScratchPostgres& postgres_ = ScratchPostgres::Get();
};

TEST_F(SharedPostgres, TheLogsOfSeveralServersMergeIntoOneJournalWithNoGap) {
  const auto append = [](PostgresStore& store) {
    for (uint64_t offset = 0; offset < 250; offset += 5) {
      ASSERT_EQ(store.Append({Entry(offset, "abc"), Entry(offset + 3, "de")}), absl::OkStatus());
      if (offset % 3 == 0) continue;  // A stretch may hold several commits.
      const Position end = store.Locate(offset + 5).value();
      EXPECT_THAT(EntriesOf(store, end - 5, 5), testing::ElementsAre(absl::StrCat(end - 5, ":abc"),
                                                                     absl::StrCat(end - 2, ":de")));
      EXPECT_EQ(store.ReadJournal(end - 1, 1)->front().offset, offset + 3);
    }
  };
  const auto one = OpenAndJoin();
  const auto other = OpenAndJoin();
  std::thread beside([&] { append(*other); });
  append(*one);
  beside.join();
  EXPECT_EQ(one->Merge().value(), 500);
  EXPECT_EQ(EntriesOf(*one).size(), 200);
}

TEST_F(SharedPostgres, ACommitWaitsForNoMerge) {
  const auto store = OpenAndJoin();
  PostgresConnection merger(store->address());
  ASSERT_EQ(merger.Run("SELECT pg_advisory_lock(1937012069, 1)", {}, [] { return false; }).status(),
            absl::OkStatus());
  EXPECT_EQ(store->Append({Entry(0, "abc")}), absl::OkStatus());
}

TEST_F(SharedPostgres, AnHeirReadsOnlyTheLogsThatHadItsShardsAndNoticesAHole) {
  const auto dead = OpenAndJoin();
  const auto heir = OpenAndJoin();
  const auto bystander = OpenAndJoin();
  const auto take = [](PostgresStore& store) {
    return store.Run("SELECT * FROM statehive.take($1, '{0}', 1)", {store.epoch()})->size();
  };
  const auto read = [&] {
    std::vector<std::string> texts;
    const std::vector<JournalEntry> entries = heir->ReadLogsOf({0}, 0, SIZE_MAX).value();
    texts.reserve(entries.size());
    for (const JournalEntry& entry : entries) texts.push_back(*entry.bytes);
    return texts;
  };
  ASSERT_EQ(take(*dead), 1);
  for (const uint64_t offset : {0, 1, 2}) {
    ASSERT_EQ(bystander->Append({Entry(offset, "x")}), absl::OkStatus());
    ASSERT_TRUE(heir->Merge().ok());
    ASSERT_EQ(dead->Append({Entry(offset, absl::StrCat(offset))}), absl::OkStatus());
  }
  ASSERT_EQ(postgres_.Run("DELETE FROM statehive.nodes WHERE epoch = 1"), absl::OkStatus());
  ASSERT_EQ(take(*heir), 1);
  EXPECT_THAT(read(), testing::ElementsAre("0", "1", "2"));
  ASSERT_EQ(postgres_.Run("DELETE FROM statehive.entries WHERE log = 1 AND end_offset = 2"),
            absl::OkStatus());
  EXPECT_THAT(read(), testing::ElementsAre("0", ""));
}

TEST_F(SharedPostgres, AServerWhoseEpochIsOverWritesNothing) {
  const auto store = OpenAndJoin();
  ASSERT_EQ(postgres_.Run("DELETE FROM statehive.nodes"), absl::OkStatus());
  EXPECT_THAT(store->Append({Entry(0, "late")}).ToString(), testing::HasSubstr("epoch 1 is over"));
  EXPECT_THAT(store->Write({}, {{"part", "late"}}).ToString(),
              testing::HasSubstr("epoch 1 is over"));
  EXPECT_EQ(store->Merge().value(), 0);
  EXPECT_THAT(EntriesOf(*store), testing::IsEmpty());
  EXPECT_THAT(BlobsOf(*store), testing::IsEmpty());
}

TEST_F(SharedPostgres, TrimsOnlyWhatEveryServerAllows) {
  const auto one = OpenAndJoin();
  const auto other = OpenAndJoin();
  ASSERT_EQ(one->Write({Entry(0, "a"), Entry(1, "b"), Entry(2, "c"), Entry(3, "d")}, {}),
            absl::OkStatus());
  ASSERT_EQ(one->Trim(3), absl::OkStatus());
  ASSERT_EQ(other->Trim(1), absl::OkStatus());
  for (int tries = 0; tries < 3000 && EntriesOf(*one).size() == 4; ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  EXPECT_THAT(EntriesOf(*one), testing::ElementsAre("1:b", "2:c", "3:d"));
}

TEST_F(SharedPostgres, AChangeMadeFromAnOlderVersionIsAborted) {
  const auto store = Open();
  EXPECT_EQ(store->WriteUnlessChanged(0, 0, {{"key", "first"}}).value(), 1);
  EXPECT_TRUE(absl::IsAborted(store->WriteUnlessChanged(0, 0, {{"key", "second"}}).status()));
  EXPECT_THAT(BlobsOf(*store), testing::ElementsAre("key=first"));
}

TEST_F(SharedPostgres, ReconnectsAfterTheDatabaseHangsUp) {
  const auto store = Open();
  ASSERT_EQ(postgres_.Run("SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity "
                          "WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()"),
            absl::OkStatus());
  EXPECT_EQ(store->Write({Entry(0, "a")}, {}), absl::OkStatus());
}

TEST_F(SharedPostgres, RefusesCommitsThatAreNotDurable) {
  EXPECT_THAT(PostgresStore::Open(postgres_.url() + "?options=-csynchronous_commit%3Doff")
                  .status()
                  .ToString(),
              testing::HasSubstr("with synchronous_commit = off a commit is not durable"));
}

TEST_F(SharedPostgres, RefusesTheSchemaOfANewerRelease) {
  Open();
  ASSERT_EQ(postgres_.Run("UPDATE statehive.cluster SET schema_version = 99"), absl::OkStatus());
  EXPECT_THAT(PostgresStore::Open(postgres_.url()).status().ToString(),
              testing::HasSubstr("upgrade the server"));
}

TEST(PostgresUrl, NoMessageHoldsThePassword) {
  for (const std::string password :
       {"hunter2", "hun@ter2", "hun/ter2", "hun%ter2", "hun?ter2", "hun/ter2?x"}) {
    const absl::Status status =
        PostgresStore::Open(absl::StrReplaceAll(ScratchPostgres::Get().url(),
                                                {{"hive@", "nobody:" + password + "@"}}))
            .status();
    EXPECT_FALSE(status.ok());
    EXPECT_THAT(status.ToString(), testing::Not(testing::ContainsRegex("hun|ter2"))) << password;
  }
}

}  // namespace
}  // namespace statehive
