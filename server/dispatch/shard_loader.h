// Applies stored records to the shards that one world is loading.
//
// Not thread-safe: use it on the thread that drives the world.
#ifndef STATEHIVE_SERVER_DISPATCH_SHARD_LOADER_H_
#define STATEHIVE_SERVER_DISPATCH_SHARD_LOADER_H_

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/node_hash_map.h"
#include "absl/status/status.h"
#include "engine/migration/correspondence.h"
#include "engine/world/value_sharer.h"
#include "engine/world/world.h"
#include "server/dispatch/checkpointer.h"
#include "server/journal/checkpoint_format.h"

namespace statehive {

// DATA_LOSS, saying where.
absl::Status Damage(absl::string_view where);

class ShardLoader {
 public:
  ShardLoader(World& world, const Catalog& catalog);

  // Loads a checkpoint, about a megabyte with each call, and gives whether it is done. `saved` gets
  // what the store has of it.
  bool LoadCheckpoint(int shard, const CheckpointBlobs& blobs, SavedShard& saved);
  void Replay(const JournalEntry& entry);

  const absl::Status& problem() const { return problem_; }
  // The highest position and time that the checkpoints name.
  Position furthest() const { return furthest_; }
  Micros latest_time() const { return latest_time_; }

 private:
  // Entries before these positions are in the shard's checkpoint.
  struct NewsFrom {
    Position rest = UINT64_MAX;
    std::vector<Position> by_bucket;  // For instances. Empty unless the shard is being loaded.
  };
  // Which records to apply.
  struct Source {
    int shard = kNone;      // Of a checkpoint, or kNone for the journal.
    BucketRange buckets;    // Of a checkpoint.
    Position position = 0;  // Of the journal's entry.
  };

  bool LoadPiece(int shard, const Blob& blob, SavedShard& saved);
  bool LoadRest(int shard, const Head& head, absl::Span<const Blob> parts, SavedShard& saved);
  bool ApplyRecords(absl::string_view records, const Source& source);
  bool IsNews(const Source& source, int shard) const {
    return source.shard == kNone ? source.position >= news_from_[shard].rest
                                 : source.shard == shard;
  }
  bool Apply(const Record& record, const Source& source);
  bool ApplyOfInstance(const Record& record, const Source& source);
  bool RestoreInstance(uint64_t hash, const Record& record, bool is_saved);
  // Completes `change_`, which is an edit, with the variables that its instance has so far.
  bool TakeBase(uint64_t hash);
  bool RestoreInNewLayout(uint64_t hash);

  World& world_;
  Partition& partition_;
  const Catalog& catalog_;
  DefinitionCache definitions_;
  std::vector<NewsFrom> news_from_;  // By shard.
  size_t next_piece_ = 0;
  int covered_ = 0;  // The pieces so far hold the buckets before this.
  Position furthest_ = 0;
  Micros latest_time_ = 0;
  StoredChange change_;
  ValueSharer sharer_;
  const Definition* live_for_ = nullptr;
  DefinitionPtr live_;  // The same version as this program lays it out.
  absl::flat_hash_map<uint32_t, Correspondence> correspondences_;  // By the stored id.
  // By id: the rows that were laid out anew, as they are stored, since edits may follow.
  absl::node_hash_map<std::string, OwnedRow> in_stored_layout_;
  absl::Status problem_;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_DISPATCH_SHARD_LOADER_H_
