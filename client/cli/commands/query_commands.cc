// The commands that read instances: get, list, count and watch.

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "client/cli/command_context.h"
#include "client/cli/commands.h"
#include "client/cli/output/instance_table.h"
#include "client/cli/output/print.h"
#include "client/cli/shared_flags.h"
#include "engine/base/text.h"

namespace statehive::cli {
namespace {

using TableRow = std::vector<std::string>;

// Reports each instance on which --where could not be evaluated, once.
class FilterErrorLog {
 public:
  explicit FilterErrorLog(CommandContext& context) : context_(context) {}

  void Add(const v1::FilterErrors& errors) {
    constexpr size_t kMaxRemembered = 100'000;
    failed_ |= errors.count() > 0;
    if (told_.size() > kMaxRemembered) told_.clear();
    const std::map<std::string, std::string> sorted(errors.by_instance().begin(),
                                                    errors.by_instance().end());
    for (const auto& [id, error] : sorted) {
      if (told_.insert(id).second)
        context_.Note(absl::StrCat(Printable(id), ": ", Printable(error)));
    }
  }
  absl::Status status() const {
    if (!failed_) return absl::OkStatus();
    return absl::FailedPreconditionError(
        "--where could not be evaluated for some instances, which were left out; guard it, as in "
        "a?.b > 1");
  }

