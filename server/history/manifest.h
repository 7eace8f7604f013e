// The archive's table of contents: which segments it has, how far it has read the journal, and what
// it keeps. It is one blob, which is only ever swapped, so any node may change it.
//
// A Manifest is a plain copy, with no locking.
#ifndef STATEHIVE_SERVER_HISTORY_MANIFEST_H_
#define STATEHIVE_SERVER_HISTORY_MANIFEST_H_

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/status/statusor.h"
#include "server/history/item.h"
#include "server/hive/hive.h"

namespace statehive {

// Items in order of hash, in chunks. It never changes.
struct Segment {
  // The items of one definition id that are transitions, or that are not.
  using Kind = std::pair<uint32_t, bool>;
  struct Share {
    // How many of the bytes are of items after `time`, if they are spread evenly.
    double BytesAfter(Micros time) const;

    uint64_t bytes = 0;
    Micros oldest = kNever;
    Micros newest = 0;
  };

  static std::string Prefix(uint64_t id);
  uint64_t bytes() const;

  uint64_t id = 0;
  int level = 0;  // How often its items have been merged with others.
  uint64_t chunks = 0;
  Micros purged_at = 0;  // It has nothing of the purges that the manifest knew at this time.
  absl::btree_map<Kind, Share> shares;
};

struct Manifest {
  static constexpr absl::string_view kKey = "reader/archive";

  // Of all versions of a definition.
  struct Policy {
    Micros transitions = 0;  // As the definition says, or 0 for the server's retention.
    Micros others = 0;
    Micros evicted_until = -1;  // Without an age of their own, items up to this time made room.
    Position lacks_until = 0;   // The archive lacks some of its records from before this.
  };
  struct Purge {
    int64_t revision = 0;  // It covers this one and all before.
    Position position = 0;
    Micros time = 0;  // When the archive learnt of it.
  };

  // An empty one if the store has none.
  static absl::StatusOr<Manifest> Read(Hive& hive);
  // Stores it, with the other blobs. ABORTED if it has changed since it was read.
  absl::Status Write(Hive& hive, std::vector<Blob> blobs = {});

  const Policy& PolicyOf(uint32_t definition) const;
  // Items of that kind are kept only if they are after this time.
  Micros Cutoff(Segment::Kind kind, const Hive& hive) const;
  bool IsPurged(uint64_t hash, int64_t revision) const;

  std::vector<Position> cursors;  // By shard: the journal before this has been archived.
  std::vector<Segment> segments;  // Oldest first.
  absl::btree_map<uint32_t, std::string> names;  // Of the definitions, by id.
  absl::btree_map<std::string, Policy> policies;
  absl::btree_map<uint64_t, Purge> purges;  // By the hash of an id, until the store is scrubbed.
  std::vector<uint64_t> garbage;            // Segments whose chunks are yet to be deleted.
  uint64_t merging = 0;                     // The segment that is being written, or 0.
  Micros copied_until = 0;                  // A backup may be reading until then.
  Micros scrubbed_at = 0;

  std::string stored;  // Its bytes when it was read or written.
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_HISTORY_MANIFEST_H_
