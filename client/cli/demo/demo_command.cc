// `statehive demo`: creates instances of the examples, watches them, and sends them events.

#include <atomic>
#include <deque>
#include <future>
#include <string>
#include <thread>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "client/cli/command_context.h"
#include "client/cli/commands.h"
#include "client/cli/commands/bulk.h"
#include "client/cli/demo/crowd.h"
#include "client/cli/shared_flags.h"

namespace statehive::cli {
namespace {

struct DemoOptions {
  int count = 5'000;
  absl::Duration duration = absl::InfiniteDuration();
  int64_t seed = 1;
};

struct Population {
  std::string definition;
  std::string prefix;
  int count;
  Move (*plan)(Actor&);
};

std::vector<Population> DividePopulations(int count) {
  const int quarter = count / 4;
  const int tenth = (count + 4) / 10;  // Rounded, so that a small demo has one of each.
  return {{"traffic-light", "light", count - 2 * quarter - 3 * tenth, MoveLight},
          {"elevator-door", "door", quarter, MoveDoor},
          {"guard", "guard", quarter, MoveGuard},
          {"player", "player", tenth, MovePlayer},
          {"enemy", "enemy", tenth, MoveEnemy},
          {"two-ones", "acceptor", tenth, MoveAcceptor}};
}

class DemoRun {
 public:
  DemoRun(const DemoOptions& options, CommandContext& context)
      : options_(options),
        populations_(DividePopulations(options_.count)),
        context_(context),
        client_(context.client()
                    .WithTimeout(context.globals().timeout.value_or(absl::InfiniteDuration()))
                    .WithCancellation(stop_)) {}

  absl::Status Run() {
    const auto on_interrupt = context_.client().cancellation().OnCancel([&] { stop_.Cancel(); });
    if (absl::Status status = Populate(); !status.ok()) return status;
    Announce();
    const std::jthread timer([&] {
      stop_.SleepFor(options_.duration);
      stop_.Cancel();
    });
    absl::Status status = Play();
    // OUT_OF_RANGE means that the server restarted without the store or the history that the
    // watches had reached. Create the instances again and start over.
    while (absl::IsOutOfRange(status)) {
      status = Populate();
      if (status.ok()) status = Play();
    }
    stop_.Cancel();
    if (!absl::IsCancelled(status)) return status;
    context_.Print(
        Figures({{"instances", options_.count}, {"commands", sent_}, {"changes", seen_}}),
        Tally() + "\n");
    return absl::OkStatus();
  }

 private:
  absl::Status Populate() {
    for (const Population& population : populations_) {
      absl::Status status = client_.GetDefinition(population.definition).status();
      if (absl::IsNotFound(status)) {
        return absl::NotFoundError(
            absl::StrCat("the demo needs the definition \"", population.definition,
                         "\"; start the server with `--definitions examples`"));
      }
      if (!status.ok()) return status;
    }
    absl::Status status;
    for (const Population& population : populations_) {
      v1::Command create;
      create.mutable_create()->set_definition(population.definition);
      if (status.ok()) status = ApplyToFirst(population.count, population, create);
    }
    // Spread the lights over their 90-second cycle: 40 seconds follow green, and 30 follow yellow.
    const Population& lights = populations_.front();
    for (const int seconds : {40, 30}) {
      const int count = lights.count * seconds / 90;
      if (status.ok()) status = ApplyToFirst(count, lights, EventCommand("cycle"));
    }
    return status;
  }

  // Sends `command` to the first `count` instances. Those left by an earlier run are reused.
  absl::Status ApplyToFirst(int count, const Population& population, const v1::Command& command) {
    return ApplyToNumbered(
        context_, client_, command, population.prefix, count, [&](const absl::Status& result) {
          const bool harmless = command.has_event() || absl::IsAlreadyExists(result);
          return harmless ? absl::OkStatus() : result;
        });
  }

