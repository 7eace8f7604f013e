// The commands that change instances, one at a time or many at once.

#ifndef STATEHIVE_CLIENT_CLI_DECLARE_CHANGES_H_
#define STATEHIVE_CLIENT_CLI_DECLARE_CHANGES_H_

#include "absl/strings/strip.h"
#include "client/cli/command_line.h"
#include "client/cli/commands.h"

namespace statehive::cli {

struct ControlWord {
  const char* name;
  v1::Control::Operation operation;
  const char* help;
};
inline constexpr ControlWord kControlWords[] = {
    {"pause", v1::Control::OPERATION_PAUSE, "Freeze an instance's timers and refuse its events"},
    {"resume", v1::Control::OPERATION_RESUME, "Let a paused or faulted instance go on"},
    {"stop", v1::Control::OPERATION_STOP, "End an instance, but keep it readable"},
    {"restart", v1::Control::OPERATION_RESTART, "Start an instance afresh"},
    {"delete", v1::Control::OPERATION_DELETE, "Remove an instance"},
};

inline void AddRequestId(CommandLine& cli, const Flags& flags) {
  flags.Text("--request-id", "Running the command again with the same id applies it once",
             *cli.command().mutable_request_id());
}

inline void AddTarget(CommandLine& cli, const Flags& flags) {
  cli.AddInstanceId(flags);
  AddRequestId(cli, flags);
  flags.Number<int64_t>("--expected-revision", "Fail unless the instance is at this revision",
                        [&cli](auto revision) { cli.command().set_expected_revision(revision); });
}

inline std::vector<CLI::Option*> AddCreateFlags(const Flags& flags,
                                                const std::function<v1::Create*()>& create) {
  return {
      flags.Json("--vars", "Starting variables", [=] { return create()->mutable_variables(); }),
      flags.Number<int32_t>("--version", "The definition's version (default: the newest)",
                            [=](auto version) { create()->set_version(version); }),
      flags.Seed("For its random choices (default: from the id)",
                 [=](auto seed) { create()->set_seed(seed); }),
  };
}

inline void AddCreateIfMissing(CommandLine& cli, const Flags& flags) {
  const auto create = [&cli] { return cli.command().mutable_create_if_missing(); };
  CLI::Option* definition =
      flags.Text("--create-if-missing", "First create the instance, if there is none",
                 [=](auto& name) { create()->set_definition(name); });
  definition->type_name("DEFINITION");
  for (CLI::Option* option : AddCreateFlags(flags, create)) option->needs(definition);
}

inline void AddEvent(CommandLine& cli, const Flags& flags) {
  flags
      .Text("EVENT", "The event's name",
            [&cli](auto& name) { cli.command().mutable_event()->set_name(name); })
      ->required();
  flags.Data("DATA", "Its data", [&cli] { return cli.command().mutable_event()->mutable_data(); });
}

inline void AddVariables(CommandLine& cli, const Flags& flags) {
  flags
      .Json("VARIABLES", "The new values", [&cli] { return cli.command().mutable_set_variables(); })
      ->required();
}

inline void AddTags(CommandLine& cli, const Flags& flags) {
  flags
      .Texts(
          "TAG", "+NAME adds a tag and -NAME removes one",
          [&cli](auto& word) {
            cli.command().mutable_change_tags()->add_add(std::string(absl::StripPrefix(word, "+")));
          })
      ->expected(0, -1)
      ->allow_extra_args();
  flags.Texts("--remove", "The same as -NAME",
              [&cli](auto& name) { cli.command().mutable_change_tags()->add_remove(name); });
  flags.app()->callback([&cli] {
    if (!cli.command().has_change_tags()) throw CLI::RequiredError("+NAME or -NAME");
  });
}

inline Flags AddControl(CommandLine& cli, CLI::App& parent, const ControlWord& word,
                        CommandLine::Remote run, const std::string& example) {
  const Flags flags = cli.AddRemote(parent, word.name, run, word.help, example, [&cli, word] {
    cli.command().mutable_control()->set_operation(word.operation);
  });
  flags.Text("--reason", "Shown on the instance and in its history",
             [&cli](auto& reason) { cli.command().mutable_control()->set_reason(reason); });
  return flags;
}

inline void DeclareCreateSendAndSet(CommandLine& cli) {
  const auto settings = [&cli] { return cli.command().mutable_create(); };
  const Flags create = cli.AddRemote("create", Create, "Start one instance, or many",
                                     "create guard guard-1 --vars '{\"hp\": 50}'\n"
                                     "create traffic-light light --count 1000");
  create.Text("DEFINITION", "Its name", [=](auto& name) { settings()->set_definition(name); })
      ->required();
  cli.AddInstanceId(create);
  create.Number<int64_t>("--count", "Create ID-1 to ID-N",
                         [&cli](auto n) { cli.arguments.count = n; });
  AddCreateFlags(create, settings);
  AddRequestId(cli, create);

  const Flags send = cli.AddRemote("send", Send, "Send an event; exit 1 unless it is applied",
                                   "send light-1 cycle\nsend order-7 pay '{\"amount\": 25}'\n"
                                   "send door-9 open --create-if-missing elevator-door");
  AddTarget(cli, send);
  AddEvent(cli, send);
  AddCreateIfMissing(cli, send);

  const Flags set =
      cli.AddRemote("set", ApplyCommand, "Set variables", "set guard-1 '{\"hp\": 20}'");
  AddTarget(cli, set);
  AddVariables(cli, set);
  AddCreateIfMissing(cli, set);

  const Flags tag =
      cli.AddRemote("tag", ApplyCommand, "Add and remove tags", "tag player-1 +Poison -Swim");
  AddTarget(cli, tag);
  AddTags(cli, tag);
  AddCreateIfMissing(cli, tag);
}

inline void DeclareTasks(CommandLine& cli) {
  const auto add_task = [&cli](const Flags& flags) {
    AddTarget(cli, flags);
    flags.Text("TASK", "Its id, or a name for the oldest of that name", cli.arguments.task)
        ->required();
  };
  const auto set_lease = [&cli](absl::Duration lease) {
    *cli.command().mutable_claim_task()->mutable_lease() = client::ToProto(lease);
  };
  const Flags claim = cli.AddRemote("claim", ClaimOrComplete, "Take or renew a task's lease",
                                    "claim guard-1 MoveTo --worker host-a --lease 1m",
                                    [=] { set_lease(absl::Seconds(30)); });
  add_task(claim);
  claim
      .Text("--worker", "Who claims it",
            [&cli](auto& worker) { cli.command().mutable_claim_task()->set_worker(worker); })
      ->required();
  claim.Duration("--lease", "For how long (default 30s)", set_lease);

  const Flags complete = cli.AddRemote("complete", ClaimOrComplete, "Report that a task is over",
                                       "complete guard-1 MoveTo\n"
                                       "complete order-7 12 failure '{\"error\": \"declined\"}'");
  add_task(complete);
  complete.Text("OUTCOME", "success (the default) or failure", [&cli](auto& word) {
    if (word != "success" && word != "failure") {
      throw CLI::ValidationError("OUTCOME", "expected success or failure");
    }
    cli.command().mutable_complete_task()->set_failed(word == "failure");
  });
  complete.Json("OUTPUT", "The task's result",
                [&cli] { return cli.command().mutable_complete_task()->mutable_output(); });
  complete.Text(
      "--worker", "Refuse if a worker of another name holds the task",
      [&cli](auto& worker) { cli.command().mutable_complete_task()->set_worker(worker); });
}

inline void DeclareControls(CommandLine& cli) {
  for (const ControlWord& word : kControlWords) {
    AddTarget(cli, AddControl(cli, cli.app, word, ApplyCommand,
                              absl::StrCat(word.name, " light-1 --reason 'road works'")));
  }
}

inline void DeclareBroadcast(CommandLine& cli) {
  const std::string event = "broadcast event cycle --definition traffic-light --state red";
  const std::string set = "broadcast set '{\"hp\": 100}' --definition guard --where 'hp < 30'";
  const auto control = [](absl::string_view word) {
    return absl::StrCat("broadcast ", word, " --id-prefix light- --dry-run");
  };
  const Flags broadcast =
      cli.AddRemote("broadcast", nullptr, "Run a command on all that a filter matches",
                    absl::StrCat(event, "\n", set, "\n", control("delete")));
  CLI::App& parent = *broadcast.app();
  broadcast.Filter(cli.arguments.filter);
  cli.AddDryRun(broadcast);
  AddRequestId(cli, broadcast);
  AddEvent(cli, cli.AddRemote(parent, "event", Broadcast, "Send an event", event));
  AddVariables(cli, cli.AddRemote(parent, "set", Broadcast, "Set variables", set));
  AddTags(cli, cli.AddRemote(parent, "tag", Broadcast, "Add and remove tags",
                             "broadcast tag +Immune --definition player --with-tag Poison"));
  for (const ControlWord& word : kControlWords) {
    AddControl(cli, parent, word, Broadcast, control(word.name));
  }
}

inline void DeclareMigrate(CommandLine& cli) {
  const auto settings = [&cli] { return cli.command().mutable_migrate(); };
  const Flags migrate = cli.AddRemote(
      "migrate", Migrate, "Move instances to another version of their definition",
      "migrate door-1\nmigrate --definition traffic-light --map yellow=amber --dry-run", settings);
  cli.AddIdOrFilter(migrate);
  migrate.Number<int32_t>("--to-version", "Default: the newest",
                          [=](auto version) { settings()->set_to_version(version); });
  const auto add_pair = [=](const std::string& pair) {
    const size_t equals = pair.find('=');
    if (equals == 0 || equals == std::string::npos) {
      throw CLI::ValidationError("--map",
                                 "expected OLD=NEW, such as yellow=amber, or OLD= to drop it");
    }
    (*settings()->mutable_state_map())[pair.substr(0, equals)] = pair.substr(equals + 1);
  };
  migrate.Texts("--map", "Where instances in a state go", add_pair)->type_name("OLD=NEW");
  migrate.Json("--vars", "Variables to set", [=] { return settings()->mutable_variables(); });
  cli.AddDryRun(migrate);
}

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_DECLARE_CHANGES_H_
