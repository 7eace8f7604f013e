// Writes a shard's whole state as records, so that earlier records need not be replayed.
//
// Not thread-safe: call it on the thread that drives the world.
#ifndef STATEHIVE_ENGINE_WORLD_CHECKPOINT_H_
#define STATEHIVE_ENGINE_WORLD_CHECKPOINT_H_

#include "engine/instances/partition.h"
#include "engine/world/command_runner.h"

namespace statehive {

void WriteCheckpoint(Partition& partition, CommandRunner& runner, Shard& shard, ByteWriter& out);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_WORLD_CHECKPOINT_H_
