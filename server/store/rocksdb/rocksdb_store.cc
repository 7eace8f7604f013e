#include "server/store/rocksdb/rocksdb_store.h"

#include <endian.h>
#include <fcntl.h>
#include <rocksdb/convenience.h>
#include <rocksdb/db.h>
#include <rocksdb/table.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstring>
#include <filesystem>
#include <mutex>
#include <shared_mutex>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace statehive {
namespace {

// RocksDB mistakes a damaged length in its log for a torn tail, and drops all that follows. This
// file holds a sequence number known to be synced, so that such a loss is noticed. It is also the
// lock that keeps other processes out.
constexpr absl::string_view kMarkFile = "SYNCED";
// With less free space, opening would leave stray files, or succeed only to fail the next write.
constexpr uintmax_t kLeastRoom = 1 << 20;
// Reserves disk space, since even deleting history needs some. A start on a full disk frees it.
constexpr absl::string_view kReserveFile = "RESERVE";
constexpr off_t kReserveBytes = 2 << 20;
constexpr size_t kBatchBytesWorthKeeping = 8 << 20;

// Entries are keyed by their end, most significant byte first, so that keys sort as numbers.
std::string JournalKey(Position end) {
  const uint64_t big_endian = htobe64(end);
  return {reinterpret_cast<const char*>(&big_endian), sizeof(big_endian)};
}

Position EndOfKey(const rocksdb::Slice& key) {
  uint64_t big_endian = 0;
  std::memcpy(&big_endian, key.data(), std::min(key.size(), sizeof(big_endian)));
  return be64toh(big_endian);
}

// RocksDB's own logger aborts the process when the disk is full. Errors reach us as statuses.
class SilentLogger final : public rocksdb::Logger {
 public:
  using rocksdb::Logger::Logv;
  void Logv(const char* /*format*/, va_list /*arguments*/) override {}
};

rocksdb::DBOptions DatabaseOptions(bool may_be_new) {
  rocksdb::DBOptions options;
  options.create_if_missing = may_be_new;
  options.create_missing_column_families = may_be_new;
  options.db_host_id = "";  // Or every table would carry the machine's name.
  // The default stops quietly at the first damaged record.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;
  options.avoid_flush_during_recovery = true;  // A damaged log must still be there afterwards.
  options.max_total_wal_size = 64 << 20;
  options.allow_fallocate = false;   // It would reserve a whole log's worth at a time.
  options.bytes_per_sync = 1 << 20;  // Or the end of a flush holds up the log's syncs.
  options.max_open_files = 256;
  options.info_log = std::make_shared<SilentLogger>();
  options.stats_dump_period_sec = 0;
  options.max_manifest_file_size = 4 << 20;
  return options;
}

std::vector<rocksdb::ColumnFamilyDescriptor> ColumnFamilies() {
  rocksdb::BlockBasedTableOptions table;
  table.no_block_cache = true;  // Everything is read once, in order.
  table.block_size = 64 << 10;
  rocksdb::ColumnFamilyOptions blobs;
  blobs.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  blobs.compression = rocksdb::kNoCompression;
  blobs.write_buffer_size = 8 << 20;
  blobs.max_write_buffer_number = 4;
  blobs.level_compaction_dynamic_level_bytes = true;

  // Keys only rise, so a flushed file moves to the last level unread, and is trimmed whole.
  rocksdb::ColumnFamilyOptions journal = blobs;
  journal.level_compaction_dynamic_level_bytes = false;
  journal.num_levels = 2;
  journal.level0_file_num_compaction_trigger = 1;
  journal.ttl = 0;
  return {{rocksdb::kDefaultColumnFamilyName, blobs}, {"journal", journal}};
}

class RocksDbStore final : public Store {
 public:
  RocksDbStore(std::string folder, int mark_file)
      : folder_(std::move(folder)), mark_file_(mark_file) {}
  RocksDbStore(const RocksDbStore&) = delete;
  RocksDbStore& operator=(const RocksDbStore&) = delete;
  ~RocksDbStore() override {
    // Put the reserve back, in case this run found too little to trim and the next start needs it.
    const bool was_open = database_ != nullptr;
    Close();
    if (was_open) SetRoomAside();
    close(mark_file_);
  }

