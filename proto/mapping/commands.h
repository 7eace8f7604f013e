// The requests that hold commands, read from their bytes. A command that is malformed becomes one
// that says so, since each has its own result.
#ifndef STATEHIVE_PROTO_MAPPING_COMMANDS_H_
#define STATEHIVE_PROTO_MAPPING_COMMANDS_H_

#include <forward_list>
#include <string>

#include "engine/world/batch.h"

namespace statehive {

// What the commands point into. It can be used again, with its memory.
struct RequestBytes {
  std::string bytes;
  std::forward_list<std::string> joined;
};

// Of the bytes of a v1::Command.
Command ReadCommand(RequestBytes& request);

// Each replaces what the batch held. An error is that of the whole call.
absl::Status ReadSendEvent(RequestBytes& request, Batch& batch);
absl::Status ReadCreateInstance(RequestBytes& request, Batch& batch);
absl::Status ReadGetInstance(RequestBytes& request, Batch& batch);
// For ApplyCommands and StreamCommands.
absl::Status ReadCommands(RequestBytes& request, Batch& batch);

}  // namespace statehive

#endif  // STATEHIVE_PROTO_MAPPING_COMMANDS_H_
