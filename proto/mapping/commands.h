// Reads batches of commands from the bytes of requests. A malformed command becomes a kMalformed
// command, so that it fails alone and the rest of its batch still runs.
//
// These functions keep no state.
#ifndef STATEHIVE_PROTO_MAPPING_COMMANDS_H_
#define STATEHIVE_PROTO_MAPPING_COMMANDS_H_

#include <forward_list>
#include <string>

#include "engine/world/batch.h"

namespace statehive {

// The bytes that the commands point into. Reuse it to save allocations.
struct RequestBytes {
  std::string bytes;
  std::forward_list<std::string> joined;
  bool waits = false;  // Set by reading it: it has an `until`, which the batch leaves out.
};

// Reads the bytes of a v1::Command.
Command ReadCommand(RequestBytes& request);

// Each replaces what the batch held. An error is that of the whole call.
absl::Status ReadSendEvent(RequestBytes& request, Batch& batch);
absl::Status ReadCreateInstance(RequestBytes& request, Batch& batch);
absl::Status ReadGetInstance(RequestBytes& request, Batch& batch);
absl::Status ReadWaitInstance(RequestBytes& request, Batch& batch);
// For ApplyCommands and StreamCommands.
absl::Status ReadCommands(RequestBytes& request, Batch& batch);

}  // namespace statehive

#endif  // STATEHIVE_PROTO_MAPPING_COMMANDS_H_
