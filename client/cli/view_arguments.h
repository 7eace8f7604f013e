// The flags of the commands that show machines.

#ifndef STATEHIVE_CLIENT_CLI_VIEW_ARGUMENTS_H_
#define STATEHIVE_CLIENT_CLI_VIEW_ARGUMENTS_H_

namespace statehive::cli {

struct ViewArguments {};

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_VIEW_ARGUMENTS_H_