  void Announce() {
    for (const Population& population : populations_) {
      if (population.count == 0) continue;
      context_.Note(absl::StrCat(population.definition, ": ", NumberedId(population.prefix, 1),
                                 " to ", NumberedId(population.prefix, population.count)));
    }
    context_.Note("the demo is running; try `statehive watch door-1` in another terminal");
  }

  // Watches the instances and sends their moves, until stopped or until a call fails for good.
  absl::Status Play() {
    const client::Cancellation over;
    const auto on_stop = stop_.OnCancel([&] { over.Cancel(); });
    const client::Client client = client_.WithCancellation(over);
    std::deque<Crowd> crowds;
    std::vector<std::future<absl::Status>> parts;
    const auto start = [&](auto part) {
      parts.push_back(std::async(std::launch::async, [&over, part] {
        const absl::Cleanup end_the_others = [&] { over.Cancel(); };
        return part();
      }));
    };
    for (const Population& population : populations_) {
      Crowd& crowd =
          crowds.emplace_back(population.prefix, population.count, population.plan, options_.seed);
      start([&] { return WatchCrowd(client, population, crowd); });
    }
    start([&] { return SendMoves(client, crowds); });
    absl::Status status = absl::CancelledError();
    for (std::future<absl::Status>& part : parts) {
      if (absl::Status end = part.get(); !absl::IsCancelled(end)) status = std::move(end);
    }
    return status;
  }

  absl::Status WatchCrowd(const client::Client& client, const Population& population,
                          Crowd& crowd) {
    v1::WatchInstancesRequest request;
    request.mutable_filter()->set_definition(population.definition);
    request.mutable_filter()->set_id_prefix(population.prefix);
    request.set_with_current(true);
    request.set_skip_variable_only(true);
    return client.Watch(request, [&](const v1::WatchInstancesResponse& response) {
      crowd.Observe(response, absl::Now());
      seen_ += response.changes_size();
      return absl::OkStatus();
    });
  }

  absl::Status SendMoves(const client::Client& client, std::deque<Crowd>& crowds) {
    constexpr int kCommandsPerCrowd = 2000;
    while (client.cancellation().SleepFor(absl::Milliseconds(50))) {
      v1::ApplyCommandsRequest batch;
      for (Crowd& crowd : crowds) {
        crowd.TakeDueMoves(absl::Now(), batch.commands_size() + kCommandsPerCrowd, batch);
      }
      context_.ShowProgress(Tally());
      if (batch.commands().empty()) continue;
      // Ignore refused commands: a timer may have moved an instance on since its move was planned.
      const auto response = client.ApplyCommands(std::move(batch));
      if (!response.ok()) return response.status();
      sent_ += response->results_size();
    }
    return absl::CancelledError();
  }

  std::string Tally() const {
    return absl::StrCat(sent_.load(), " commands sent, ", seen_.load(), " changes seen");
  }

  const DemoOptions options_;
  const std::vector<Population> populations_;
  CommandContext& context_;
  const client::Cancellation stop_;
  const client::Client client_;
  std::atomic<int64_t> sent_ = 0;
  std::atomic<int64_t> seen_ = 0;
};

absl::Status Demo(const DemoOptions& options, CommandContext& context) {
  return DemoRun(options, context).Run();
}

}  // namespace

void DeclareDemo(CommandLine& cli) {
  const CommandSpec demo = cli.Add("demo", "Run the examples with lifelike traffic",
                                   "demo\ndemo --count 200 --duration 1m");
  DemoOptions& options = demo.Handle(Demo);
  demo.Count("--count", "Instances in all", options.count, 1'000'000);
  demo.Duration("--duration", "Stop after this (default: at Ctrl-C)",
                [&](absl::Duration duration) { options.duration = duration; });
  AddSeed(demo, "For the traffic (default 1)", [&](int64_t seed) { options.seed = seed; });
}

}  // namespace statehive::cli
