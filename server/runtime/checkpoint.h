// A shard's whole state as records, so that the journal before it need not be replayed.
#ifndef STATEHIVE_SERVER_RUNTIME_CHECKPOINT_H_
#define STATEHIVE_SERVER_RUNTIME_CHECKPOINT_H_

#include "server/runtime/command_runner.h"
#include "server/runtime/journal.h"
#include "server/runtime/partition.h"
#include "server/store/store.h"

namespace statehive {

// Its position is yet to be set.
Part MakeCheckpoint(Partition& partition, CommandRunner& runner, Shard& shard);
void SetCheckpointPosition(Part& checkpoint, Position position);

}  // namespace statehive

#endif  // STATEHIVE_SERVER_RUNTIME_CHECKPOINT_H_
