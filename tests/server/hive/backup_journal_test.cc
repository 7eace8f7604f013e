// A backup whose hashes are right may still hold a journal that no server wrote.
#include <gtest/gtest.h>
#include <xxhash.h>

#include <sstream>
#include <utility>

#include "server/hive/supervisor.h"
#include "server/query/backup.h"
#include "server/query/watch.h"
#include "server/store/memory_store.h"

namespace statehive {
namespace {

// Each entry is given as its start and its size.
absl::StatusCode RestoreEntries(
    const std::vector<std::pair<Position, size_t>>& entries,
    const std::shared_ptr<Store>& store = std::make_shared<MemoryStore>(),
    uint64_t format = kFormatVersion) {
  ByteWriter file;
  file.Raw("statehive backup\n");
  uint64_t hash = 0;
  const auto add_frame = [&](uint8_t kind, absl::FunctionRef<void(ByteWriter&)> fill) {
    ByteWriter frame;
    frame.Byte(kind);
    fill(frame);
    file.Word(frame.size());
    file.Raw(frame.view());
    file.Word(hash = XXH3_64bits_withSeed(frame.view().data(), frame.size(), hash));
  };
  enum Kind : uint8_t { kHeader = 0, kEntry = 2, kEnd = 3 };
  add_frame(kHeader, [&](ByteWriter& out) {
    out.Text(StoreHeader::kKey);
    out.Raw(StoreHeader::Make(1).ToBlob(format).bytes);
  });
  for (const auto& entry : entries) {
    add_frame(kEntry, [&](ByteWriter& out) {
      out.Varint(entry.first);
      out.Raw(std::string(entry.second, '\0'));
    });
  }
  add_frame(kEnd, [](ByteWriter&) {});
  std::istringstream in(file.ToString());
  return RestoreBackup(in, *store).code();
}

TEST(BackedUpJournal, ARestoredStoreHasTheBackupsFormatUntilItsFirstStart) {
  const auto store = std::make_shared<MemoryStore>();
  ASSERT_EQ(RestoreEntries({}, store, /*format=*/1), absl::StatusCode::kOk);
  EXPECT_EQ(ByteReader(*ReadBlob(*store, StoreHeader::kKey).value()).Varint(), 1);
}

TEST(BackedUpJournal, ItsEntriesMustBeWholeAndInOrder) {
  using enum absl::StatusCode;
  EXPECT_EQ(RestoreEntries({{100, 8}, {108, 8}}), kOk);
  EXPECT_EQ(RestoreEntries({{100, 8}, {107, 8}}), kDataLoss);
  EXPECT_EQ(RestoreEntries({{100, 8}, {0, 8}}), kDataLoss);
  EXPECT_EQ(RestoreEntries({{100, 7}}), kDataLoss);
  EXPECT_EQ(RestoreEntries({{UINT64_MAX - 1, 8}}), kDataLoss);
}

TEST(BackedUpJournal, AWatchEndsAtAHoleInTheHistory) {
  const auto store = std::make_shared<MemoryStore>();
  const auto empty_entry = std::make_shared<std::string>(kEntryHeaderBytes, '\0');
  ByteWriter checkpoint;
  checkpoint.Word(100);  // Its position, so recovery reads none of the history.
  checkpoint.Word(0);
  ASSERT_EQ(store->Write({{0, empty_entry}},
                         {StoreHeader::Make(1).ToBlob(), {"checkpoint/0", checkpoint.ToString()}}),
            absl::OkStatus());
  HiveOptions options;
  options.manual_clock = true;
  const std::unique_ptr<Supervisor> supervisor = Supervisor::Open(store, options).value();
  const std::unique_ptr<Watch> watch =
      Watch::Start(supervisor->hive(), {.start = WatchSpec::Start::kOldest}).value();
  struct Idle : Watch::Reader {
    bool OnCurrent(const InstanceView&) override { return true; }
    bool OnChange(const StoredChange&, bool) override { return true; }
  } reader;
  absl::Status status;
  for (int reads = 0; reads < 10 && status.ok(); ++reads) status = watch->Read(reader).status();
  EXPECT_EQ(status.code(), absl::StatusCode::kDataLoss);
}

}  // namespace
}  // namespace statehive
