// A store in PostgreSQL, which several servers share. postgres_schema.cc has its tables.
//
// Thread-safe.
#ifndef STATEHIVE_SERVER_STORE_POSTGRES_POSTGRES_STORE_H_
#define STATEHIVE_SERVER_STORE_POSTGRES_POSTGRES_STORE_H_

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "server/store/postgres/postgres_connection.h"
#include "server/store/store.h"

namespace statehive {

class PostgresStore final : public SharedStore {
 public:
  // Time since boot, suspension included.
  using LeaseTime = std::chrono::nanoseconds;
  static LeaseTime LeaseNow();

  // Creates or upgrades the schema. FAILED_PRECONDITION if a commit would not be durable.
  static absl::StatusOr<std::unique_ptr<PostgresStore>> Open(const std::string& url,
                                                             bool assume_durable = false);
  explicit PostgresStore(PostgresAddress address);
  ~PostgresStore() override;

  absl::Status Write(absl::Span<const JournalEntry> entries, absl::Span<const Blob> blobs) override;
  absl::Status Append(absl::Span<const JournalEntry> entries) override;
  absl::StatusOr<std::vector<JournalEntry>> ReadJournal(Position from, size_t max_bytes) override;
  absl::StatusOr<std::vector<JournalEntry>> ReadLog(int64_t log, uint64_t offset) override;
  absl::StatusOr<std::vector<JournalEntry>> ReadLogsOf(absl::Span<const int> shards, Position from,
                                                       size_t max_bytes) override;
  absl::StatusOr<bool> Swap(const Blob& expected, absl::Span<const Blob> blobs) override;
  absl::StatusOr<Position> Merge() override;
  absl::StatusOr<Position> Locate(uint64_t offset) override;
  absl::Status ReadBlobsFrom(absl::string_view prefix, std::string from,
                             BlobVisitor visit) override;
  absl::StatusOr<std::vector<BlobHead>> ReadBlobHeads(absl::string_view prefix) override;
  absl::Status Trim(Position position) override;
  // Forgets the epoch, and every connection.
  absl::Status Reopen() override;
  bool holds_lease() const override { return LeaseNow() < lease_end_.load(); }

  // Gives the cluster's new version. ABORTED unless it was still at `version_seen`.
  absl::StatusOr<int64_t> WriteUnlessChanged(int64_t writer_epoch, int64_t version_seen,
                                             absl::Span<const Blob> blobs);
  // The blobs written after that version of the cluster, in order of key.
  absl::StatusOr<std::vector<Blob>> ReadBlobsSince(int64_t version, absl::string_view prefix);

  // From now on, writes carry this epoch, and statements are abandoned once `end` has passed.
  void HoldLease(int64_t epoch, LeaseTime end);
  // The database's time, in microseconds since 1970. It is estimated from NoteTime, with no query.
  int64_t DatabaseTime() const;
  // Takes in the result of kTimeSql, from a statement that began at `asked` and has just ended.
  void NoteTime(int64_t database_time, LeaseTime asked);
  static constexpr char kTimeSql[] = "(extract(epoch FROM clock_timestamp()) * 1000000)::bigint";

  // For a server that is stopping: abandons statements that were begun before joining a cluster.
  void StopWaiting() { stopping_ = true; }
  int64_t epoch() const { return epoch_; }
  const PostgresAddress& address() const { return address_; }
  // Runs a statement on any free connection.
  absl::StatusOr<SqlRows> Run(const char* sql, SqlValues values);

 private:
  // As Run, but only a few at a time, so that watchers cannot use up the database's connections.
  absl::StatusOr<SqlRows> Read(const char* sql, SqlValues values);
  void Sweep();

  const PostgresAddress address_;
  std::atomic<int64_t> epoch_ = 0;
  std::atomic<LeaseTime> lease_end_{};
  std::atomic<LeaseTime> time_offset_{LeaseTime::min()};  // The database's time minus LeaseNow.
  std::atomic<bool> stopping_ = false;

  std::mutex merging_;  // Serializes Merge, which skips the queue of readers.
  std::mutex mutex_;    // Guards `idle_` through `closing_`.
  std::condition_variable changed_;
  std::vector<std::unique_ptr<PostgresConnection>> idle_;
  int readers_ = 0;
  Position trim_allowed_ = 0;
  bool closing_ = false;
  std::thread sweeper_;  // Deleting is slow, and commits should not wait for it.
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_STORE_POSTGRES_POSTGRES_STORE_H_
