// The commands that read instances.

#ifndef STATEHIVE_CLIENT_CLI_DECLARE_QUERIES_H_
#define STATEHIVE_CLIENT_CLI_DECLARE_QUERIES_H_

#include "client/cli/command_line.h"
#include "client/cli/commands.h"

namespace statehive::cli {

inline void DeclareQueries(CommandLine& cli) {
  cli.AddInstanceId(cli.AddRemote("get", Get, "Show an instance", "get light-1"));
  const Flags list = cli.AddRemote("list", List, "List instances",
                                   "list --definition guard --where 'hp < 30'\n"
                                   "list --state opening --no-transition-for 5m");
  list.Filter(cli.arguments.filter);
  list.Number<int64_t>("--limit", "Stop after this many",
                       [&cli](auto n) { cli.arguments.limit = n; });
  cli.AddRemote("count", Count, "Count instances by state", "count --definition traffic-light")
      .Filter(cli.arguments.filter);
}

inline void DeclareWatches(CommandLine& cli) {
  v1::WatchInstancesRequest& request = cli.arguments.watch;
  const Flags watch = cli.AddRemote("watch", Watch, "Print changes as they happen",
                                    "watch light-1\nwatch --task MoveTo --with-current --json");
  cli.AddIdOrFilter(watch);
  CLI::Option* current = watch.Switch("--with-current", "First print the matching instances",
                                      [&] { request.set_with_current(true); });
  CLI::Option* oldest = watch.Switch("--from-oldest", "Begin with the oldest change still kept",
                                     [&] { request.set_from_oldest(true); });
  watch
      .Text("--resume-token", "Go on from where an earlier watch ended",
            [&](auto& token) { request.set_resume_token(token); })
      ->excludes(current->excludes(oldest), oldest);
  watch.Switch("--print-token", "At the end, print a resume token on stderr",
               cli.arguments.print_token);
  watch.Switch("--stop-when-caught-up", "Exit instead of waiting for more",
               [&] { request.set_stop_when_caught_up(true); });

  const Flags history = cli.AddRemote(
      "history", History, "Tell what happened to an instance, and why", "history door-1");
  cli.AddInstanceId(history);
  for (const Flags& flags : {watch, history}) {
    flags.Switch("--skip-variable-only", "Leave out changes that only set variables",
                 [&] { request.set_skip_variable_only(true); });
  }
}

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_DECLARE_QUERIES_H_
