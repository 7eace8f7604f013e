// `statehive broadcast` and `statehive migrate`: change every instance that a filter matches.

#include <map>
#include <memory>
#include <string>

#include "absl/strings/str_cat.h"
#include "client/cli/command_context.h"
#include "client/cli/commands.h"
#include "client/cli/commands/change_flags.h"
#include "client/cli/output/text.h"
#include "client/cli/shared_flags.h"
#include "client/lib/messages.h"

namespace statehive::cli {
namespace {

struct BroadcastOptions {
  v1::Filter filter;
  v1::Command command;
  bool dry_run = false;
  absl::Duration replay;
};

std::string FormatRefusals(const v1::BroadcastCommandResponse& response) {
  std::map<absl::string_view, absl::string_view> reasons;
  for (const auto& entry : response.not_applied()) reasons[entry.first] = entry.second.message();
  std::string out;
  for (const auto& [id, reason] : reasons) {
    absl::StrAppend(&out, Printable(id), ": ", Printable(reason), "\n");
  }
  return out;
}

// `done` is the verb for the summary line, such as "migrated".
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
    context.Print(
        absl::StrCat(total - applied - refused,
                     options.command.has_migrate() ? " were on that version already, or" : "",
                     " had ceased to match\n"));
  }
  if (!status.ok() || refused == 0) return status;
  return absl::FailedPreconditionError(
      absl::StrCat(refused, options.dry_run ? " would be" : "", " refused",
                   request.has_replay() ? ", or would have gone otherwise" : ""));
}

void DeclareBroadcast(CommandLine& cli) {
  const std::string event = "broadcast event cycle --definition traffic-light --state red";
  const std::string set = "broadcast set '{\"hp\": 100}' --definition guard --where 'hp < 30'";
  const std::string tag = "broadcast tag +Immune --definition player --with-tag Poison";
  const auto control = [](absl::string_view word) {
    return absl::StrCat("broadcast ", word, " --id-prefix light- --dry-run");
  };
  const CommandSpec broadcast = cli.Add("broadcast", "Run a command on all that a filter matches",
                                        absl::StrCat(event, "\n", set, "\n", control("delete")));
  // `broadcast` has no handler of its own. Its subcommands share these options.
  const auto options = std::make_shared<BroadcastOptions>();
  AddFilter(broadcast, options->filter);
  AddDryRun(broadcast, options->dry_run);
  AddRequestId(broadcast, options->command);

  const auto run = [options](CommandContext& context) {
    return BroadcastAndReport(*options, "applied", context);
  };
  const auto add = [&](const char* name, const char* help, const std::string& example) {
    const CommandSpec subcommand = broadcast.AddSubcommand(name, help, example);
    subcommand.Handle(run);
    return subcommand;
  };
  AddEvent(add("event", "Send an event", event), options->command);
  AddVariables(add("set", "Set variables", set), options->command);
  AddTags(add("tag", "Add and remove tags", tag), options->command);
  for (const ControlWord& word : kControlWords) {
    const CommandSpec subcommand =
        broadcast.AddSubcommand(word.name, word.help, control(word.name));
    subcommand.Handle([options, run, word](CommandContext& context) {
      options->command.mutable_control()->set_operation(word.operation);
      return run(context);
    });
    AddReason(subcommand, options->command);
    if (word.operation == v1::Control::OPERATION_DELETE) AddPurge(subcommand, options->command);
  }
}

absl::Status Migrate(const BroadcastOptions& options, CommandContext& context) {
  // A filter silently matches nothing for a mistyped id, so check that a single id exists.
  if (options.filter.ids_size() == 1) {
    const auto instance = context.client().GetInstance(options.filter.ids(0));
    if (!instance.ok()) return instance.status();
  }
  return BroadcastAndReport(options, "migrated", context);
}

void DeclareMigrate(CommandLine& cli) {
  const CommandSpec migrate =
      cli.Add("migrate", "Move instances to another version of their definition",
              "migrate door-1\nmigrate --definition traffic-light --map yellow=amber --dry-run");
  BroadcastOptions& options = migrate.Handle(Migrate);
  v1::Migrate& settings = *options.command.mutable_migrate();
  AddIdOrFilter(migrate, options.filter);
  migrate.Int32("--to-version", "Default: the newest",
                [&](int32_t version) { settings.set_to_version(version); });
  const auto add_pair = [&](const std::string& pair) {
    const size_t equals = pair.find('=');
    if (equals == 0 || equals == std::string::npos) {
      return absl::InvalidArgumentError(
          "expected OLD=NEW, such as yellow=amber, or OLD= to drop it");
    }
    (*settings.mutable_state_map())[pair.substr(0, equals)] = pair.substr(equals + 1);
    return absl::OkStatus();
  };
  migrate.ParsedTexts("--map", "Where instances in a state go", add_pair).ValueName("OLD=NEW");
  AddJsonObject(migrate, "--vars", "Variables to set",
                [&] { return settings.mutable_variables(); });
  AddDryRun(migrate, options.dry_run);
  migrate.Duration(
      "--replay", "With --dry-run: also run this much of their history on the new version",
      [&](absl::Duration time) { options.replay = time; }, absl::Milliseconds(1));
  migrate.CheckAfterParsing([&] {
    return options.dry_run || options.replay == absl::ZeroDuration()
               ? absl::OkStatus()
               : absl::InvalidArgumentError("--replay needs --dry-run");
  });
}

}  // namespace

void DeclareBroadcastCommands(CommandLine& cli) {
  DeclareBroadcast(cli);
  DeclareMigrate(cli);
}

}  // namespace statehive::cli
