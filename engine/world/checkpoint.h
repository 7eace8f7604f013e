// Writes a shard's state as records, so that earlier records need not be replayed. Its instances go
// in pieces, each a run of buckets, so that none takes long.
//
// Not thread-safe: call these on the thread that drives the world.
#ifndef STATEHIVE_ENGINE_WORLD_CHECKPOINT_H_
#define STATEHIVE_ENGINE_WORLD_CHECKPOINT_H_

#include <cstddef>

#include "engine/partition/partition.h"
#include "engine/world/command_runner.h"

namespace statehive {

struct BucketRange {
  int first = 0;
  int end = kBuckets;
};

struct WrittenPiece {
  BucketRange buckets;
  size_t rows = 0;
};

// Whether an instance in those buckets has changed since MarkSaved.
bool HasUnsavedChanges(Shard& shard, BucketRange buckets);
void MarkSaved(Shard& shard, BucketRange buckets);
// Writes the instances of some of the buckets, from the first on: about WorldOptions::piece_bytes,
// or all.
WrittenPiece WritePiece(const Partition& partition, Shard& shard, BucketRange buckets,
                        ByteWriter& out);
// Writes all that the shard has besides its instances and its remembered requests.
void WriteRestOfShard(Partition& partition, CommandRunner& runner, const Shard& shard,
                      ByteWriter& out);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_WORLD_CHECKPOINT_H_