  absl::Status Write(absl::Span<const JournalEntry> entries,
                     absl::Span<const Blob> blobs) override {
    if (database_ == nullptr) return Closed();
    if (!flushed_) {
      // Flush, to retire the old log before writing to a new one. The old log's last write may be
      // unsynced, and once later writes raised the mark, its loss would go unnoticed. The flush
      // waits for the first write so that, on a full disk, trimming can come before it.
      absl::Status flushed = Convert(database_->Flush({}, {blobs_.get(), journal_.get()}));
      if (!flushed.ok()) return flushed;
      flushed_ = true;
      SetRoomAside();
    }
    // A batch never gives its buffer back, and a checkpoint can make that large.
    if (batch_.GetDataSize() > kBatchBytesWorthKeeping) batch_ = rocksdb::WriteBatch();
    batch_.Clear();
    for (const JournalEntry& entry : entries) {
      batch_.Put(journal_.get(), JournalKey(entry.end()), *entry.bytes);
    }
    for (const Blob& blob : blobs) {
      const rocksdb::Status added =
          blob.bytes.empty() ? batch_.Delete(blob.key) : batch_.Put(blob.key, blob.bytes);
      if (!added.ok()) return Convert(added);
    }
    // The mark trails by one write and is not synced: it only has to be no higher than the truth.
    const uint64_t mark = htole64(database_->GetLatestSequenceNumber());
    if (pwrite(mark_file_, &mark, sizeof(mark), 0) != sizeof(mark)) {
      return Convert(rocksdb::Status::IOError(std::strerror(errno)));
    }
    rocksdb::WriteOptions options;
    options.sync = true;
    return Convert(database_->Write(options, &batch_));
  }

  absl::StatusOr<std::vector<JournalEntry>> ReadJournal(Position from, size_t max_bytes) override {
    const std::shared_lock lock(mutex_);
    if (database_ == nullptr) return Closed();
    const std::unique_ptr<rocksdb::Iterator> next(database_->NewIterator({}, journal_.get()));
    std::vector<JournalEntry> entries;
    size_t bytes = 0;
    for (next->Seek(JournalKey(from + 1)); next->Valid(); next->Next()) {
      entries.push_back({EndOfKey(next->key()) - next->value().size(),
                         std::make_shared<std::string>(next->value().ToString())});
      bytes += next->value().size();
      if (bytes >= max_bytes) break;
    }
    if (!next->status().ok()) return Convert(next->status());
    return entries;
  }

  // The lock is not held while the visitor runs, since that may wait for a slow client.
  absl::Status ReadBlobsFrom(absl::string_view prefix, std::string from,
                             BlobVisitor visit) override {
    for (;;) {
      std::shared_lock lock(mutex_);
      if (database_ == nullptr) return Closed();
      std::unique_ptr<rocksdb::Iterator> next(database_->NewIterator({}));
      next->Seek(from);
      if (!next->Valid()) return Convert(next->status());
      from = next->key().ToString();
      if (!absl::StartsWith(from, prefix)) return absl::OkStatus();
      const std::string bytes = next->value().ToString();
      next.reset();
      lock.unlock();
      if (absl::Status status = visit(from, bytes); !status.ok()) return status;
      from.push_back('\0');
    }
  }

  absl::Status Trim(Position position) override {
    if (database_ == nullptr) return Closed();
    const std::string key = JournalKey(position);
    const rocksdb::Slice end(key);
    return Convert(rocksdb::DeleteFilesInRange(database_.get(), journal_.get(), nullptr, &end));
  }

  absl::Status Scrub(Position position) override {
    const std::shared_lock lock(mutex_);
    if (database_ == nullptr) return Closed();
    const std::string key = JournalKey(position + 1);
    const rocksdb::Slice end(key);
    rocksdb::WriteOptions synced;
    synced.sync = true;
    rocksdb::CompactRangeOptions thorough;
    thorough.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForce;
    rocksdb::Status status = database_->DeleteRange(synced, journal_.get(), JournalKey(0), end);
    if (status.ok()) status = database_->Flush({}, {blobs_.get(), journal_.get()});
    if (status.ok()) status = database_->CompactRange(thorough, journal_.get(), nullptr, &end);
    if (status.ok()) status = database_->CompactRange(thorough, blobs_.get(), nullptr, nullptr);
    return Convert(status);
  }

  absl::Status Reopen() override {
    const std::unique_lock lock(mutex_);
    Close();
    const rocksdb::Status opened = Open();
    if (!opened.ok()) Close();
    return Convert(opened);
  }

  // Reads every table, so that damage is found now and not by whoever next asks for old history.
  absl::Status Verify() { return Convert(database_->VerifyChecksum()); }

