// A shard's whole state as records, so that the records before it need not be replayed.
#ifndef STATEHIVE_ENGINE_WORLD_CHECKPOINT_H_
#define STATEHIVE_ENGINE_WORLD_CHECKPOINT_H_

#include "engine/instances/partition.h"
#include "engine/world/command_runner.h"

namespace statehive {

void WriteCheckpoint(Partition& partition, CommandRunner& runner, Shard& shard, ByteWriter& out);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_WORLD_CHECKPOINT_H_
