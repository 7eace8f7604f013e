// `statehive bench`: measures a running server's throughput and latency from a client.

#include <algorithm>
#include <array>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "client/cli/bench/watchers.h"
#include "client/cli/command_context.h"
#include "client/cli/commands.h"
#include "client/cli/commands/bulk.h"
#include "client/lib/bulk_writer.h"
#include "client/lib/messages.h"

namespace statehive::cli {
namespace {

struct BenchOptions {
  int instances = 10'000;
  absl::Duration duration = absl::Seconds(3);
  int in_flight = 64;
  int batch = 1'000;
  int window = 8;
  bool unary = true;
  bool stream = true;
  bool with_data = false;
  int id_bytes = 0;
  int variable_bytes = 0;
  bool append = false;
  int watchers = 0;
  bool watch_all = false;
  bool subscribe = false;
};

// Every event causes a transition, so that the server must commit a change for each.
constexpr char kBenchEvent[] = "next";
constexpr char kBenchMachine[] = R"(initial: a
states:
  a: {on: {next: {target: b, GUARD}}}
  b: {on: {next: {target: c, GUARD}}}
  c: {on: {next: {target: a, GUARD}}}
)";
constexpr std::array<const char*, 3> kBenchStates = {"a", "b", "c"};

struct Throughput {
  int64_t events = 0;
  absl::Duration elapsed;

  double per_second() const {
    return events == 0 ? 0 : static_cast<double>(events) / absl::ToDoubleSeconds(elapsed);
  }
};

class Benchmark {
 public:
  Benchmark(const BenchOptions& options, CommandContext& context)
      : options_(options),
        context_(context),
        name_(absl::StrCat("bench-", client::RandomId().substr(0, 6))),
        prefix_(name_) {
    const auto longest = std::ssize(NumberedId(prefix_, options.instances));
    prefix_.append(std::max<ptrdiff_t>(options.id_bytes - longest, 0), '0');
    if (options.with_data) (*data_.mutable_fields())["speed"].set_number_value(42);
  }

  absl::Status Run() {
    v1::PutDefinitionRequest request;
    request.set_name(name_);
    v1::SourceFile& file = *request.add_files();
    file.set_path("bench.yaml");
    std::string extras = options_.with_data ? "if: event.data.speed > 10, " : "";
    if (options_.variable_bytes > 0) extras += options_.append ? "do: log.push(n++)" : "do: n += 1";
    file.set_text(absl::StrCat(absl::StrReplaceAll(kBenchMachine, {{"GUARD", extras}}),
                               options_.variable_bytes > 0 ? "context: {n: 0, log: []}" : ""));
    if (auto put = context_.client().PutDefinition(request); !put.ok()) return put.status();

    absl::Status status = CreateInstances();
    if (status.ok()) status = Measure();
    if (status.ok()) status = CheckStates();
    if (status.ok()) Report();
    const absl::Status removed = RemoveEverything();
    if (!removed.ok()) context_.Note(absl::StrCat("could not remove ", name_, " or its instances"));
    status.Update(removed);
    return status;
  }

 private:
  absl::Status CreateInstances() {
    // Shuffle the ids. In order of creation, the server's caches would do unrealistically well.
    for (int number = 1; number <= options_.instances; ++number) {
      ids_.push_back(NumberedId(prefix_, number));
    }
    std::ranges::shuffle(ids_, std::mt19937(1));
    ids_ = std::vector(ids_);  // Copying lays the strings out in memory in their new order.
    v1::Command command;
    command.mutable_create()->set_definition(name_);
    constexpr int kItemBytes = 50;
    for (int bytes = 0; bytes + kItemBytes <= options_.variable_bytes; bytes += kItemBytes) {
      google::protobuf::Value& log =
          (*command.mutable_create()->mutable_variables()->mutable_fields())["log"];
      log.mutable_list_value()->add_values()->set_string_value(
          absl::StrFormat("%0*d", kItemBytes, bytes));
    }
    return ApplyToNumbered(context_, context_.client(), command, prefix_, options_.instances,
                           [](const absl::Status& result) { return result; });
  }

