// A shard's whole state as records, so that the journal before it need not be replayed.
#ifndef STATEHIVE_ENGINE_WORLD_CHECKPOINT_H_
#define STATEHIVE_ENGINE_WORLD_CHECKPOINT_H_

#include "engine/instances/partition.h"
#include "engine/world/command_runner.h"
#include "server/journal/journal.h"
#include "server/store/store.h"

namespace statehive {

// Its position is yet to be set.
Blob MakeCheckpoint(Partition& partition, CommandRunner& runner, Shard& shard);
void SetCheckpointPosition(Blob& checkpoint, Position position);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_WORLD_CHECKPOINT_H_
