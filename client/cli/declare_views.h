// The commands that show machines. Their flags go to `cli.arguments.view`.

#ifndef STATEHIVE_CLIENT_CLI_DECLARE_VIEWS_H_
#define STATEHIVE_CLIENT_CLI_DECLARE_VIEWS_H_

#include "client/cli/command_line.h"

namespace statehive::cli {

inline void DeclareViews(CommandLine& /*cli*/) {}

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_DECLARE_VIEWS_H_
