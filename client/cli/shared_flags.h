// Flags that commands in several files share, so that they are spelled and explained alike. Each
// function declares its flags on `spec`, and parsing writes their values into the last argument.

#ifndef STATEHIVE_CLIENT_CLI_SHARED_FLAGS_H_
#define STATEHIVE_CLIENT_CLI_SHARED_FLAGS_H_

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "client/cli/command_line.h"
#include "statehive/v1/statehive.pb.h"

namespace statehive::cli {

void AddInstanceId(const CommandSpec& spec, std::string& id);
void AddWithFiles(const CommandSpec& spec, std::vector<std::string>& paths);
void AddDryRun(const CommandSpec& spec, bool& dry_run);
Flag AddSeed(const CommandSpec& spec, const std::string& help,
             const std::function<void(int64_t)>& set);

inline constexpr char kSkipVariableOnlyHelp[] = "Leave out changes that only set variables";
// A date in ISO form, which is in UTC unless it has an offset, or how long ago by this machine's
// clock.
Flag AddTime(const CommandSpec& spec, const std::string& name, const std::string& help,
             const std::function<google::protobuf::Timestamp*()>& target);

// One flag for each field of a filter.
void AddFilter(const CommandSpec& spec, v1::Filter& filter);
// The same, after an optional instance id.
void AddIdOrFilter(const CommandSpec& spec, v1::Filter& filter);

// A JSON object. `target` is called only if the flag is given, so the field otherwise stays unset.
Flag AddJsonObject(const CommandSpec& spec, const std::string& name, const std::string& help,
                   const std::function<google::protobuf::Struct*()>& target);

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_SHARED_FLAGS_H_
