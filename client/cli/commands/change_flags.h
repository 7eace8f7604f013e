// The flags that say what to do to an instance, which `send`, `set`, `tag` and the controls share
// with `broadcast`. Parsing writes their values straight into the v1::Command to send.

#ifndef STATEHIVE_CLIENT_CLI_COMMANDS_CHANGE_FLAGS_H_
#define STATEHIVE_CLIENT_CLI_COMMANDS_CHANGE_FLAGS_H_

#include <string>
#include <vector>

#include "client/cli/command_line.h"
#include "statehive/v1/statehive.pb.h"

namespace statehive::cli {

struct ControlWord {
  const char* name;
  v1::Control::Operation operation;
  const char* help;
};
inline constexpr ControlWord kControlWords[] = {
    {"pause", v1::Control::OPERATION_PAUSE, "Freeze an instance's timers and refuse its events"},
    {"resume", v1::Control::OPERATION_RESUME, "Let a paused or faulted instance go on"},
    {"stop", v1::Control::OPERATION_STOP, "End an instance, but keep it readable"},
    {"restart", v1::Control::OPERATION_RESTART, "Start an instance afresh"},
    {"delete", v1::Control::OPERATION_DELETE, "Remove an instance"},
};

void AddRequestId(const CommandSpec& spec, v1::Command& command);
void AddEvent(const CommandSpec& spec, v1::Command& command);
void AddVariables(const CommandSpec& spec, v1::Command& command);
void AddTags(const CommandSpec& spec, v1::Command& command);
void AddPurge(const CommandSpec& spec, v1::Command& command);
void AddReason(const CommandSpec& spec, v1::Command& command);
Flag AddStateMap(const CommandSpec& spec, v1::Migrate& settings);

// Respells the -Swim of `tag ID -Swim` as --remove=Swim. The parser would read it as short flags.
void SpellOutTagRemovals(std::vector<std::string>& words);

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_COMMANDS_CHANGE_FLAGS_H_
