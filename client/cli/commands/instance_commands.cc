// The commands that change one instance: create, send, wait, set, tag, claim, complete and the
// controls.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/cli/command_context.h"
#include "client/cli/commands.h"
#include "client/cli/commands/bulk.h"
#include "client/cli/commands/change_flags.h"
#include "client/cli/output/print.h"
#include "client/cli/shared_flags.h"
#include "client/lib/messages.h"

namespace statehive::cli {
namespace {

// Declares which instance the command goes to, and the conditions for applying it.
void AddTarget(const CommandSpec& spec, v1::Command& command) {
  AddInstanceId(spec, *command.mutable_instance_id());
  AddRequestId(spec, command);
  spec.Int64("--expected-revision", "Fail unless the instance is at this revision",
             [&](int64_t revision) { command.set_expected_revision(revision); });
}

// `create` is called only for a flag that is given.
std::vector<Flag> AddCreateFlags(const CommandSpec& spec,
                                 const std::function<v1::Create*()>& create) {
  return {
      AddJsonObject(spec, "--vars", "Starting variables",
                    [=] { return create()->mutable_variables(); }),
      spec.Int32("--version",
                 "The definition's version (default: the newest, or as a rollout says)",
                 [=](int32_t version) { create()->set_version(version); }),
      AddSeed(spec, "For its random choices (default: from the id)",
              [=](int64_t seed) { create()->set_seed(seed); }),
  };
}

void AddCreateIfMissing(const CommandSpec& spec, v1::Command& command) {
  const auto create = [&] { return command.mutable_create_if_missing(); };
  const Flag definition =
      spec.Text("--create-if-missing", "First create the instance, if there is none",
                [=](auto& name) { create()->set_definition(name); });
  definition.ValueName("DEFINITION");
  for (const Flag flag : AddCreateFlags(spec, create)) flag.Needs(definition);
}

struct CreateOptions {
  v1::Command command;
  std::optional<int64_t> count;
};

absl::Status CreateNumbered(const v1::Command& command, int64_t count, CommandContext& context) {
  int64_t created = 0;
  int64_t existing = 0;
  // Skip ids that already exist, so that running the command again finishes an interrupted run.
  absl::Status status =
      ApplyToNumbered(context, context.client(), command, command.instance_id(), count,
                      [&](const absl::Status& result) {
                        created += result.ok();
                        existing += absl::IsAlreadyExists(result);
                        return absl::IsAlreadyExists(result) ? absl::OkStatus() : result;
                      });
  if (!status.ok() && created == 0) return status;
  const std::string prefix = Printable(command.instance_id());
  context.Print(Figures({{"created", created}, {"existing", existing}}),
                absl::StrCat("created ", created, " of ", NumberedId(prefix, 1), " to ",
                             NumberedId(prefix, count), "\n"));
  if (!status.ok() || existing == 0) return status;
  return absl::AlreadyExistsError(
      absl::StrCat(existing, " of these ids already exist, and were left as they are"));
}

absl::Status Create(const CreateOptions& options, CommandContext& context) {
  if (options.count) return CreateNumbered(options.command, *options.count, context);
  v1::CreateInstanceRequest request;
  request.set_instance_id(options.command.instance_id());
  request.set_request_id(options.command.request_id());
  *request.mutable_create() = options.command.create();
  const absl::StatusOr<v1::Instance> instance = context.client().CreateInstance(request);
  if (!instance.ok()) return instance.status();
  context.Print(*instance, FormatInstance(*instance));
  return absl::OkStatus();
}

void DeclareCreate(CommandLine& cli) {
  const CommandSpec create = cli.Add("create", "Start one instance, or many",
                                     "create guard guard-1 --vars '{\"hp\": 50}'\n"
                                     "create traffic-light light --count 1000");
  CreateOptions& options = create.Handle(Create);
  v1::Create* settings = options.command.mutable_create();
  create.Text("DEFINITION", "Its name", *settings->mutable_definition()).Required();
  AddInstanceId(create, *options.command.mutable_instance_id());
  create.Int64("--count", "Create ID-1 to ID-N", [&](int64_t count) { options.count = count; });
  AddCreateFlags(create, [settings] { return settings; });
  AddRequestId(create, options.command);
}

// `until` is called only for a flag that is given.
void AddUntil(const CommandSpec& spec, const std::function<v1::Until*()>& until) {
  spec.Text("--until", "Wait until it is in this state, however briefly",
            [=](auto& state) { until()->set_state(state); })
      .ValueName("STATE");
  spec.Text("--until-where", "Wait until this is true: 'floor == 3'",
            [=](auto& where) { until()->set_where(where); })
      .ValueName("EXPRESSION");
  spec.Duration("--within", "Wait at most this long (default and most: 1h)",
                [=](absl::Duration time) { *until()->mutable_timeout() = client::ToProto(time); });
}

struct SendOptions {
  v1::Command command;
  v1::SendEventRequest request;  // Has only `until`.
};

absl::Status Send(const SendOptions& options, CommandContext& context) {
  const v1::Command& command = options.command;
  v1::SendEventRequest request = options.request;
  request.set_source(command.event().source());
  request.set_sequence(command.event().sequence());
  request.set_instance_id(command.instance_id());
  request.set_event(command.event().name());
  request.set_request_id(command.request_id());
  request.set_expected_revision(command.expected_revision());
  if (command.event().has_data()) *request.mutable_data() = command.event().data();
  if (command.has_create_if_missing()) {
    *request.mutable_create_if_missing() = command.create_if_missing();
  }
  const absl::StatusOr<v1::SendEventResponse> response = context.client().SendEvent(request);
  if (!response.ok()) return response.status();

  const bool applied = response->outcome() == v1::OUTCOME_APPLIED;
  std::string text;
  for (const v1::Change& change : response->changes()) text += FormatChange(change);
  if (applied && text.empty()) {
    text =
        absl::StrCat(Printable(command.instance_id()), ": ",
                     response->duplicate() ? "applied earlier" : "applied, with no change", "\n");
  }
  if (request.has_until() && applied && response->has_instance())
    text += FormatInstance(response->instance());
  context.Print(*response, text);
  return applied && request.has_until() == response->reached()
             ? absl::OkStatus()
             : absl::FailedPreconditionError(response->message());
}

void DeclareSend(CommandLine& cli) {
  const CommandSpec send = cli.Add("send", "Send an event; exit 1 unless it is applied",
                                   "send light-1 cycle\nsend order-7 pay '{\"amount\": 25}'\n"
                                   "send door-9 open --create-if-missing elevator-door\n"
                                   "send door-9 open --until closed --within 30s");
  SendOptions& options = send.Handle(Send);
  v1::Command& command = options.command;
  AddTarget(send, command);
  AddEvent(send, command);
  AddCreateIfMissing(send, command);
  AddUntil(send, [&] { return options.request.mutable_until(); });
}

absl::Status Wait(const v1::WaitInstanceRequest& request, CommandContext& context) {
  const absl::StatusOr<v1::WaitInstanceResponse> response = context.client().WaitInstance(request);
  if (!response.ok()) return response.status();
  context.Print(*response, response->has_instance() ? FormatInstance(response->instance()) : "");
  return response->reached() ? absl::OkStatus()
                             : absl::FailedPreconditionError(response->message());
}

void DeclareWait(CommandLine& cli) {
  const CommandSpec wait =
      cli.Add("wait", "Wait for a state, a condition, or else the end",
              "wait order-7\nwait lift-1 --until idle --until-where 'floor == 3' --within 1m");
  v1::WaitInstanceRequest& request = wait.Handle(Wait);
  AddInstanceId(wait, *request.mutable_instance_id());
  AddUntil(wait, [&] { return request.mutable_until(); });
}

absl::Status ApplyAndPrint(const v1::Command& command, CommandContext& context) {
  const absl::StatusOr<v1::Result> result = context.client().Apply(command);
  if (!result.ok()) return result.status();
  if (!result->message().empty()) context.Note(result->message());
  const bool deleted = command.control().operation() == v1::Control::OPERATION_DELETE;
  const std::string id = Printable(command.instance_id());
  if (deleted || !result->has_instance()) {
    context.Print(*result, absl::StrCat(id, deleted ? ": deleted\n" : ": applied\n"));
  } else {
    context.Print(*result, FormatInstance(result->instance()));
  }
  return absl::OkStatus();
}

void DeclareSet(CommandLine& cli) {
  const CommandSpec set = cli.Add("set", "Set variables", "set guard-1 '{\"hp\": 20}'");
  v1::Command& command = set.Handle(ApplyAndPrint);
  AddTarget(set, command);
  AddVariables(set, command);
  AddCreateIfMissing(set, command);
}

void DeclareTag(CommandLine& cli) {
  const CommandSpec tag = cli.Add("tag", "Add and remove tags", "tag player-1 +Poison -Swim");
  v1::Command& command = tag.Handle(ApplyAndPrint);
  AddTarget(tag, command);
  AddTags(tag, command);
  AddCreateIfMissing(tag, command);
  cli.BeforeParsing(SpellOutTagRemovals);
}

void DeclareControl(CommandLine& cli, const ControlWord& word) {
  const CommandSpec control =
      cli.Add(word.name, word.help, absl::StrCat(word.name, " light-1 --reason 'road works'"));
  v1::Command& command = control.Handle(ApplyAndPrint);
  command.mutable_control()->set_operation(word.operation);
  AddReason(control, command);
  if (word.operation == v1::Control::OPERATION_DELETE) AddPurge(control, command);
  AddTarget(control, command);
}

struct TaskOptions {
  v1::Command command;
  std::string task;  // An id or a name.
};

// Finds the id of `task`, which is a number, or the name of a pending task. Of several tasks with
// that name, takes the oldest.
absl::StatusOr<int64_t> FindTask(const client::Client& client, const std::string& instance_id,
                                 const std::string& task) {
  if (int64_t id = 0; absl::SimpleAtoi(task, &id)) return id;
  const absl::StatusOr<v1::Instance> instance = client.GetInstance(instance_id);
  if (!instance.ok()) return instance.status();
  std::optional<int64_t> oldest;
  std::vector<std::string> names;
  for (const v1::Task& pending : instance->tasks()) {
    names.push_back(pending.name());
    if (pending.name() == task && (!oldest || pending.id() < *oldest)) oldest = pending.id();
  }
  if (oldest.has_value()) return *oldest;
  return absl::NotFoundError(
      absl::StrCat(instance_id, " has no pending task \"", task,
                   "\"; it is waiting for: ", names.empty() ? "none" : absl::StrJoin(names, ", ")));
}

absl::Status ClaimOrComplete(const TaskOptions& options, CommandContext& context) {
  v1::Command command = options.command;
  const absl::StatusOr<int64_t> id =
      FindTask(context.client(), command.instance_id(), options.task);
  if (!id.ok()) return id.status();
  if (command.has_claim_task()) {
    command.mutable_claim_task()->set_task_id(*id);
  } else {
    command.mutable_complete_task()->set_task_id(*id);
  }
  return ApplyAndPrint(command, context);
}

void AddTask(const CommandSpec& spec, TaskOptions& options) {
  AddTarget(spec, options.command);
  spec.Text("TASK", "Its id, or a name for the oldest of that name", options.task).Required();
}

void DeclareClaim(CommandLine& cli) {
  const CommandSpec claim = cli.Add("claim", "Take or renew a task's lease",
                                    "claim guard-1 MoveTo --worker host-a --lease 1m");
  TaskOptions& options = claim.Handle(ClaimOrComplete);
  v1::ClaimTask& settings = *options.command.mutable_claim_task();
  const auto set_lease = [&](absl::Duration lease) {
    *settings.mutable_lease() = client::ToProto(lease);
  };
  set_lease(absl::Seconds(30));
  AddTask(claim, options);
  claim.Text("--worker", "Who claims it", *settings.mutable_worker()).Required();
  claim.Duration("--lease", "For how long (default 30s)", set_lease);
}

void DeclareComplete(CommandLine& cli) {
  const CommandSpec complete = cli.Add("complete", "Report that a task is over",
                                       "complete guard-1 MoveTo\n"
                                       "complete order-7 12 failure '{\"error\": \"declined\"}'");
  TaskOptions& options = complete.Handle(ClaimOrComplete);
  v1::CompleteTask& settings = *options.command.mutable_complete_task();
  AddTask(complete, options);
  complete.Parsed("OUTCOME", "success (the default) or failure", [&](const std::string& word) {
    settings.set_failed(word == "failure");
    if (word == "success" || word == "failure") return absl::OkStatus();
    return absl::InvalidArgumentError("expected success or failure");
  });
  AddJsonObject(complete, "OUTPUT", "The task's result", [&] { return settings.mutable_output(); });
  complete.Switch("--no-retry", "With failure: make no further attempt",
                  [&] { settings.set_no_retry(true); });
  complete.Text("--worker", "Refuse if a worker of another name holds the task",
                *settings.mutable_worker());
}

}  // namespace

void DeclareInstanceCommands(CommandLine& cli) {
  DeclareCreate(cli);
  DeclareSend(cli);
  DeclareWait(cli);
  DeclareSet(cli);
  DeclareTag(cli);
  DeclareClaim(cli);
  DeclareComplete(cli);
  for (const ControlWord& word : kControlWords) DeclareControl(cli, word);
}

}  // namespace statehive::cli
