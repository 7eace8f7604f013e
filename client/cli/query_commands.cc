// The commands that read instances.

#include <algorithm>
#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "client/cli/commands.h"
#include "client/cli/output/print.h"

namespace statehive::cli {
namespace {

using Row = std::vector<std::string>;

// Sorts "light-9" before "light-10".
auto NaturalOrder(absl::string_view id) {
  const size_t digits = id.find_last_not_of("0123456789") + 1;
  return std::make_tuple(id.substr(0, digits), id.size(), id);
}

Row InstanceRow(const v1::Instance& instance) {
  return {Printable(instance.id()),
          absl::StrCat(Printable(instance.definition()), " v", instance.version()),
          FormatStatus(instance.status()), FormatTime(instance.transition_time()),
          FormatNames(instance.states())};
}

std::string FormatInstanceTable(std::vector<Row> rows) {
  std::vector<std::pair<decltype(NaturalOrder("")), Row*>> order;
  order.reserve(rows.size());
  for (Row& row : rows) order.emplace_back(NaturalOrder(row[0]), &row);
  std::ranges::sort(order);
  std::vector<Row> table = {{"ID", "DEFINITION", "STATUS", "SINCE", "STATE"}};
  table.reserve(rows.size() + 1);
  for (const auto& [key, row] : order) table.push_back(std::move(*row));
  return FormatTable(table);
}

// Tells of the instances on which `where` failed, each once.
class FilterErrorLog {
 public:
  explicit FilterErrorLog(Session& session) : session_(session) {}

  void Add(const v1::FilterErrors& errors) {
    constexpr size_t kMaxRemembered = 100'000;
    failed_ |= errors.count() > 0;
    if (told_.size() > kMaxRemembered) told_.clear();
    const std::map<std::string, std::string> sorted(errors.by_instance().begin(),
                                                    errors.by_instance().end());
    for (const auto& [id, error] : sorted) {
      if (told_.insert(id).second)
        session_.Note(absl::StrCat(Printable(id), ": ", Printable(error)));
    }
  }
  absl::Status status() const {
    if (!failed_) return absl::OkStatus();
    return absl::FailedPreconditionError(
        "--where could not be evaluated for some instances, which were left out; guard it, as in "
        "a?.b > 1");
  }

 private:
  Session& session_;
  absl::flat_hash_set<std::string> told_;
  bool failed_ = false;
};

absl::Status PrintWatched(const v1::WatchInstancesResponse& response, bool json, Session& session) {
  if (json && response.has_filter_errors()) {
    v1::WatchInstancesResponse items = response;
    items.clear_filter_errors();
    session.Print(ToJsonLines(items));
  } else if (json) {
    session.Print(ToJsonLines(response));
  } else {
    for (const v1::Instance& instance : response.current()) session.Print(FormatInstance(instance));
    for (const v1::Change& change : response.changes()) session.Print(FormatChange(change));
  }
  return session.Flush();
}

}  // namespace

absl::Status Get(const Arguments& arguments, Session& session) {
  const auto instance = session.client().GetInstance(arguments.command.instance_id());
  if (!instance.ok()) return instance.status();
  session.Print(*instance, FormatInstance(*instance));
  return absl::OkStatus();
}

absl::Status List(const Arguments& arguments, Session& session) {
  std::vector<Row> rows;
  int64_t listed = 0;
  bool over_limit = false;
  FilterErrorLog errors(session);
  absl::Status status =
      session.client().ForEachPage(arguments.filter, [&](v1::ListInstancesResponse& page) {
        errors.Add(page.filter_errors());
        page.clear_filter_errors();
        const int64_t room = arguments.limit.value_or(INT64_MAX) - listed;
        over_limit = page.instances_size() > room;
        while (page.instances_size() > room) page.mutable_instances()->RemoveLast();
        listed += page.instances_size();
        if (arguments.json) {
          session.Print(ToJsonLines(page));
        } else {
          for (const v1::Instance& instance : page.instances())
            rows.push_back(InstanceRow(instance));
          session.ShowProgress(absl::StrCat(listed, " instances"));
        }
        return over_limit ? absl::CancelledError() : session.Flush();
      });
  if (!status.ok() && !over_limit) return status;
  if (!rows.empty()) session.Print(FormatInstanceTable(std::move(rows)));
  const absl::Status flushed = session.Flush();
  if (listed == 0) session.Note("no instance matches");
  if (over_limit) session.Note("more instances match; raise --limit to see them");
  return flushed.ok() ? errors.status() : flushed;
}

absl::Status Count(const Arguments& arguments, Session& session) {
  const auto response = session.client().CountInstances(arguments.filter);
  if (!response.ok()) return response.status();
  std::vector<Row> rows;
  for (const auto& entry : response->by_state()) {
    rows.push_back({"  " + Printable(entry.first), absl::StrCat(entry.second)});
  }
  std::ranges::sort(rows);
  rows.insert(rows.begin(), {"total", absl::StrCat(response->total())});
  session.Print(*response, FormatTable(rows));
  FilterErrorLog errors(session);
  errors.Add(response->filter_errors());
  return errors.status();
}

absl::Status Watch(const Arguments& arguments, Session& session) {
  v1::WatchInstancesRequest request = arguments.watch;
  *request.mutable_filter() = arguments.filter;
  const bool endless = !request.stop_when_caught_up();
  const client::Client client = endless && !arguments.timeout
                                    ? session.client().WithTimeout(absl::InfiniteDuration())
                                    : session.client();
  std::string token;
  bool first = true;
  FilterErrorLog errors(session);
  const absl::Status status =
      client.Watch(request, [&](const v1::WatchInstancesResponse& response) {
        if (std::exchange(first, false) && endless) session.Note("watching; Ctrl-C stops");
        errors.Add(response.filter_errors());
        absl::Status printed = PrintWatched(response, arguments.json, session);
        if (printed.ok()) token = response.resume_token();
        return printed;
      });
  if (arguments.print_token && !token.empty()) session.Note(absl::StrCat("resume token: ", token));
  return status.ok() || (absl::IsCancelled(status) && endless) ? errors.status() : status;
}

absl::Status History(const Arguments& arguments, Session& session) {
  const std::string& id = arguments.command.instance_id();
  v1::WatchInstancesRequest request;
  request.mutable_filter()->add_ids(id);
  request.set_from_oldest(true);
  request.set_stop_when_caught_up(true);
  request.set_skip_variable_only(arguments.watch.skip_variable_only());
  bool found = false;
  absl::Status status =
      session.client().Watch(request, [&](const v1::WatchInstancesResponse& response) {
        found = found || !response.changes().empty();
        session.ShowProgress("reading the journal");
        return PrintWatched(response, arguments.json, session);
      });
  if (!status.ok() || found) return status;
  const absl::StatusOr<v1::Instance> instance = session.client().GetInstance(id);
  if (instance.ok()) session.Note("its changes are older than the server's --retention keeps");
  return instance.status();
}

}  // namespace statehive::cli