  absl::Status RemoveEverything() {
    // Use a fresh cancellation: this also runs after Ctrl-C, which has cancelled the client's own.
    const client::Client client = context_.client().WithCancellation({});
    v1::Command command;
    command.mutable_control()->set_operation(v1::Control::OPERATION_DELETE);
    const absl::Status status = ApplyToNumbered(
        context_, client, command, prefix_, options_.instances, [](const absl::Status& result) {
          return absl::IsNotFound(result) ? absl::OkStatus() : result;
        });
    return status.ok() ? client.DeleteDefinition(name_) : status;
  }

  absl::Status Measure() {
    BenchWatchers watchers(context_.client());
    v1::Filter filter;
    filter.set_definition(name_);
    absl::Status status = options_.watch_all ? watchers.Add(filter) : absl::OkStatus();
    if (options_.subscribe && status.ok()) {
      v1::Subscription subscription;
      subscription.set_name(name_);
      *subscription.mutable_filter() = filter;
      status = watchers.Subscribe(subscription);
    }
    filter.add_ids();
    for (int watcher = 0; watcher < options_.watchers && status.ok(); ++watcher) {
      filter.set_ids(0, ids_[watcher % ids_.size()]);
      status = watchers.Add(filter);
    }
    if (status.ok() && options_.unary) status = MeasureSendEvent();
    const absl::Time start = absl::Now();
    if (status.ok() && options_.stream) status = MeasureStreamCommands();
    // With a reader of every change, the measured time includes delivering them.
    const int readers_of_all = (options_.watch_all ? 1 : 0) + (options_.subscribe ? 1 : 0);
    int64_t changes = readers_of_all * (unary_.events + streamed_.events);
    streamed_.elapsed = absl::Now() - start;
    for (int watcher = 0; watcher < options_.watchers; ++watcher)
      changes += EventsAt(watcher % ids_.size());
    if (status.ok()) status = watchers.Await(changes);
    if (readers_of_all > 0) streamed_.elapsed = absl::Now() - start;
    return status;
  }

  // How many events went to ids_[index]. Both measurements cycle through ids_ from its start.
  int64_t EventsAt(size_t index) const {
    const auto count = std::ssize(ids_);
    const auto share = [&](int64_t events) {
      return (events + count - 1 - static_cast<int64_t>(index)) / count;
    };
    return share(unary_.events) + share(streamed_.events);
  }

  absl::Status CheckStates() {
    v1::Filter filter;
    filter.set_definition(name_);
    absl::StatusOr<v1::CountInstancesResponse> count = context_.client().CountInstances(filter);
    if (!count.ok()) return count.status();
    auto& surplus = *count->mutable_by_state();
    for (size_t index = 0; index < ids_.size(); ++index)
      --surplus[kBenchStates[EventsAt(index) % kBenchStates.size()]];
    if (std::all_of(surplus.begin(), surplus.end(),
                    [](const auto& state) { return state.second == 0; })) {
      return absl::OkStatus();
    }
    return absl::InternalError("the instances are not in the states that the events lead to");
  }

  absl::Status MeasureSendEvent() {
    absl::Status refusal;
    const absl::Time start = absl::Now();
    size_t sent = 0;
    absl::Status status = context_.client().SendEvents(
        options_.in_flight,
        [&](v1::SendEventRequest& request) {
          request.set_instance_id(ids_[sent % ids_.size()]);
          request.set_event(kBenchEvent);
          if (options_.with_data) *request.mutable_data() = data_;
          return sent++ == 0 || absl::Now() - start < options_.duration;
        },
        [&](const v1::SendEventResponse& response, absl::Duration latency) {
          if (response.outcome() != v1::OUTCOME_APPLIED) {
            refusal = absl::FailedPreconditionError(response.message());
          }
          latencies_ms_.push_back(static_cast<float>(absl::ToDoubleMilliseconds(latency)));
          if (++unary_.events % 256 == 0) {
            context_.ShowProgress(absl::StrCat("SendEvent: ", unary_.events, " events"));
          }
        });
    unary_.elapsed = absl::Now() - start;
    std::ranges::sort(latencies_ms_);
    status.Update(refusal);
    return status;
  }

