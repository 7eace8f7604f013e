// `statehive broadcast` and `statehive migrate`: change every instance that a filter matches.

#include <memory>
#include <string>

#include "absl/strings/str_cat.h"
#include "client/cli/command_context.h"
#include "client/cli/commands.h"
#include "client/cli/commands/broadcast_report.h"
#include "client/cli/commands/change_flags.h"
#include "client/cli/shared_flags.h"

namespace statehive::cli {
namespace {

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
  migrate.Int32("--to-version", "Default: what a new instance with its id would get",
                [&](int32_t version) { settings.set_to_version(version); });
  AddStateMap(migrate, settings);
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
