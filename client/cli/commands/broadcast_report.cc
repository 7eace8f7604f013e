#include "client/cli/commands/broadcast_report.h"

#include <map>
#include <string>

#include "absl/strings/str_cat.h"
#include "client/cli/output/text.h"
#include "client/lib/messages.h"

namespace statehive::cli {
namespace {

std::string FormatRefusals(const v1::BroadcastCommandResponse& response) {
  std::map<absl::string_view, absl::string_view> reasons;
  for (const auto& entry : response.not_applied()) reasons[entry.first] = entry.second.message();
  std::string out;
  for (const auto& [id, reason] : reasons) {
    absl::StrAppend(&out, Printable(id), ": ", Printable(reason), "\n");
  }
  return out;
}

}  // namespace

absl::Status BroadcastAndReport(const BroadcastOptions& options, absl::string_view done,
                                CommandContext& context) {
  v1::BroadcastCommandRequest request;
  *request.mutable_filter() = options.filter;
  *request.mutable_command() = options.command;
  request.set_validate_only(options.dry_run);
  if (options.replay > absl::ZeroDuration())
    *request.mutable_replay() = client::ToProto(options.replay);
  int64_t applied = 0;
  int64_t refused = 0;
  int64_t total = 0;
  absl::Status status =
      context.client().Broadcast(request, [&](const v1::BroadcastCommandResponse& response) {
        applied = response.applied();
        refused += static_cast<int64_t>(response.not_applied().size());
        total = response.total();
        context.Print(response, FormatRefusals(response));
        context.ShowProgress(absl::StrCat(applied + refused, " of ", total, " instances"));
        return absl::OkStatus();
      });
  const std::string verb = absl::StrCat(options.dry_run ? "would be " : "", done);
  if (!context.globals().json && (status.ok() || total > 0)) {
    context.Print(absl::StrCat(options.dry_run ? "dry run: " : "", applied, " of ", total, " ",
                               verb, status.ok() ? "\n" : " when it broke off\n"));
  }
  if (!context.globals().json && status.ok() && applied + refused < total) {
    context.Print(absl::StrCat(total - applied - refused,
                               options.command.has_migrate() ? " needed no move, or" : "",
                               " had ceased to match\n"));
  }
  if (!status.ok() || refused == 0) return status;
  return absl::FailedPreconditionError(
      absl::StrCat(refused, options.dry_run ? " would be" : "", " refused",
                   request.has_replay() ? ", or would have gone otherwise" : ""));
}

}  // namespace statehive::cli
