// A store that keeps nothing past the end of the process. Thread-safe.
#ifndef STATEHIVE_SERVER_STORE_MEMORY_STORE_H_
#define STATEHIVE_SERVER_STORE_MEMORY_STORE_H_

#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "server/store/store.h"

namespace statehive {

class MemoryStore : public Store {
 public:
  absl::Status Write(absl::Span<const JournalEntry> entries, absl::Span<const Blob> blobs) override;
  absl::StatusOr<std::vector<JournalEntry>> ReadJournal(Position from, size_t max_bytes) override;
  absl::Status ReadBlobsFrom(absl::string_view prefix, std::string from,
                             BlobVisitor visit) override;
  absl::Status Trim(Position position) override;
  absl::Status Reopen() override { return absl::OkStatus(); }
  bool outlives_process() const override { return false; }

 private:
  std::mutex mutex_;  // Guards `journal_` and `blobs_`.
  std::deque<JournalEntry> journal_;
  std::map<std::string, std::string> blobs_;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_STORE_MEMORY_STORE_H_
