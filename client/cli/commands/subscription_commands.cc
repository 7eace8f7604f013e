// `statehive subscribe` and `statehive subscriptions`.
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/cli/command_context.h"
#include "client/cli/commands.h"
#include "client/cli/output/print.h"
#include "client/cli/output/text.h"
#include "client/cli/shared_flags.h"
#include "client/lib/messages.h"
#include "engine/base/byte_size.h"

namespace statehive::cli {
namespace {

struct SubscribeOptions {
  std::string name;
  v1::Subscription settings;
  v1::PullChangesRequest request;
  bool stop_when_caught_up = false;
};

// With no settings, one that exists is used as it is. Neither needs the admin role.
absl::Status MakeUnlessItExists(const SubscribeOptions& options, CommandContext& context) {
  v1::Subscription wanted = options.settings;
  if (wanted.filter().ByteSizeLong() == 0) wanted.clear_filter();
  const bool has_settings = wanted.ByteSizeLong() > 0;
  wanted.set_name(options.name);
  const auto list = context.client().ListSubscriptions();
  if (!list.ok()) return list.status();
  for (const v1::SubscriptionStatus& status : list->subscriptions()) {
    v1::Subscription found = status.subscription();
    if (wanted.max_backlog_bytes() == 0) found.clear_max_backlog_bytes();
    if (found.name() == options.name &&
        (!has_settings || found.SerializeAsString() == wanted.SerializeAsString()))
      return absl::OkStatus();
  }
  absl::Status made = context.client().PutSubscription(wanted);
  if (made.ok())
    context.Note(absl::StrCat("made the subscription ", options.name,
                              ", which keeps its changes from now on"));
  return made;
}

absl::Status Subscribe(const SubscribeOptions& options, CommandContext& context) {
  if (absl::Status made = MakeUnlessItExists(options, context); !made.ok()) return made;
  const bool endless = !options.stop_when_caught_up;
  const client::Client client = endless && !context.globals().timeout
                                    ? context.client().WithTimeout(absl::InfiniteDuration())
                                    : context.client();
  v1::PullChangesRequest request = options.request;
  request.set_subscription(options.name);
  bool first = true;
  const absl::Status status =
      client.Subscribe(request, !endless, [&](const v1::PullChangesResponse& response) {
        if (std::exchange(first, false) && endless) context.Note("subscribed; Ctrl-C stops");
        if (context.globals().json) context.Print(ToJsonLines(response));
        for (int at = 0; !context.globals().json && at < response.changes_size(); ++at)
          context.Print(FormatChange(response.changes(at)));
        return context.Flush();
      });
  return absl::IsCancelled(status) && endless ? absl::OkStatus() : status;
}

void DeclareSubscribe(CommandLine& cli) {
  const CommandSpec subscribe =
      cli.Add("subscribe", "Print and acknowledge changes that were kept for you",
              "subscribe mailer --definition order --action send-email --json\nsubscribe mailer "
              "--stop-when-caught-up");
  SubscribeOptions& options = subscribe.Handle(Subscribe);
  v1::Subscription& settings = options.settings;
  subscribe.Text("NAME", "The subscription, which is made on first use", options.name).Required();
  AddFilter(subscribe, *settings.mutable_filter());
  subscribe.Texts("--action", "Only changes that publish this action; repeatable",
                  [&](const std::string& name) { settings.add_actions(name); });
  subscribe.Switch("--skip-variable-only", kSkipVariableOnlyHelp,
                   [&] { settings.set_skip_variable_only(true); });
  const auto set_cap = [&](const std::string& text) {
    const absl::StatusOr<uint64_t> bytes = ParseByteSize(text);
    if (bytes.ok()) settings.set_max_backlog_bytes(static_cast<int64_t>(*bytes));
    return bytes.status();
  };
  subscribe.Parsed("--max-backlog", "The cap on its backlog (default 10GiB)", set_cap)
      .ValueName("SIZE");
  subscribe.Switch("--refuse-callers",
                   "At the cap, refuse the definition's callers instead of breaking",
                   [&] { settings.set_refuse_callers(true); });
  const auto set_lease = [&](absl::Duration lease) {
    *options.request.mutable_lease() = client::ToProto(lease);
  };
  subscribe.Duration("--lease", "How long others wait for this member, should it die (default 30s)",
                     set_lease, absl::Milliseconds(100));
  subscribe.Switch("--stop-when-caught-up", "Exit instead of waiting for more",
                   options.stop_when_caught_up);
}

std::string Mebibytes(int64_t bytes) {
  return absl::StrFormat("%.1f MiB", static_cast<double>(bytes) / (1 << 20));
}

absl::Status ListSubscriptions(CommandContext& context) {
  const auto list = context.client().ListSubscriptions();
  if (!list.ok()) return list.status();
  std::vector<std::vector<std::string>> rows = {
      {"NAME", "STATE", "MEMBERS", "BACKLOG", "CAP", "JOURNAL BEHIND", "KEEPS"}};
  for (const v1::SubscriptionStatus& status : list->subscriptions()) {
    v1::Subscription keeps = status.subscription();
    keeps.clear_name();
    keeps.clear_max_backlog_bytes();
    rows.push_back({status.subscription().name(), status.broken() ? "broken" : "sound",
                    absl::StrCat(status.members()), Mebibytes(status.backlog_bytes()),
                    Mebibytes(status.subscription().max_backlog_bytes()),
                    Mebibytes(status.journal_bytes()),
                    keeps.ByteSizeLong() == 0 ? "everything" : Printable(ToJsonLine(keeps))});
  }
  if (rows.size() == 1) context.Note("there is no subscription");
  if (rows.size() > 1)
    context.Print(context.globals().json ? ToJsonLines(*list) : FormatTable(rows));
  return absl::OkStatus();
}

absl::Status DeleteSubscription(const std::string& name, CommandContext& context) {
  absl::Status deleted = context.client().DeleteSubscription(name);
  if (deleted.ok())
    context.Print(v1::DeleteSubscriptionResponse(), absl::StrCat("deleted ", name, "\n"));
  return deleted;
}

void DeclareSubscriptions(CommandLine& cli) {
  const CommandSpec all = cli.Add("subscriptions", "List or delete subscriptions",
                                  "subscriptions\nsubscriptions delete mailer");
  all.Handle(RemoteHandler(ListSubscriptions));
  const CommandSpec remove = all.AddSubcommand("delete", "Remove one, with what it has kept",
                                               "subscriptions delete mailer");
  remove.Text("NAME", "The subscription", remove.Handle(DeleteSubscription)).Required();
}

}  // namespace

void DeclareSubscriptionCommands(CommandLine& cli) {
  DeclareSubscribe(cli);
  DeclareSubscriptions(cli);
}

}  // namespace statehive::cli
