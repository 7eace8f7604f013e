// The commands that look into an instance's past: history and explain.
#include <ranges>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "client/cli/command_context.h"
#include "client/cli/commands.h"
#include "client/cli/output/print.h"
#include "client/cli/output/text.h"
#include "client/cli/shared_flags.h"

namespace statehive::cli {
namespace {

struct HistoryOptions {
  v1::ReadHistoryRequest request;
  int64_t limit = INT64_MAX;
};

absl::Status PrintScenario(const v1::ReadHistoryRequest& request, CommandContext& context) {
  const absl::StatusOr<v1::ReadHistoryResponse> response = context.client().ReadHistory(request);
  if (response.ok()) context.Print(*response, response->scenario());
  return response.status();
}

void PrintPages(const std::vector<v1::ReadHistoryResponse>& newest_first, bool tells_gaps,
                CommandContext& context) {
  int64_t revision = 0;
  for (const v1::ReadHistoryResponse& page : std::views::reverse(newest_first)) {
    if (context.globals().json) context.Print(ToJsonLines(page));
    for (const v1::Change& change : page.changes()) {
      const int64_t missing = change.revision() - std::exchange(revision, change.revision()) -
                              (change.has_refusal() ? 0 : 1);
      const bool is_first = &page == &newest_first.back() && &change == &page.changes(0);
      if (context.globals().json) continue;
      if (tells_gaps && missing > 0 && !is_first &&
          change.cause().kind() != v1::Cause::KIND_CREATE) {
        context.Print(absl::StrCat("… ", missing, missing == 1 ? " change is" : " changes are",
                                   " no longer kept\n"));
      }
      context.Print(FormatChange(change));
    }
  }
}

absl::Status History(const HistoryOptions& options, CommandContext& context) {
  if (options.request.as_scenario()) return PrintScenario(options.request, context);
  v1::ReadHistoryRequest request = options.request;
  std::vector<v1::ReadHistoryResponse> pages;
  bool are_earlier_gone = false;
  int64_t count = 0;
  do {
    request.set_limit(static_cast<int32_t>(std::min<int64_t>(options.limit - count, INT32_MAX)));
    absl::StatusOr<v1::ReadHistoryResponse> page = context.client().ReadHistory(request);
    if (!page.ok()) return page.status();
    request.set_page_token(page->next_page_token());
    are_earlier_gone = page->earlier_changes_gone();
    count += page->changes_size();
    pages.emplace_back().mutable_changes()->Swap(page->mutable_changes());
    context.ShowProgress(absl::StrCat(count, " changes"));
  } while (!request.page_token().empty() && count < options.limit);
  if (are_earlier_gone) {
    context.Note(count == 0 ? "its changes are older than the server's --retention keeps"
                            : "its earlier changes are no longer kept");
  }
  PrintPages(pages, /*tells_gaps=*/!request.skip_variable_only(), context);
  return context.Flush();
}

void DeclareHistory(CommandLine& cli) {
  const CommandSpec history = cli.Add("history", "Tell what happened to an instance",
                                      "history door-1\nhistory door-1 --since 2h --limit "
                                      "20\nhistory door-1 --as-scenario > door-1.test.yaml");
  HistoryOptions& options = history.Handle(History);
  v1::ReadHistoryRequest& request = options.request;
  AddInstanceId(history, *request.mutable_instance_id());
  const Flag since =
      AddTime(history, "--since", "From this time on", [&] { return request.mutable_since(); });
  AddTime(history, "--until", "Up to this time", [&] { return request.mutable_until(); });
  const Flag limit = history.Int64("--limit", "Only the latest this many",
                                   [&](int64_t most) { options.limit = most; });
  const Flag skip = history.Switch("--skip-variable-only", kSkipVariableOnlyHelp,
                                   [&] { request.set_skip_variable_only(true); });
  history
      .Switch("--as-scenario", "Print a file that `statehive test` replays",
              [&] { request.set_as_scenario(true); })
      .Excludes(since)
      .Excludes(limit)
      .Excludes(skip);
}

absl::Status Explain(const v1::ExplainChangeRequest& request, CommandContext& context) {
  const auto response = context.client().ExplainChange(request.instance_id(), request.revision());
  if (!response.ok()) return response.status();
  std::string text = FormatChange(response->change());
  for (const std::string& line : response->reasons())
    absl::StrAppend(&text, "  ", Printable(line), "\n");
  if (response->exact() && response->reasons().empty())
    text += "  the step had nothing to decide\n";
  context.Print(*response, text);
  if (response->exact()) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat("revision ", response->change().revision(),
                                                    " cannot be explained: ", response->doubt()));
}

void DeclareExplain(CommandLine& cli) {
  const CommandSpec explain = cli.Add("explain", "Tell why a change went as it did",
                                      "explain door-1\nexplain door-1 --revision 17");
  v1::ExplainChangeRequest& request = explain.Handle(Explain);
  AddInstanceId(explain, *request.mutable_instance_id());
  explain.Int64("--revision", "Default: the latest",
                [&](int64_t revision) { request.set_revision(revision); });
}

}  // namespace

void DeclareHistoryCommands(CommandLine& cli) {
  DeclareHistory(cli);
  DeclareExplain(cli);
}

}  // namespace statehive::cli
