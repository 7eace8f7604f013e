#include "engine/world/checkpoint.h"

#include <vector>

#include "engine/records/records.h"
#include "engine/world/inbox.h"

namespace statehive {
namespace {

void WriteTotals(const Shard& shard, ByteWriter& out) {
  const size_t begin = BeginRecord(out, RecordKind::kShardTotals);
  out.Varint(shard.number());
  out.Varint(shard.floor);
  EndRecord(out, begin);
}

}  // namespace

bool HasUnsavedChanges(Shard& shard, BucketRange buckets) {
  bool has_changes = false;
  for (int bucket = buckets.first; bucket < buckets.end && !has_changes; ++bucket) {
    has_changes = shard.thinned[bucket];
    shard.index().ForEachInBucket(bucket, [&](RowHandle handle) {
      has_changes = has_changes || shard.tables()[handle.table]->unsaved.contains(handle.row);
    });
  }
  return has_changes;
}

void MarkSaved(Shard& shard, BucketRange buckets) {
  for (int bucket = buckets.first; bucket < buckets.end; ++bucket) {
    shard.thinned.reset(bucket);
    shard.index().ForEachInBucket(bucket, [&](RowHandle handle) {
      shard.tables()[handle.table]->unsaved.Set(handle.row, false);
    });
  }
}

WrittenPiece WritePiece(const Partition& partition, Shard& shard, BucketRange buckets,
                        ByteWriter& out) {
  // Recovery skips the deletions that a piece already shows, so each piece has the totals.
  WriteTotals(shard, out);
  WrittenPiece piece{{buckets.first, buckets.first}};
  std::vector<RowHandle> handles;
  for (int& next = piece.buckets.end; next < buckets.end; ++next) {
    // A piece may grow by half before it is divided, so that no sliver is left over.
    if (out.size() >= partition.options().piece_bytes &&
        2 * (buckets.end - next) > next - buckets.first)
      break;
    handles.clear();
    shard.index().ForEachInBucket(next, [&](RowHandle handle) {
      shard.tables()[handle.table]->Prefetch(handle.row);
      handles.push_back(handle);
    });
    for (const RowHandle handle : handles) {
      const Table& table = *shard.tables()[handle.table];
      InstanceView instance = table.view(handle.row);
      // Store the row as last published, or watchers would miss the ticks' changes after a
      // recovery.
      if (table.unpublished().contains(handle.row))
        instance.row = table.LastPublished(handle.row, instance.row);
      WriteStateRecord(out, instance, partition.now());
    }
    piece.rows += handles.size();
  }
  return piece;
}

void WriteRestOfShard(Partition& partition, CommandRunner& runner, const Shard& shard,
                      ByteWriter& out) {
  WriteTotals(shard, out);
  runner.batches().WriteCheckpoint(shard.number(), out);
  partition.outbox().WriteCheckpoint(shard.number(), out);
  Inbox::WriteCheckpoint(shard, out);
}

}  // namespace statehive
