#include "engine/world/checkpoint.h"

#include "engine/world/inbox.h"

namespace statehive {

void WriteCheckpoint(Partition& partition, CommandRunner& runner, Shard& shard, ByteWriter& out) {
  const size_t begin = BeginRecord(out, RecordKind::kShardTotals);
  out.Varint(shard.number());
  out.Varint(shard.floor);
  EndRecord(out, begin);
  shard.ForEachRow([&](const RowRef& ref) {
    InstanceView instance = ref.view();
    // Store the row as last published, or watchers would miss the ticks' changes after a recovery.
    if (ref.table->unpublished().contains(ref.handle.row)) {
      instance.row = ref.table->last_published(ref.handle.row);
    }
    WriteStateRecord(out, instance, partition.now());
  });
  runner.requests().WriteCheckpoint(shard.number(), out);
  runner.batches().WriteCheckpoint(shard.number(), out);
  partition.outbox().WriteCheckpoint(shard.number(), out);
  Inbox::WriteCheckpoint(shard, out);
}

}  // namespace statehive
