#include "server/store/postgres/postgres_store.h"

#include <algorithm>
#include <ctime>
#include <utility>

#include "absl/strings/str_cat.h"
#include "os/clocks.h"
#include "server/store/postgres/postgres_schema.h"

namespace statehive {
namespace {

constexpr int kMaxReaders = 4;

constexpr std::chrono::milliseconds kSweepPeriod(250);

template <typename Item, typename Pick>
SqlValue BlobsOf(absl::Span<const Item> items, Pick pick) {
  std::vector<absl::string_view> blobs;
  blobs.reserve(items.size());
  for (const Item& item : items) blobs.emplace_back(std::invoke(pick, item));
  return SqlValue::Blobs(blobs);
}

SqlValue BytesOf(absl::Span<const JournalEntry> entries) {
  return BlobsOf(entries,
                 [](const JournalEntry& entry) -> const std::string& { return *entry.bytes; });
}

int64_t ToBigint(uint64_t number) {
  return static_cast<int64_t>(std::min<uint64_t>(number, INT64_MAX));
}

absl::StatusOr<Position> ToPosition(const absl::StatusOr<SqlRows>& rows) {
  if (!rows.ok()) return rows.status();
  return rows->Number(0, 0);
}

// The columns are those of statehive.read_journal.
absl::StatusOr<std::vector<JournalEntry>> ToEntries(const absl::StatusOr<SqlRows>& rows) {
  if (!rows.ok()) return rows.status();
  std::vector<JournalEntry> entries;
  for (int row = 0; row < rows->size(); ++row) {
    const absl::string_view bytes = rows->Bytes(row, 3);
    entries.push_back({rows->Number(row, 0) - bytes.size(), std::make_shared<std::string>(bytes),
                       rows->Number(row, 1), rows->Number(row, 2) - bytes.size()});
  }
  return entries;
}

}  // namespace

PostgresStore::LeaseTime PostgresStore::LeaseNow() {
  return std::chrono::microseconds(SteadyMicros());
}

absl::StatusOr<std::unique_ptr<PostgresStore>> PostgresStore::Open(const std::string& url,
                                                                   bool assume_durable) {
  absl::StatusOr<PostgresAddress> address = PostgresAddress::Parse(url);
  if (!address.ok()) return address.status();
  address->assume_durable = assume_durable;
  auto store = std::make_unique<PostgresStore>(*std::move(address));
  if (absl::Status opened = store->Reopen(); !opened.ok()) return opened;
  return store;
}

PostgresStore::PostgresStore(PostgresAddress address)
    : address_(std::move(address)), sweeper_([this] { Sweep(); }) {}

PostgresStore::~PostgresStore() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  sweeper_.join();
}

absl::Status PostgresStore::Reopen() {
  HoldLease(0, {});
  {
    const std::lock_guard lock(mutex_);
    idle_.clear();
    trim_allowed_ = 0;
  }
  if (absl::Status upgraded = Run(kPostgresSchema, {}).status(); !upgraded.ok()) return upgraded;
  const LeaseTime asked = LeaseNow();
  const absl::StatusOr<SqlRows> time = Run(absl::StrCat("SELECT ", kTimeSql).c_str(), {});
  if (time.ok()) NoteTime(time->Number(0, 0), asked);
  return time.status();
}

int64_t PostgresStore::DatabaseTime() const {
  return std::chrono::floor<std::chrono::microseconds>(LeaseNow() + time_offset_.load()).count();
}

// The database read its clock at some moment of the statement. The offset moves only as far as it
// must to agree with that, so a slow answer does not shift it.
void PostgresStore::NoteTime(int64_t database_time, LeaseTime asked) {
  const LeaseTime read = std::chrono::microseconds(database_time);
  time_offset_ = std::clamp(time_offset_.load(), read - LeaseNow(), read - asked);
}

void PostgresStore::HoldLease(int64_t epoch, LeaseTime end) {
  lease_end_ = end;
  epoch_ = epoch;
}

absl::StatusOr<SqlRows> PostgresStore::Run(const char* sql, SqlValues values) {
  std::unique_lock lock(mutex_);
  if (idle_.empty()) idle_.push_back(std::make_unique<PostgresConnection>(address_));
  std::unique_ptr<PostgresConnection> connection = std::move(idle_.back());
  idle_.pop_back();
  lock.unlock();
  const bool has_joined = epoch_ != 0;
  absl::StatusOr<SqlRows> rows =
      connection->Run(sql, values, [&] { return has_joined ? !holds_lease() : stopping_.load(); });
  lock.lock();
  if (connection->is_open()) idle_.push_back(std::move(connection));
  return rows;
}

absl::StatusOr<SqlRows> PostgresStore::Read(const char* sql, SqlValues values) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return readers_ < kMaxReaders; });
  ++readers_;
  lock.unlock();
  absl::StatusOr<SqlRows> rows = Run(sql, values);
  lock.lock();
  if (readers_-- == kMaxReaders) changed_.notify_all();
  return rows;
}

absl::Status PostgresStore::Write(absl::Span<const JournalEntry> entries,
                                  absl::Span<const Blob> blobs) {
  return Run("SELECT statehive.write($1, $2, $3, $4, $5)",
             {epoch(), ToBigint(entries.empty() ? 0 : entries.front().start), BytesOf(entries),
              BlobsOf(blobs, &Blob::key), BlobsOf(blobs, &Blob::bytes)})
      .status();
}

absl::Status PostgresStore::Append(absl::Span<const JournalEntry> entries) {
  return Run("SELECT statehive.append($1, $2, $3)",
             {epoch(), ToBigint(entries.front().offset), BytesOf(entries)})
      .status();
}