 private:
  CommandContext& context_;
  absl::flat_hash_set<std::string> told_;
  bool failed_ = false;
};

absl::Status PrintWatched(const v1::WatchInstancesResponse& response, CommandContext& context) {
  if (context.globals().json) {
    context.Print(ToJsonLines(response));
  } else {
    for (const v1::Instance& instance : response.current()) context.Print(FormatInstance(instance));
    for (const v1::Change& change : response.changes()) context.Print(FormatChange(change));
  }
  return context.Flush();
}

struct GetOptions {
  std::string id;
  std::optional<google::protobuf::Timestamp> at;
};

absl::StatusOr<v1::Instance> GetAsItWas(const GetOptions& options,
                                        const google::protobuf::Timestamp& time,
                                        CommandContext& context) {
  v1::ReadHistoryRequest request;
  request.set_instance_id(options.id);
  *request.mutable_until() = time;
  request.set_limit(1);
  request.set_with_instance(true);
  const absl::StatusOr<v1::ReadHistoryResponse> history = context.client().ReadHistory(request);
  if (!history.ok()) return history.status();
  if (history->instance_may_be_older())
    context.Note(
        "the changes after this revision are no longer kept, and some may have come before that "
        "time");
  if (history->has_instance()) return history->instance();
  const bool is_unknown = history->changes().empty() && history->earlier_changes_gone();
  return absl::NotFoundError(absl::StrCat(
      Quote(options.id), is_unknown ? " has no history left from " : " did not exist at ",
      FormatTime(time)));
}

absl::Status Get(const GetOptions& options, CommandContext& context) {
  const auto instance = options.at.has_value() ? GetAsItWas(options, *options.at, context)
                                               : context.client().GetInstance(options.id);
  if (!instance.ok()) return instance.status();
  context.Print(*instance, FormatInstance(*instance));
  return absl::OkStatus();
}

void DeclareGet(CommandLine& cli) {
  const CommandSpec get =
      cli.Add("get", "Show an instance", "get light-1\nget door-1 --at 2030-01-31T02:15Z");
  GetOptions& options = get.Handle(Get);
  AddInstanceId(get, options.id);
  AddTime(get, "--at", "As it was at this time", [&] { return &options.at.emplace(); });
}

struct ListOptions {
  v1::ListInstancesRequest request;
  std::optional<int64_t> limit;
};

absl::Status List(const ListOptions& options, CommandContext& context) {
  InstanceTable table(/*sort_by_id=*/options.request.order_by().empty());
  int64_t listed = 0;
  bool over_limit = false;
  FilterErrorLog errors(context);
  v1::ListInstancesRequest request = options.request;
  // With one more than the limit, a single page tells whether there are more.
  request.set_page_size(static_cast<int32_t>(
      std::min<int64_t>(options.limit.value_or(INT32_MAX), INT32_MAX - 1) + 1));
  absl::Status status = context.client().ForEachPage(request, [&](v1::ListInstancesResponse& page) {
    errors.Add(page.filter_errors());
    const int64_t room = options.limit.value_or(INT64_MAX) - listed;
    over_limit = page.instances_size() > room;
    while (page.instances_size() > room) page.mutable_instances()->RemoveLast();
    listed += page.instances_size();
    context.Print(context.globals().json ? ToJsonLines(page) : table.Add(page));
    return over_limit ? absl::CancelledError() : context.Flush();
  });
  if (!status.ok() && !over_limit) return status;
  context.Print(table.Finish());
  const absl::Status flushed = context.Flush();
  if (listed == 0) context.Note("no instance matches");
  if (over_limit) context.Note("more instances match; raise --limit to see them");
  return flushed.ok() ? errors.status() : flushed;
}

void DeclareList(CommandLine& cli) {
  const CommandSpec list = cli.Add("list", "List instances",
                                   "list --definition guard --where 'hp < 30'\n"
                                   "list --state opening --in-state-for 5m\n"
                                   "list --order-by hp --limit 10");
  ListOptions& options = list.Handle(List);
  AddFilter(list, *options.request.mutable_filter());
  const Flag order = list.Text("--order-by", "Sort by this variable or expression",
                               *options.request.mutable_order_by());
  list.Switch("--descending", "Put the greatest first",
              [&] { options.request.set_descending(true); })
      .Needs(order);
  list.Int64("--limit", "Stop after this many", [&](int64_t limit) { options.limit = limit; });
}

absl::Status Count(const v1::CountInstancesRequest& request, CommandContext& context) {
  const auto response = context.client().CountInstances(request.filter(), request.group_by());
  if (!response.ok()) return response.status();
  std::vector<TableRow> rows;
  for (const auto& entry :
       request.group_by().empty() ? response->by_state() : response->by_group()) {
    rows.push_back({"  " + Printable(entry.first), absl::StrCat(entry.second)});
  }
  std::ranges::sort(rows, {}, [](const TableRow& row) { return NaturalOrder(row[0]); });
  rows.insert(rows.begin(), {"total", absl::StrCat(response->total())});
  context.Print(*response, FormatTable(rows));
  FilterErrorLog errors(context);
  errors.Add(response->filter_errors());
  return errors.status();
}

void DeclareCount(CommandLine& cli) {
  const CommandSpec count = cli.Add("count", "Count instances by state",
                                    "count --definition traffic-light\ncount --group-by floor");
  v1::CountInstancesRequest& request = count.Handle(Count);
  AddFilter(count, *request.mutable_filter());
  count.Text("--group-by", "Count by this variable or expression instead",
             *request.mutable_group_by());
}

struct WatchOptions {
  v1::WatchInstancesRequest request;
  bool print_token = false;
};

absl::Status Watch(const WatchOptions& options, CommandContext& context) {
  const v1::WatchInstancesRequest& request = options.request;
  const bool endless = !request.stop_when_caught_up();
  const client::Client client = endless && !context.globals().timeout
                                    ? context.client().WithTimeout(absl::InfiniteDuration())
                                    : context.client();
  std::string token;
  bool first = true;
  FilterErrorLog errors(context);
  const absl::Status status =
      client.Watch(request, [&](const v1::WatchInstancesResponse& response) {
        if (std::exchange(first, false) && endless) context.Note("watching; Ctrl-C stops");
        errors.Add(response.filter_errors());
        absl::Status printed = PrintWatched(response, context);
        if (printed.ok()) token = response.resume_token();
        return printed;
      });
  if (options.print_token && !token.empty()) context.Note(absl::StrCat("resume token: ", token));
  return status.ok() || (absl::IsCancelled(status) && endless) ? errors.status() : status;
}

void DeclareWatch(CommandLine& cli) {
  const CommandSpec watch = cli.Add("watch", "Print changes as they happen",
                                    "watch light-1\nwatch --task MoveTo --with-current --json");
  WatchOptions& options = watch.Handle(Watch);
  v1::WatchInstancesRequest& request = options.request;
  AddIdOrFilter(watch, *request.mutable_filter());
  const Flag current = watch.Switch("--with-current", "First print the matching instances",
                                    [&] { request.set_with_current(true); });
  const Flag oldest = watch.Switch("--from-oldest", "Begin with the oldest change still kept",
                                   [&] { request.set_from_oldest(true); });
  const Flag resume = watch.Text("--resume-token", "Go on from where an earlier watch ended",
                                 [&](auto& token) { request.set_resume_token(token); });
  current.Excludes(oldest);
  resume.Excludes(current).Excludes(oldest);
  watch.Switch("--print-token", "At the end, print a resume token on stderr", options.print_token);
  watch.Switch("--stop-when-caught-up", "Exit instead of waiting for more",
               [&] { request.set_stop_when_caught_up(true); });
  watch.Switch("--skip-variable-only", kSkipVariableOnlyHelp,
               [&] { request.set_skip_variable_only(true); });
}

}  // namespace

void DeclareQueryCommands(CommandLine& cli) {
  DeclareGet(cli);
  DeclareList(cli);
  DeclareCount(cli);
  DeclareWatch(cli);
}

}  // namespace statehive::cli
