// Where opaque bytes are kept: a journal that only grows at its end, and named blobs that are
// replaced whole. What the bytes mean, and when to trim, is up to the hive.
#ifndef STATEHIVE_SERVER_STORE_STORE_H_
#define STATEHIVE_SERVER_STORE_STORE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace statehive {

// A count of bytes from the first that the journal ever held.
using Position = uint64_t;

struct JournalEntry {
  Position end() const { return start + bytes->size(); }

  Position start = 0;
  std::shared_ptr<const std::string> bytes;  // Never empty.
  // Each server of a shared store appends to a log of its own, and the journal is those logs
  // merged. In log 0, which is the only one of any other store, an offset is a position.
  int64_t log = 0;
  uint64_t offset = start;
};

struct Blob {
  std::string key;
  std::string bytes;  // Writing a blob with none deletes it.
};

class SharedStore;

// Write, Trim and Reopen are called by one thread at a time. Reads may come from any, meanwhile.
class Store {
 public:
  using BlobVisitor =
      absl::FunctionRef<absl::Status(absl::string_view key, absl::string_view bytes)>;

  virtual ~Store() = default;

  // Atomic, and safe from a power cut once it returns OK. After an error the write may or may not
  // have happened, and nothing may be written until Reopen has succeeded.
  virtual absl::Status Write(absl::Span<const JournalEntry> entries,
                             absl::Span<const Blob> blobs) = 0;
  // The entries that end after `from`, in order, up to the first that reaches `max_bytes`.
  virtual absl::StatusOr<std::vector<JournalEntry>> ReadJournal(Position from,
                                                                size_t max_bytes) = 0;
  // The entry of that log which holds the byte at `offset`, or a later one, or none. Its position
  // may be unset.
  virtual absl::StatusOr<std::vector<JournalEntry>> ReadLog(int64_t /*log*/, uint64_t offset) {
    return ReadJournal(offset, 1);
  }
  // In order of key. Stops at the visitor's first error, and returns it.
  absl::Status ReadBlobs(absl::string_view prefix, BlobVisitor visit) {
    return ReadBlobsFrom(prefix, std::string(prefix), visit);
  }
  // The same, from the first key that is not below `from`.
  virtual absl::Status ReadBlobsFrom(absl::string_view prefix, std::string from,
                                     BlobVisitor visit) = 0;
  // Allows entries that end at or before `position` to be dropped, oldest first. Some may stay.
  virtual absl::Status Trim(Position position) = 0;
  // Rewrites files, so that none holds a replaced blob or an entry that ends at or before
  // `position`. It may be called beside the other methods.
  virtual absl::Status Scrub(Position /*position*/) { return absl::OkStatus(); }
  virtual absl::Status Reopen() = 0;
  // False when nothing will ever be recovered from it, so that checkpoints would be wasted.
  virtual bool outlives_process() const = 0;
  // Null unless other servers write to it too.
  virtual SharedStore* shared() { return nullptr; }
};

// What can be learnt of a blob without reading it.
struct BlobHead {
  std::string key;
  size_t size = 0;
  std::string first_bytes;  // Up to 64.
};

// A store for several servers. It refuses the writes of a server that has been evicted, and trims
// only what every server has allowed it to. Writes may come from several threads.
class SharedStore : public Store {
 public:
  // Adds the entries to this server's log, each at its `offset`. It waits for no other server.
  virtual absl::Status Append(absl::Span<const JournalEntry> entries) = 0;
  // Puts what the logs have gained at the end of the journal, and gives that end. The journal then
  // holds every log as it was at one moment.
  virtual absl::StatusOr<Position> Merge() = 0;
  // The position that an offset of this server's log has in the journal. 0 if that is trimmed.
  virtual absl::StatusOr<Position> Locate(uint64_t offset) = 0;
  // As ReadJournal, but only from the logs of the servers that had these shards. An empty entry
  // stands for any that are missing.
  virtual absl::StatusOr<std::vector<JournalEntry>> ReadLogsOf(absl::Span<const int> shards,
                                                               Position from, size_t max_bytes) = 0;
  // Writes the blobs only if the one with the key of `expected` has its bytes. Gives whether it
  // did.
  virtual absl::StatusOr<bool> Swap(const Blob& expected, absl::Span<const Blob> blobs) = 0;
  virtual absl::StatusOr<std::vector<BlobHead>> ReadBlobHeads(absl::string_view prefix) = 0;
  // While this is true, no other server can have taken this one's place.
  virtual bool holds_lease() const = 0;

  bool outlives_process() const final { return true; }
  SharedStore* shared() final { return this; }
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_STORE_STORE_H_
