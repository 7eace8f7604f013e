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

TEST_F(SharedPostgres, AppendsOfSeveralServersMakeOneJournalWithNoGap) {
  const auto append = [](PostgresStore& store) {
    for (int round = 0; round < 50; ++round) {
      const Position end = store.Append({Entry(0, "abc"), Entry(3, "de")}, {}).value();
      EXPECT_THAT(EntriesOf(store, end - 5, 5), testing::ElementsAre(absl::StrCat(end - 5, ":abc"),
                                                                     absl::StrCat(end - 2, ":de")));
    }
  };
  const auto one = OpenAndJoin();
  const auto other = OpenAndJoin();
  std::thread beside([&] { append(*other); });
  append(*one);
  beside.join();
  EXPECT_EQ(one->ReadEnd().value(), 500);
  EXPECT_EQ(EntriesOf(*one).size(), 200);
}

TEST_F(SharedPostgres, AServerWhoseEpochIsOverWritesNothing) {
  const auto store = OpenAndJoin();
  ASSERT_EQ(postgres_.Run("DELETE FROM statehive.nodes"), absl::OkStatus());
  EXPECT_THAT(store->Append({Entry(0, "late")}, {{"part", "late"}}).status().ToString(),
              testing::HasSubstr("epoch 1 is over"));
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
