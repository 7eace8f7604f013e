// What every store must do. A new kind of store joins the list at the end.
#include <atomic>
#include <thread>

#include "server/store/memory_store.h"
#include "server/store/postgres/postgres_store.h"
#include "server/store/rocksdb/rocksdb_store.h"
#include "tests/server/store/contents.h"
#include "tests/server/store/scratch_postgres.h"
#include "tests/server/store/temp_folder.h"

// ThreadSanitizer sees RocksDB copy bytes, but not the atomics that order those copies.
extern "C" const char* __tsan_default_suppressions() { return "race:librocksdb.so"; }

namespace statehive {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

struct StoreKind {
  std::string name;
  std::unique_ptr<Store> (*open)(const std::string& folder);
};

class AnyStore : public testing::TestWithParam<StoreKind> {
 protected:
  void Write(const std::vector<JournalEntry>& entries, const std::vector<Blob>& blobs = {}) {
    EXPECT_EQ(store_->Write(entries, blobs), absl::OkStatus());
  }

  TempFolder folder_;
  std::unique_ptr<Store> store_ = GetParam().open(folder_ / "store");
};

TEST_P(AnyStore, StartsEmpty) {
  EXPECT_THAT(EntriesOf(*store_), IsEmpty());
  EXPECT_THAT(BlobsOf(*store_), IsEmpty());
}

TEST_P(AnyStore, GivesTheEntriesThatEndAfterAPosition) {
  Write({Entry(0, "abc"), Entry(3, "de")});
  Write({Entry(5, "f")});
  EXPECT_THAT(EntriesOf(*store_, 0), ElementsAre("0:abc", "3:de", "5:f"));
  EXPECT_THAT(EntriesOf(*store_, 2), ElementsAre("0:abc", "3:de", "5:f"));
  EXPECT_THAT(EntriesOf(*store_, 3), ElementsAre("3:de", "5:f"));
  EXPECT_THAT(EntriesOf(*store_, 6), IsEmpty());
}

TEST_P(AnyStore, StopsAtTheEntryThatReachesTheLimit) {
  Write({Entry(0, "abc"), Entry(3, "de"), Entry(5, "f")});
  EXPECT_THAT(EntriesOf(*store_, 0, 1), ElementsAre("0:abc"));
  EXPECT_THAT(EntriesOf(*store_, 0, 3), ElementsAre("0:abc"));
  EXPECT_THAT(EntriesOf(*store_, 0, 4), ElementsAre("0:abc", "3:de"));
}

TEST_P(AnyStore, OrdersPositionsAsNumbersWhereverTheJournalStarts) {
  Write({Entry(0xffff'fffe, "a"), Entry(0xffff'ffff, "b"), Entry(0x1'0000'0000, "c")});
  EXPECT_THAT(EntriesOf(*store_), ElementsAre("4294967294:a", "4294967295:b", "4294967296:c"));
}

TEST_P(AnyStore, ReplacesBlobsAndListsThemByKey) {
  Write({}, {{"b/2", "old"}, {"c", "gone"}, {"b/10", "x"}, {"a", "y"}});
  Write({}, {{"b/2", "older"}, {"b/2", "new"}, {"c", ""}, {"d", ""}});
  EXPECT_THAT(BlobsOf(*store_), ElementsAre("a=y", "b/10=x", "b/2=new"));
  EXPECT_THAT(BlobsOf(*store_, "b/"), ElementsAre("b/10=x", "b/2=new"));
  EXPECT_THAT(BlobsOf(*store_, "d"), IsEmpty());
}

TEST_P(AnyStore, StopsAtTheVisitorsError) {
  Write({}, {{"a", "1"}, {"b", "2"}});
  int visits = 0;
  const absl::Status read = store_->ReadBlobs("", [&](absl::string_view, absl::string_view) {
    ++visits;
    return absl::AbortedError("enough");
  });
  EXPECT_EQ(read, absl::AbortedError("enough"));
  EXPECT_EQ(visits, 1);
}

TEST_P(AnyStore, KeepsAnyBytesAcrossReopening) {
  std::string bytes;
  for (int next = 0; next < 1'000'000; ++next) bytes += static_cast<char>(next);
  Write({Entry(0, bytes)}, {{"key", bytes}});
  ASSERT_EQ(store_->Reopen(), absl::OkStatus());
  if (store_->outlives_process()) {
    store_.reset();
    store_ = GetParam().open(folder_ / "store");
  }
  EXPECT_TRUE(EntriesOf(*store_) == std::vector{"0:" + bytes});
  EXPECT_TRUE(BlobsOf(*store_) == std::vector{"key=" + bytes});
}

TEST_P(AnyStore, TrimsOnlyWhatItMayAndOldestFirst) {
  constexpr size_t kSize = 1 << 20;
  constexpr Position kEnd = 30 * kSize;
  Write({}, {{"key", "kept"}});
  for (Position start = 0; start < kEnd; start += kSize) {
    Write({Entry(start, std::string(kSize, 'x'))});
  }
  ASSERT_EQ(store_->Reopen(), absl::OkStatus());
  // A store may need a moment before it can let go.
  for (int tries = 0; tries < 1000 && store_->ReadJournal(0, 1)->front().start == 0; ++tries) {
    ASSERT_EQ(store_->Trim(25 * kSize - 1), absl::OkStatus());
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  const std::vector<JournalEntry> left = store_->ReadJournal(0, SIZE_MAX).value();
  EXPECT_GT(left.front().start, 0);
  EXPECT_LE(left.front().start, 24 * kSize);
  EXPECT_EQ(left.size() * kSize, kEnd - left.front().start);
  EXPECT_THAT(BlobsOf(*store_), ElementsAre("key=kept"));
}

TEST_P(AnyStore, ReadersSeeEachWriteWholeOrNotAtAll) {
  std::atomic<bool> finished = false;
  std::thread reader([&] {
    while (!finished) {
      EXPECT_EQ(store_->ReadJournal(0, SIZE_MAX).value().size() % 2, 0);
      std::this_thread::yield();
    }
  });
  for (Position start = 0; start < 200; start += 2)
    Write({Entry(start, "a"), Entry(start + 1, "b")});
  finished = true;
  reader.join();
}

std::unique_ptr<Store> OpenMemory(const std::string&) { return std::make_unique<MemoryStore>(); }
std::unique_ptr<Store> OpenRocks(const std::string& folder) {
  return OpenRocksDbStore(folder).value();
}
// The folder stands for the database: a new one gets an empty database.
std::unique_ptr<Store> OpenPostgres(const std::string& folder) {
  if (std::filesystem::create_directory(folder)) ScratchPostgres::Get().Empty();
  return PostgresStore::Open(ScratchPostgres::Get().url()).value();
}

INSTANTIATE_TEST_SUITE_P(, AnyStore,
                         testing::Values(StoreKind{"Memory", OpenMemory},
                                         StoreKind{"RocksDb", OpenRocks},
                                         StoreKind{"Postgres", OpenPostgres}),
                         [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace statehive
