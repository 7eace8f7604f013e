// The commands that put load on a server.

#ifndef STATEHIVE_CLIENT_CLI_DECLARE_LOAD_H_
#define STATEHIVE_CLIENT_CLI_DECLARE_LOAD_H_

#include "client/cli/command_line.h"
#include "client/cli/commands.h"

namespace statehive::cli {

inline void DeclareDemoAndBench(CommandLine& cli) {
  const Flags demo = cli.AddRemote("demo", Demo, "Run the examples with lifelike traffic",
                                   "demo\ndemo --count 200 --duration 1m");
  demo.Count("--count", "Instances in all", cli.arguments.demo.count, 1'000'000);
  demo.Duration("--duration", "Stop after this (default: at Ctrl-C)",
                [&cli](auto duration) { cli.arguments.demo.duration = duration; });
  demo.Seed("For the traffic (default 1)", [&cli](auto seed) { cli.arguments.demo.seed = seed; });

  BenchArguments& options = cli.arguments.bench;
  const Flags bench = cli.AddRemote("bench", Bench, "Measure throughput and latency",
                                    "bench\nbench --instances 100000 --in-flight 1");
  bench.Count("--instances", "To create, and remove afterwards", options.instances, 10'000'000);
  bench.Duration("--duration", "Of each measurement (default 3s)",
                 [&](auto duration) { options.duration = duration; });
  bench.Count("--in-flight", "SendEvent calls at a time", options.in_flight, 10'000);
  bench.Count("--batch", "Commands in each StreamCommands batch", options.batch, 10'000);
  bench.Count("--window", "Batches at a time", options.window, 1'000);
  bench
      .Text("--only", "Measure only unary or stream",
            [&](const std::string& which) {
              options.unary = which == "unary";
              options.stream = which == "stream";
            })
      ->check(CLI::IsMember({"unary", "stream"}));
  bench.Switch("--with-data", "Events carry a number, which a guard tests", options.with_data);
  bench.Count("--id-bytes", "Pad the ids to this length", options.id_bytes, 255);
  bench.Count("--watchers", "Watches meanwhile, each of one instance", options.watchers, 4'000);
  bench.Switch("--watch-all", "One watch meanwhile, of every change", options.watch_all);
}

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_DECLARE_LOAD_H_
