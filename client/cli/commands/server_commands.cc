// The commands about the server as a whole: advance, accept-clock, backup, cluster and health.

#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/cli/command_context.h"
#include "client/cli/commands.h"
#include "client/cli/output/print.h"
#include "os/files.h"

namespace statehive::cli {
namespace {

// Formats sorted numbers as ranges, such as "0-9 12 20-21".
std::string FormatRuns(absl::Span<const int32_t> rising) {
  std::vector<std::string> runs;
  for (size_t first = 0, last = 0; first < rising.size(); first = ++last) {
    while (last + 1 < rising.size() && rising[last + 1] == rising[last] + 1) ++last;
    runs.push_back(first == last ? absl::StrCat(rising[first])
                                 : absl::StrCat(rising[first], "-", rising[last]));
  }
  return absl::StrJoin(runs, " ");
}

const char* StateOfNode(const v1::Node& node) {
  if (node.leaving()) return "leaving";
  return node.unreachable() ? "unreachable" : "serving";
}

struct AdvanceOptions {
  absl::Duration duration;
};

absl::Status Advance(const AdvanceOptions& options, CommandContext& context) {
  // No timeout by default: an advance can fire any number of timers, and the server would go on
  // with it even if we gave up.
  const auto response =
      context.client()
          .WithTimeout(context.globals().timeout.value_or(absl::InfiniteDuration()))
          .AdvanceClock(options.duration);
  if (!response.ok()) return response.status();
  context.Print(*response, absl::StrCat("the time is ", FormatTime(response->clock_time()), "\n"));
  return absl::OkStatus();
}

void DeclareAdvance(CommandLine& cli) {
  const CommandSpec advance =
      cli.Add("advance", "Move the clock of a server with --clock manual", "advance 50s");
  AdvanceOptions& options = advance.Handle(Advance);
  const auto set_duration = [&](absl::Duration duration) { options.duration = duration; };
  advance.Duration("DURATION", "How far", set_duration).Required();
}

absl::Status AcceptClock(CommandContext& context) {
  absl::Status accepted = context.client().AcceptClock();
  if (accepted.ok()) context.Print(v1::AcceptClockResponse(), "timers and expiry go on\n");
  return accepted;
}

absl::Status Backup(const std::string& path, CommandContext& context) {
  size_t bytes = 0;
  absl::Status status = WriteFileAtomically(path, [&](AppendToFile append) {
    return context.client().Backup([&](const absl::string_view& piece) {
      bytes += piece.size();
      context.ShowProgress(absl::StrCat(bytes >> 20, " MiB"));
      return append(piece);
    });
  });
  if (!status.ok()) return status;
  context.Print(Figures({{"bytes", bytes}}),
                absl::StrCat("wrote ", bytes, " bytes to ", Printable(path), "\n"));
  return absl::OkStatus();
}

void DeclareBackup(CommandLine& cli) {
  const CommandSpec backup =
      cli.Add("backup", "Save the store, for `statehive-server --restore`", "backup hive.backup");
  backup.Text("FILE", "Replaced only once the backup is whole", backup.Handle(Backup)).Required();
}

absl::Status ShowCluster(CommandContext& context) {
  const absl::StatusOr<v1::GetClusterResponse> cluster = context.client().GetCluster();
  if (!cluster.ok()) return cluster.status();
  std::vector<std::vector<std::string>> rows = {{"NODE", "EPOCH", "STATE", "COUNT", "SHARDS"}};
  int unserved = cluster->shard_count() - cluster->damaged_shards_size();
  for (const v1::Node& node : cluster->nodes()) {
    rows.push_back({node.address().empty() ? "(a single server)" : Printable(node.address()),
                    absl::StrCat(node.epoch()),
                    absl::StrCat(StateOfNode(node), node.answering() ? ", answering" : ""),
                    absl::StrCat(node.shards_size()), FormatRuns(node.shards())});
    unserved -= node.shards_size();
  }
  std::string text = FormatTable(rows);
  if (unserved > 0) {
    absl::StrAppend(&text, unserved, " of ", cluster->shard_count(),
                    " shards are on their way to a node\n");
  }
  const auto& damaged = cluster->damaged_shards();
  for (const auto& [shard, why] : std::map<int, std::string>(damaged.begin(), damaged.end()))
    absl::StrAppend(&text, Printable(why), "\n");
  context.Print(*cluster, text);
  return absl::OkStatus();
}

absl::Status Health(CommandContext& context) {
  if (absl::Status status = context.client().CheckHealth(); !status.ok()) return status;
  google::protobuf::Struct answer;
  (*answer.mutable_fields())["status"].set_string_value("SERVING");
  context.Print(answer, "serving\n");
  return absl::OkStatus();
}

}  // namespace

void DeclareServerCommands(CommandLine& cli) {
  DeclareAdvance(cli);
  cli.Add("accept-clock", "Let timers that are held after a long downtime go on", "accept-clock")
      .Handle(AcceptClock);
  DeclareBackup(cli);
  cli.Add("cluster", "Show the nodes, and the shards that each serves", "cluster")
      .Handle(ShowCluster);
  cli.Add("health", "Exit 0 if the server is serving", "health\nhealth --wait --timeout 10s")
      .Handle(Health);
}

}  // namespace statehive::cli