  absl::Status MeasureStreamCommands() {
    v1::StreamCommandsRequest batch;
    while (batch.commands_size() < options_.batch) {
      v1::Event& event = *batch.add_commands()->mutable_event();
      event.set_name(kBenchEvent);
      if (options_.with_data) *event.mutable_data() = data_;
    }
    absl::Status status;
    const auto count = [&](const v1::StreamCommandsResponse& response) {
      for (const v1::Result& result : response.results()) {
        if (result.outcome() != v1::OUTCOME_APPLIED) status.Update(client::ToStatus(result));
      }
      streamed_.events += response.results_size();
      context_.ShowProgress(absl::StrCat("StreamCommands: ", streamed_.events, " events"));
    };
    client::BulkWriter writer(context_.client(), count, options_.window);
    const absl::Time start = absl::Now();
    size_t next_id = 0;
    do {
      for (v1::Command& command : *batch.mutable_commands()) {
        command.set_instance_id(ids_[next_id]);
        if (++next_id == ids_.size()) next_id = 0;
      }
      status.Update(writer.Write(batch));
    } while (status.ok() && absl::Now() - start < options_.duration);
    status.Update(writer.Flush());
    return status;
  }

  double LatencyMs(size_t per_thousand) const {
    if (latencies_ms_.empty()) return 0;
    return latencies_ms_[(latencies_ms_.size() - 1) * per_thousand / 1000];
  }

  void Report() {
    std::string text = absl::StrCat(options_.instances,
                                    " instances of a flat machine; each event is a transition\n");
    if (options_.unary) {
      absl::StrAppendFormat(&text,
                            "SendEvent       %9.0f events/s  %d in flight; latency in ms: "
                            "p50 %.2f, p99 %.2f, p99.9 %.2f, max %.2f\n",
                            unary_.per_second(), options_.in_flight, LatencyMs(500), LatencyMs(990),
                            LatencyMs(999), LatencyMs(1000));
    }
    if (options_.stream) {
      absl::StrAppendFormat(&text,
                            "StreamCommands  %9.0f events/s  %d a batch, %d batches in flight\n",
                            streamed_.per_second(), options_.batch, options_.window);
    }
    context_.Print(Figures({{"instances", options_.instances},
                            {"sendEventCount", unary_.events},
                            {"sendEventPerSecond", unary_.per_second()},
                            {"sendEventP50Ms", LatencyMs(500)},
                            {"sendEventP99Ms", LatencyMs(990)},
                            {"sendEventP999Ms", LatencyMs(999)},
                            {"sendEventMaxMs", LatencyMs(1000)},
                            {"streamCommandsCount", streamed_.events},
                            {"streamCommandsPerSecond", streamed_.per_second()}}),
                   text);
  }

  const BenchOptions options_;
  CommandContext& context_;
  const std::string name_;  // The definition's name.
  std::string prefix_;      // The start of every instance's id.
  google::protobuf::Struct data_;
  std::vector<std::string> ids_;
  Throughput unary_;
  Throughput streamed_;
  std::vector<float> latencies_ms_;
};

absl::Status Bench(const BenchOptions& options, CommandContext& context) {
  return Benchmark(options, context).Run();
}

}  // namespace

void DeclareBench(CommandLine& cli) {
  const CommandSpec bench = cli.Add("bench", "Measure throughput and latency",
                                    "bench\nbench --instances 100000 --in-flight 1");
  BenchOptions& options = bench.Handle(Bench);
  bench.Count("--instances", "To create, and remove afterwards", options.instances, 10'000'000);
  bench.Duration("--duration", "Of each measurement (default 3s)",
                 [&](absl::Duration duration) { options.duration = duration; });
  bench.Count("--in-flight", "SendEvent calls at a time", options.in_flight, 10'000);
  bench.Count("--batch", "Commands in each StreamCommands batch", options.batch, 10'000);
  bench.Count("--window", "Batches at a time", options.window, 1'000);
  const auto measure_only = [&](const std::string& which) {
    options.unary = which == "unary";
    options.stream = which == "stream";
  };
  bench.Text("--only", "Measure only unary or stream", measure_only).OneOf({"unary", "stream"});
  bench.Switch("--with-data", "Events carry a number, which a guard tests", options.with_data);
  bench.Count("--id-bytes", "Pad the ids to this length", options.id_bytes, 255);
  bench.Count("--variable-bytes",
              "Each instance holds a list this large, and events count beside it",
              options.variable_bytes, 500'000);
  bench.Switch("--append", "Events append to that list too", options.append);
  bench.Count("--watchers", "Watches meanwhile, each of one instance", options.watchers, 4'000);
  bench.Switch("--watch-all", "One watch meanwhile, of every change", options.watch_all);
  bench.Switch("--subscribe", "One subscriber meanwhile, to every change", options.subscribe);
}

}  // namespace statehive::cli
