#include "server/store/rocksdb/rocksdb_store.h"

#include <fstream>

#include "absl/strings/match.h"
#include "tests/server/store/contents.h"
#include "tests/server/store/temp_folder.h"

namespace statehive {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;

// Each trial harms a fresh copy of one store.
class RocksDb : public testing::Test {
 protected:
  // Opens the original, and writes to it that many times.
  void Fill(int writes) {
    const std::unique_ptr<Store> store = OpenRocksDbStore(original_).value();
    for (; writes > 0; --writes) {
      write_starts_.push_back(fs::file_size(original_ / Newest(".log")));
      const JournalEntry entry = Entry(5 * written_.size(), "entry");
      ASSERT_EQ(store->Write({entry}, {}), absl::OkStatus());
      written_.push_back(absl::StrCat(entry.start, ":entry"));
    }
  }
  // The name of the original's newest file with `part` in its name.
  std::string Newest(absl::string_view part) const {
    std::string newest;
    for (const fs::directory_entry& file : fs::directory_iterator(original_)) {
      const std::string name = file.path().filename();
      if (absl::StrContains(name, part)) newest = std::max(newest, name);
    }
    return newest;
  }
  void MakeCopy() {
    fs::remove_all(copy_);
    fs::copy(original_, copy_);
  }
  void CopyWithFlip(const std::string& name, size_t offset, int bits) {
    MakeCopy();
    std::fstream file(copy_ / name, std::ios::in | std::ios::out | std::ios::binary);
    const int byte = file.seekg(static_cast<std::streamoff>(offset)).get();
    file.seekp(static_cast<std::streamoff>(offset)).put(static_cast<char>(byte ^ bits));
  }
  void ExpectDamageTwice() {
    for (int attempt = 0; attempt < 2; ++attempt) {
      const absl::Status opened = OpenRocksDbStore(copy_).status();
      EXPECT_THAT(opened.ToString(), AllOf(HasSubstr("DATA_LOSS"), HasSubstr(copy_.string()),
                                           HasSubstr("restore it from a backup")));
    }
  }

  TempFolder folder_;
  const fs::path original_ = folder_ / "original";
  const fs::path copy_ = folder_ / "copy";
  std::vector<std::string> written_;
  std::vector<size_t> write_starts_;  // In the log of their time.
};

TEST_F(RocksDb, DropsATornLastWriteAndGoesOn) {
  Fill(4);
  const std::string log = Newest(".log");
  for (size_t size = write_starts_.back(); size < fs::file_size(original_ / log); size += 5) {
    MakeCopy();
    fs::resize_file(copy_ / log, size);
    std::unique_ptr<Store> store = OpenRocksDbStore(copy_).value();
    EXPECT_EQ(EntriesOf(*store), std::vector(written_.begin(), written_.end() - 1));
    ASSERT_EQ(store->Write({Entry(15, "entry")}, {}), absl::OkStatus());
    store.reset();
    EXPECT_EQ(EntriesOf(*OpenRocksDbStore(copy_).value()), written_);
  }
}

// A record of the log starts with a checksum of four bytes, and then a length of two.
TEST_F(RocksDb, RefusesADamagedByteAnywhereBeforeTheLastWrite) {
  Fill(3);
  for (size_t offset = 0; offset < write_starts_.back(); ++offset) {
    SCOPED_TRACE(offset);
    CopyWithFlip(Newest(".log"), offset, 1 << offset % 8);
    ExpectDamageTwice();
  }
  for (const int bits : {0x01, 0x10, 0xff}) {
    CopyWithFlip(Newest(".log"), write_starts_[1] + 5, bits);
    ExpectDamageTwice();
  }
}

TEST_F(RocksDb, RefusesALogThatLostMoreThanItsLastWrite) {
  Fill(4);
  MakeCopy();
  fs::resize_file(copy_ / Newest(".log"), write_starts_[2]);
  ExpectDamageTwice();
  MakeCopy();
  fs::remove(copy_ / Newest(".log"));
  ExpectDamageTwice();
}

TEST_F(RocksDb, LaterWritesDoNotHideDamageToThoseOfAnEarlierRun) {
  Fill(3);
  Fill(3);
  for (const fs::directory_entry& file : fs::directory_iterator(original_)) {
    if (file.path().extension() != ".log" || file.file_size() == 0) continue;
    CopyWithFlip(file.path().filename(), write_starts_[1] + 5, 0x10);
    ExpectDamageTwice();
  }
}

TEST_F(RocksDb, DamageToATableIsRefusedOrHarmless) {
  Fill(3);
  Fill(3);
  const std::string table = Newest(".sst");
  CopyWithFlip(table, 20, 0x10);
  ExpectDamageTwice();
  for (size_t offset = 0; offset < fs::file_size(original_ / table); offset += 13) {
    CopyWithFlip(table, offset, 0x10);
    const absl::StatusOr<std::unique_ptr<Store>> store = OpenRocksDbStore(copy_);
    EXPECT_EQ(store.ok() ? EntriesOf(**store) : written_, written_) << offset;
  }
}

TEST_F(RocksDb, DoesNotStartAfreshOverAStoreThatLostAFile) {
  Fill(3);
  Fill(3);
  MakeCopy();
  fs::remove(copy_ / "CURRENT");
  ExpectDamageTwice();
  fs::copy(original_ / "CURRENT", copy_ / "CURRENT");
  EXPECT_EQ(EntriesOf(*OpenRocksDbStore(copy_).value()), written_);
}

TEST_F(RocksDb, RefusesAStoreThatIsInUse) {
  std::unique_ptr<Store> first = OpenRocksDbStore(original_).value();
  EXPECT_THAT(OpenRocksDbStore(original_).status().ToString(),
              AllOf(HasSubstr("FAILED_PRECONDITION"), HasSubstr("in use by another process")));
  EXPECT_EQ(first->Write({Entry(0, "a")}, {}), absl::OkStatus());
  first.reset();
  EXPECT_EQ(OpenRocksDbStore(original_).status(), absl::OkStatus());
}

TEST_F(RocksDb, LeavesAFolderOfOtherFilesAlone) {
  // The second is what another program's database would have.
  for (const char* name : {"000003.log", "CURRENT"}) {
    fs::remove_all(copy_);
    fs::create_directory(copy_);
    std::ofstream(copy_ / name) << "mine";
    EXPECT_THAT(OpenRocksDbStore(copy_).status().ToString(), HasSubstr("new or empty folder"));
    EXPECT_EQ(std::distance(fs::directory_iterator(copy_), {}), 1);
  }
}

TEST_F(RocksDb, TakesANewVolume) {
  fs::create_directories(original_ / "lost+found");
  EXPECT_EQ(OpenRocksDbStore(original_).status(), absl::OkStatus());
}

TEST_F(RocksDb, RefusesAPathThatIsAFile) {
  std::ofstream(copy_) << "mine";
  EXPECT_THAT(OpenRocksDbStore(copy_).status().ToString(), HasSubstr("cannot keep a store in"));
}

}  // namespace
}  // namespace statehive
