// The commands about the server as a whole.

#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/cli/commands.h"
#include "client/cli/output/print.h"
#include "os/files.h"

namespace statehive::cli {
namespace {

// 0-9 12 20-21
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

}  // namespace

absl::Status Advance(const Arguments& arguments, Session& session) {
  // A long advance can fire any number of timers, and giving up would not stop it.
  const auto response = session.client()
                            .WithTimeout(arguments.timeout.value_or(absl::InfiniteDuration()))
                            .AdvanceClock(arguments.advance);
  if (!response.ok()) return response.status();
  session.Print(*response, absl::StrCat("the time is ", FormatTime(response->clock_time()), "\n"));
  return absl::OkStatus();
}

absl::Status AcceptClock(const Arguments&, Session& session) {
  absl::Status accepted = session.client().AcceptClock();
  if (accepted.ok()) session.Print(v1::AcceptClockResponse(), "timers and expiry go on\n");
  return accepted;
}

absl::Status Backup(const Arguments& arguments, Session& session) {
  size_t bytes = 0;
  absl::Status status = WriteFileAtomically(arguments.file, [&](AppendToFile append) {
    return session.client().Backup([&](const absl::string_view& piece) {
      bytes += piece.size();
      session.ShowProgress(absl::StrCat(bytes >> 20, " MiB"));
      return append(piece);
    });
  });
  if (!status.ok()) return status;
  session.Print(Figures({{"bytes", bytes}}),
                absl::StrCat("wrote ", bytes, " bytes to ", Printable(arguments.file), "\n"));
  return absl::OkStatus();
}

absl::Status ShowCluster(const Arguments& /*arguments*/, Session& session) {
  const absl::StatusOr<v1::GetClusterResponse> cluster = session.client().GetCluster();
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
  session.Print(*cluster, text);
  return absl::OkStatus();
}

absl::Status Health(const Arguments& /*arguments*/, Session& session) {
  if (absl::Status status = session.client().CheckHealth(); !status.ok()) return status;
  google::protobuf::Struct answer;
  (*answer.mutable_fields())["status"].set_string_value("SERVING");
  session.Print(answer, "serving\n");
  return absl::OkStatus();
}

}  // namespace statehive::cli