  bool outlives_process() const override { return true; }

  void UseReserveIfFull() {
    std::error_code error;
    if (std::filesystem::space(folder_, error).available < kLeastRoom)
      std::filesystem::remove(ReservePath(), error);
  }

 private:
  std::string ReservePath() const { return absl::StrCat(folder_, "/", kReserveFile); }
  // If there is no room for the reserve, the store works without it.
  void SetRoomAside() const {
    const int file = open(ReservePath().c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
    if (file < 0) return;
    posix_fallocate(file, 0, kReserveBytes);
    close(file);
  }

  rocksdb::Status Open() {
    std::error_code error;
    if (std::filesystem::space(folder_, error).available < kLeastRoom) {
      return rocksdb::Status::NoSpace("make room on its disk");
    }
    uint64_t mark = 0;
    if (pread(mark_file_, &mark, sizeof(mark), 0) != sizeof(mark)) mark = 0;
    mark = le64toh(mark);
    rocksdb::DB* database = nullptr;
    std::vector<rocksdb::ColumnFamilyHandle*> families;
    rocksdb::Status opened = rocksdb::DB::Open(DatabaseOptions(/*may_be_new=*/mark == 0), folder_,
                                               ColumnFamilies(), &families, &database);
    // RocksDB reports a missing file or column family as an invalid argument.
    if (opened.IsInvalidArgument()) return rocksdb::Status::Corruption(opened.getState());
    if (!opened.ok()) return opened;
    database_.reset(database);
    blobs_.reset(families[0]);
    journal_.reset(families[1]);
    if (database_->GetLatestSequenceNumber() < mark) {
      return rocksdb::Status::Corruption(
          absl::StrCat("its log (the newest .log file) ends at write ",
                       database_->GetLatestSequenceNumber(), ", but write ", mark, " was synced"));
    }
    flushed_ = false;
    return rocksdb::Status::OK();
  }

  void Close() {
    journal_.reset();
    blobs_.reset();
    database_.reset();
  }

  absl::Status Closed() const {
    return absl::UnavailableError(absl::StrCat("the store in ", folder_, " is closed"));
  }

  absl::Status Convert(const rocksdb::Status& status) const {
    if (status.ok()) return absl::OkStatus();
    if (status.IsCorruption()) {
      return absl::DataLossError(absl::StrCat("the store in ", folder_, " is damaged: ",
                                              status.ToString(), "; restore it from a backup"));
    }
    return absl::UnavailableError(
        absl::StrCat("the store in ", folder_, " failed: ", status.ToString()));
  }

  const std::string folder_;
  const int mark_file_;
  std::shared_mutex mutex_;  // Guards `database_` and its handles against Reopen during a read.
  std::unique_ptr<rocksdb::DB> database_;
  std::unique_ptr<rocksdb::ColumnFamilyHandle> blobs_;
  std::unique_ptr<rocksdb::ColumnFamilyHandle> journal_;
  rocksdb::WriteBatch batch_;
  bool flushed_ = false;
};

// RocksDB deletes files whose names look like its own, so it gets a folder to itself.
bool HoldsSomethingElse(const std::filesystem::path& folder) {
  std::error_code error;
  if (std::filesystem::exists(folder / std::string(kMarkFile), error)) return false;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    const std::string name = entry.path().filename().string();
    if (name != "lost+found" && name.front() != '.') return true;
  }
  return false;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> OpenRocksDbStore(const std::string& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (HoldsSomethingElse(folder)) {
    return absl::FailedPreconditionError(absl::StrCat(
        folder, " holds files that are not a store's; give --store a new or empty folder"));
  }
  const int mark_file =
      open(absl::StrCat(folder, "/", kMarkFile).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0644);
  if (mark_file < 0) {
    return absl::FailedPreconditionError(absl::StrCat(
        "cannot keep a store in ", folder, ": ", error ? error.message() : std::strerror(errno)));
  }
  auto store = std::make_unique<RocksDbStore>(folder, mark_file);
  if (flock(mark_file, LOCK_EX | LOCK_NB) != 0) {
    return absl::FailedPreconditionError(
        absl::StrCat("the store in ", folder,
                     " is in use by another process; stop it, or give another --store"));
  }
  store->UseReserveIfFull();
  if (absl::Status opened = store->Reopen(); !opened.ok()) return opened;
  if (absl::Status verified = store->Verify(); !verified.ok()) return verified;
  return store;
}

}  // namespace statehive
