// The commands that show machines. Their flags go to `cli.arguments.view`.

#ifndef STATEHIVE_CLIENT_CLI_DECLARE_VIEWS_H_
#define STATEHIVE_CLIENT_CLI_DECLARE_VIEWS_H_

#include "client/cli/command_line.h"
#include "client/cli/view_commands.h"

namespace statehive::cli {

inline void DeclareGraph(CommandLine& cli) {
  ViewArguments& view = cli.arguments.view;
  const Flags graph = cli.AddRemote("graph", Graph, "Draw a definition",
                                    "graph door.yaml\ngraph door.yaml --format svg > door.svg\n"
                                    "graph elevator-door --around closing --max-states 3");
  graph.Text("SOURCE", "A file, or the name of a definition on the server", cli.arguments.file)
      ->required();
  cli.AddWithFiles(graph);
  graph.Number<int32_t>("--version", "Of a definition on the server (default: the newest)",
                        [&](auto version) { cli.arguments.version = version; });
  graph.Text("--format", "Default mermaid. For svg, Graphviz must be installed", view.format)
      ->check(CLI::IsMember({"mermaid", "dot", "svg"}));
  graph.Text("--direction", "Default: down for a statechart, right for a tree", view.direction)
      ->check(CLI::IsMember({"down", "right"}));
  graph.Text("--around", "Draw only the states nearest to this one", view.around)
      ->type_name("STATE");
  graph.Number<int>("--max-states", "Draw only so many (default: all, or 40 with --around)",
                    [&](int count) { view.max_states = count; });
}

inline void DeclareViews(CommandLine& cli) {
  ViewArguments& view = cli.arguments.view;
  DeclareGraph(cli);

  const Flags inspect = cli.AddRemote("inspect", Inspect, "Serve a live inspector to your browser",
                                      "inspect\ninspect door-17");
  inspect.Text("ID", "The instance to open", *cli.command().mutable_instance_id());
  const auto set_port = [&](int port) { view.port = port; };
  inspect.Number<int>("--port", absl::StrCat("On 127.0.0.1 (default ", view.port, "; 0 for any)"),
                      set_port, 0, 65535);

  const Flags top = cli.AddRemote("top", Top, "Show counts by state, rates and tick health, live",
                                  "top\ntop elevator-door --once");
  top.Text("DEFINITION", "Show only this one", cli.arguments.name);
  top.Duration("--interval", "Between readings (default 1s)", [&](absl::Duration interval) {
    if (interval < absl::Milliseconds(100)) {
      throw CLI::ValidationError("--interval", "must be at least 100ms");
    }
    view.interval = interval;
  });
  top.Switch("--once", "Print one report, after one interval", view.once);
}

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_DECLARE_VIEWS_H_