absl::StatusOr<int64_t> PostgresStore::WriteUnlessChanged(int64_t writer_epoch,
                                                          int64_t version_seen,
                                                          absl::Span<const Blob> blobs) {
  const absl::StatusOr<SqlRows> version =
      Run("SELECT statehive.write_unless_changed($1, $2, $3, $4)",
          {writer_epoch, version_seen, BlobsOf(blobs, &Blob::key), BlobsOf(blobs, &Blob::bytes)});
  if (!version.ok()) return version.status();
  return version->Number(0, 0);
}

absl::StatusOr<std::vector<JournalEntry>> PostgresStore::ReadJournal(Position from,
                                                                     size_t max_bytes) {
  return ToEntries(Read("SELECT * FROM statehive.read_journal($1, $2, NULL)",
                        {ToBigint(from), ToBigint(max_bytes)}));
}

absl::StatusOr<std::vector<JournalEntry>> PostgresStore::ReadLogsOf(absl::Span<const int> shards,
                                                                    Position from,
                                                                    size_t max_bytes) {
  return ToEntries(Run("SELECT * FROM statehive.read_journal($1, $2, $3)",
                       {ToBigint(from), ToBigint(max_bytes), SqlValue::Numbers(shards)}));
}

absl::StatusOr<std::vector<JournalEntry>> PostgresStore::ReadLog(int64_t log, uint64_t offset) {
  return ToEntries(
      Read("SELECT end_offset, log, end_offset, bytes FROM statehive.entries "
           "WHERE log = $1 AND end_offset > $2 ORDER BY end_offset LIMIT 1",
           {log, ToBigint(offset)}));
}

absl::StatusOr<bool> PostgresStore::Swap(const Blob& expected, absl::Span<const Blob> blobs) {
  const absl::StatusOr<SqlRows> rows =
      Read("SELECT statehive.swap($1, $2, $3, $4, $5)",
           {epoch(), expected.key, SqlValue::Blobs({expected.bytes}), BlobsOf(blobs, &Blob::key),
            BlobsOf(blobs, &Blob::bytes)});
  if (!rows.ok()) return rows.status();
  return rows->Number(0, 0) != 0;
}

absl::StatusOr<Position> PostgresStore::Merge() {
  const std::lock_guard lock(merging_);
  return ToPosition(Run("SELECT statehive.merge()", {}));
}

absl::StatusOr<Position> PostgresStore::Locate(uint64_t offset) {
  return ToPosition(Run("SELECT statehive.locate($1, $2)", {epoch(), ToBigint(offset)}));
}

// One at a time, since a blob may be large.
absl::Status PostgresStore::ReadBlobsFrom(absl::string_view prefix, std::string from,
                                          BlobVisitor visit) {
  for (;; from.push_back('\1')) {
    const absl::StatusOr<SqlRows> blob = Read(
        "SELECT key, bytes FROM statehive.parts WHERE key >= $1 AND key < $2 || '~' "
        "ORDER BY key LIMIT 1",
        {from, std::string(prefix)});
    if (!blob.ok() || blob->size() == 0) return blob.status();
    from = std::string(blob->Bytes(0, 0));
    if (absl::Status status = visit(from, blob->Bytes(0, 1)); !status.ok()) return status;
  }
}

absl::StatusOr<std::vector<Blob>> PostgresStore::ReadBlobsSince(int64_t version,
                                                                absl::string_view prefix) {
  const absl::StatusOr<SqlRows> rows =
      Run("SELECT key, bytes FROM statehive.parts WHERE version > $1 AND starts_with(key, $2) "
          "ORDER BY key",
          {version, std::string(prefix)});
  if (!rows.ok()) return rows.status();
  std::vector<Blob> blobs;
  blobs.reserve(rows->size());
  for (int row = 0; row < rows->size(); ++row) {
    blobs.push_back({std::string(rows->Bytes(row, 0)), std::string(rows->Bytes(row, 1))});
  }
  return blobs;
}

absl::StatusOr<std::vector<BlobHead>> PostgresStore::ReadBlobHeads(absl::string_view prefix) {
  const absl::StatusOr<SqlRows> rows =
      Run("SELECT key, length(bytes), first_bytes FROM statehive.parts WHERE key >= $1 AND key < "
          "$1 || '~'",
          {std::string(prefix)});
  if (!rows.ok()) return rows.status();
  std::vector<BlobHead> heads;
  heads.reserve(rows->size());
  for (int row = 0; row < rows->size(); ++row) {
    heads.push_back({std::string(rows->Bytes(row, 0)), static_cast<size_t>(rows->Number(row, 1)),
                     std::string(rows->Bytes(row, 2))});
  }
  return heads;
}

absl::Status PostgresStore::Trim(Position position) {
  const std::lock_guard lock(mutex_);
  trim_allowed_ = position;
  return absl::OkStatus();
}

// A failed sweep is tried again. If the database is down, commits will report that.
void PostgresStore::Sweep() {
  Position swept = 0;
  std::unique_lock lock(mutex_);
  for (bool more = false;
       !changed_.wait_for(lock, kSweepPeriod * (more ? 0 : 1), [&] { return closing_; });) {
    const Position allowed = trim_allowed_;
    more = false;
    if (allowed == swept) continue;
    lock.unlock();
    // Two transactions, so that renewing the lease never waits for the deletion.
    absl::StatusOr<SqlRows> rows =
        Run("UPDATE statehive.nodes SET trim_allowed = $2 WHERE epoch = $1",
            {epoch(), static_cast<int64_t>(allowed)});
    if (rows.ok()) rows = Run("SELECT statehive.trim($1)", {static_cast<int64_t>(allowed)});
    more = rows.ok() && rows->Number(0, 0) != 0;
    if (rows.ok() && !more) swept = allowed;
    lock.lock();
  }
}

}  // namespace statehive
