#include "engine/world/command_runner.h"

#include <xxhash.h>

#include <algorithm>
#include <bit>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/build/name_scopes.h"
#include "engine/lifecycle/sequences.h"
#include "engine/replay/reenact.h"
#include "engine/row/limits.h"
#include "engine/row/rare_fields.h"
#include "engine/snapshot/snapshot.h"

namespace statehive {
namespace {

using CommandKind = Command::Kind;

// A second or two of work, during which the definition's other callers wait.
constexpr int64_t kMaxWorkOfAShare = 250'000'000;

const Command::Extras& ExtrasOf(const Command& command) {
  static const Command::Extras kNoExtras;
  return command.extras != nullptr ? *command.extras : kNoExtras;
}

// A scope without ids shares them with others, and must not be told the results that those got.
uint64_t SaltOfRequests(const AccessScope* scope) {
  if (scope == nullptr || !scope->id_prefixes.empty()) return 0;
  uint64_t salt = 0;
  for (const std::string& pattern : scope->definitions)
    salt += XXH3_64bits(pattern.data(), pattern.size());
  return salt;
}

absl::Status Malformation(const Command& command) {
  if (command.kind == CommandKind::kMalformed) return command.extras->error;
  if (command.id.empty() || command.id.size() > kMaxIdBytes) {
    return absl::InvalidArgumentError(
        absl::StrCat("an instance id has from 1 to ", kMaxIdBytes, " bytes"));
  }
  if (command.name.size() > kMaxNameBytes) {
    return absl::InvalidArgumentError(
        absl::StrCat("a name or a reason is longer than the limit of ", kMaxNameBytes, " bytes"));
  }
  if (!command.name.empty()) return absl::OkStatus();
  if (command.kind == CommandKind::kEvent) return absl::InvalidArgumentError("name the event");
  if (command.kind == CommandKind::kCreate)
    return absl::InvalidArgumentError("name the definition");
  if (command.kind == CommandKind::kClaim) return absl::InvalidArgumentError("name the worker");
  return absl::OkStatus();
}

void Complete(const Command& command, Stepper& stepper) {
  if (!command.name.empty()) {
    for (const PendingTask& task : PendingTasks(stepper.context().row())) {
      if (task.id != command.number || !task.claimed_by.is_string()) continue;
      if (task.claimed_by.string() == command.name) break;
      return stepper.Fail(absl::AlreadyExistsError(
          absl::StrCat("task ", task.id, " is claimed by ", Quote(task.claimed_by.string()),
                       ", so ", Quote(command.name), " cannot complete it")));
    }
  }
  stepper.CompleteTask(command.number, command.kind == CommandKind::kFail, command.data,
                       ExtrasOf(command).no_retry);
}

// For the commands that are one step of an instance that exists.
void Perform(const Command& command, Stepper& stepper, Result& result) {
  if (command.kind == CommandKind::kEvent) {
    const bool has_sender = command.extras != nullptr && !command.extras->sender.empty();
    result.outcome = has_sender
                         ? HearFrom(command.extras->sender, command.name, command.data, stepper)
                         : stepper.SendEvent(command.name, command.data);
  } else if (command.kind == CommandKind::kSet) {
    stepper.SetVariables(command.data);
  } else if (command.kind == CommandKind::kTags) {
    std::string blocked;
    const absl::Span<const Value> lists = command.data.items();
    result.outcome =
        stepper.ChangeTags(lists[0].items(), lists[1].items(), command.number, blocked);
    stepper.set_input(command.number == 0
                          ? command.data
                          : Value::Array({lists[0], lists[1],
                                          Value::Number(static_cast<double>(command.number))}));
    if (!blocked.empty()) result.mutable_details().message = std::move(blocked);
  } else if (command.kind == CommandKind::kClaim) {
    stepper.ClaimTask(command.number, command.name, ExtrasOf(command).lease);
  } else if (command.kind == CommandKind::kControl) {
    stepper.Apply(static_cast<Control>(command.number), command.name);
  } else {
    Complete(command, stepper);
  }
}

// Tries the command on a copy of the row that `drafted` has just made.
absl::Status Rehearse(const Command& command, const Machine& machine, const StepContext& drafted) {
  OwnedRow copy;
  const MutableRow row = copy.Reset(machine.layout());
  row.CopyFrom(drafted.row());
  Stepper stepper;
  stepper.set_wall_offset(drafted.wall_offset());
  stepper.Begin(machine, row.words(), command.id, drafted.now());
  Result unused;
  Perform(command, stepper, unused);
  return stepper.Conclude() ? absl::OkStatus() : stepper.error();
}

// Refuses a state that no version has, as a typo. One that only this version lacks is allowed.
absl::Status CheckStateMap(const StateMap& state_map, const Definition& from,
                           const Catalog& catalog) {
  for (const auto& [old_path, new_path] : state_map) {
    const auto has_it = [&path = old_path](const DefinitionPtr& version) {
      return version->layout().paths.Find(path) != kNone;
    };
    if (from.layout().paths.Find(old_path) != kNone ||
        std::ranges::any_of(catalog.List(from.name), has_it))
      continue;
    return absl::InvalidArgumentError(
        absl::StrCat("in the state map, the old version has ",
                     FindStateByPath(from.layout(), old_path).status().message()));
  }
  return absl::OkStatus();
}

}  // namespace

void CommandRunner::RunOnce(const Command& command, uint64_t hash, std::optional<RowRef>& ref,
                            Account& account, Result& result) {
  // A quick test that nearly every command passes. An empty id or name wraps around and fails it.
  if (command.id.size() - 1 >= kMaxIdBytes || command.name.size() - 1 >= kMaxNameBytes ||
      command.kind == CommandKind::kMalformed) {
    if (const absl::Status error = Malformation(command); !error.ok()) return result.Fail(error);
  }
  if (run_->work >= kMaxWorkOfAShare) {
    return result.Fail(absl::ResourceExhaustedError(absl::StrCat(
        "the batch has reached the limit of ", kMaxWorkOfAShare, " units of work; send fewer")));
  }
  const bool has_request_id =
      command.extras != nullptr && !command.extras->request_id.empty() && !batch_->dry_run;
  const uint64_t salt = has_request_id ? SaltOfRequests(batch_->scope.get()) : 0;
  if (has_request_id && requests_.Recall(command, hash, salt, account, result)) return;
  if (!account.refusal.empty() && command.kind != CommandKind::kGet) [[unlikely]] {
    return result.Fail(absl::ResourceExhaustedError(
        absl::StrCat(Quote(account.name), " takes no commands just now: ", account.refusal)));
  }
  if (command.kind == CommandKind::kImport) [[unlikely]]
    return Import(command, result);
  Apply(command, hash, ref, result);
  if (command.is_deletion() && command.data.truthy()) Purge(command, hash, result);
  if (has_request_id && !result.skipped) requests_.Remember(command, hash, salt, account, result);
}

void CommandRunner::Import(const Command& command, Result& result) {
  const std::optional<InstanceSnapshot> instance = UnpackArrival(command.data, catalog_);
  if (!instance.has_value()) return result.Fail(absl::DataLossError("the instance is damaged"));
  const DefinitionPtr* open =
      FindDefinition(command.name, instance->definition->version, command.id, result);
  if (open == nullptr) return;
  if (*open != instance->definition)
    return result.Fail(absl::AbortedError("its definition has just been replaced; try again"));
  const absl::Status imported = partition_.Import(*open, command.id, instance->row.view(),
                                                  command.number, batch_->scope.get());
  if (!imported.ok()) result.Fail(imported);
}

// An instance that is gone already may still have a history.
void CommandRunner::Purge(const Command& command, uint64_t hash, Result& result) {
  if (absl::IsNotFound(result.status())) result = {};
  if (!result.status().ok() || result.skipped || batch_->dry_run) return;
  WritePurgeRecord(partition_.records(), command.id, partition_.ShardOf(hash).floor);
}

void CommandRunner::Apply(const Command& command, uint64_t hash, std::optional<RowRef>& ref,
                          Result& result) {
  if (ref.has_value() && !partition_.Open(*ref)) ref.reset();
  if (std::optional<Matcher>& only_if = run_->only_if;
      only_if.has_value() &&
      !(ref.has_value() && only_if->Matches(ref->view(), partition_.now()))) {
    if (!only_if->errors().empty()) return result.Fail(only_if->TakeErrors().listed.front().second);
    result.skipped = true;
    return;
  }
  RecordWriter& writer = partition_.record_writer();
  if (batch_->return_changes) writer.CopyChangesTo(&result.mutable_details().records);
  const absl::Cleanup stop_copying = [&] { writer.CopyChangesTo(nullptr); };
  const Command::Extras* extras = command.extras.get();
  const int64_t expected = extras == nullptr ? 0 : extras->expected_revision;
  if (ref.has_value()) {
    result.revision = ref->row().revision();
    if (expected != 0 && expected != result.revision) {
      return result.Fail(
          absl::AbortedError(absl::StrCat(Quote(command.id), " is at revision ", result.revision,
                                          ", not ", expected, "; read it again and decide anew")));
    }
    if (command.kind == CommandKind::kCreate) {
      return result.Fail(
          absl::AlreadyExistsError(absl::StrCat("there is already an instance ", Quote(command.id),
                                                "; choose another id, or delete it")));
    }
  } else if (expected == 0 && (command.kind == CommandKind::kCreate ||
                               (extras != nullptr && extras->create_if_missing.has_value()))) {
    ref = Create(command, hash, result);
  } else {
    return result.Fail(
        absl::NotFoundError(absl::StrCat("no instance ", Quote(command.id),
                                         "; create it first, or list instances to see their ids")));
  }

  if (ref.has_value() && command.kind == CommandKind::kMigrate) {
    Migrate(command, hash, *ref, result);
  } else if (ref.has_value() && command.kind != CommandKind::kCreate &&
             command.kind != CommandKind::kGet) {
    Step(command, *ref, result);
  }
  if (batch_->return_changes) CountChanges(result);
  if (Shard& shard = partition_.ShardOf(hash); !shard.mailboxes.empty() && !batch_->dry_run) {
    inbox_.Release(shard, command.id);
  }
}

void CommandRunner::CountChanges(Result& result) {
  partition_.record_writer().CopyChangesTo(nullptr);
  Result::Details& details = result.mutable_details();
  for (ByteReader in(details.records); !in.empty(); ReadRecord(in)) ++details.change_count;
  details.changes_from = log_.next_position();
}

void CommandRunner::Step(const Command& command, const RowRef& ref, Result& result) {
  const Command::Extras* reading =
      command.extras != nullptr && !command.extras->source.empty() ? command.extras.get() : nullptr;
  if (reading != nullptr && IsStale(ref.row(), reading->source, reading->sequence)) [[unlikely]] {
    result.outcome = Outcome::kStale;
    result.mutable_details().message =
        absl::StrCat("the event is stale: ", Quote(reading->source), " has already sent number ",
                     reading->sequence, " or a later one");
    if (batch_->dry_run) return;
    ++ref.table->stats().events[static_cast<int>(Outcome::kStale)];
    return partition_.RecordRefusal(ref, {.name = command.name, .data = command.data},
                                    result.outcome, [&] { return result.details->message; });
  }
  Stepper& stepper = partition_.Begin(ref);
  Perform(command, stepper, result);
  if (!partition_.Conclude()) {
    result.Fail(stepper.error());
  } else if (result.outcome != Outcome::kApplied && command.kind == CommandKind::kEvent) {
    result.mutable_details().message =
        ExplainOutcome(ref.table->machine(), stepper.context(), command.name, result.outcome);
  }
  if (batch_->dry_run) return stepper.Discard();
  const bool is_event = command.kind == CommandKind::kEvent;
  if (result.outcome != Outcome::kApplied ? is_event
                                          : stepper.impact() == Impact::kHidden &&
                                                (is_event || command.kind == CommandKind::kSet)) {
    partition_.RecordRefusal(ref, {.name = is_event ? command.name : "", .data = command.data},
                             result.outcome, [&] { return result.details->message; });
  }
  if (reading != nullptr && result.outcome != Outcome::kError)
    stepper.KeepSequence(reading->source, reading->sequence);
  if (is_event) ++ref.table->stats().events[static_cast<int>(result.outcome)];
  if (stepper.impact() >= Impact::kVariables) ++result.revision;
  partition_.Keep(ref);
}

const DefinitionPtr* CommandRunner::FindDefinition(absl::string_view name, int version,
                                                   absl::string_view id, Result& result) {
  const absl::StatusOr<VersionSplit>& found = open_definitions_.Find(name, version);
  if (found.ok()) return &found->For(id);
  absl::Status error =
      batch_->scope == nullptr ? absl::OkStatus() : batch_->scope->CheckDefinition(name, catalog_);
  error.Update(found.status());
  result.Fail(error);
  return nullptr;
}

bool CommandRunner::ConcludeDraft(uint64_t hash, Stepper& stepper, Result& result) {
  if (partition_.ShardOf(hash).full()) {
    stepper.Fail(absl::ResourceExhaustedError(
        absl::StrCat("a shard has reached its limit of ", IdIndex::kMaxSize,
                     " instances, or of definition versions in use")));
  }
  if (!partition_.Conclude()) result.Fail(stepper.error());
  return result.outcome != Outcome::kError;
}

std::optional<RowRef> CommandRunner::KeepDraft(uint64_t hash, const DefinitionPtr& definition,
                                               const std::optional<RowRef>& replaced,
                                               Result& result) {
  if (batch_->dry_run) return std::nullopt;
  const RowRef ref = partition_.KeepDraft(hash, definition, replaced);
  result.revision = ref.row().revision();
  return ref;
}

std::optional<RowRef> CommandRunner::Create(const Command& command, uint64_t hash, Result& result) {
  const Command::Extras& extras = ExtrasOf(command);
  const bool on_the_way = command.kind != CommandKind::kCreate;
  const DefinitionPtr* definition =
      on_the_way
          ? FindDefinition(extras.create_if_missing->definition, extras.create_if_missing->version,
                           command.id, result)
          : FindDefinition(command.name, static_cast<int>(command.number), command.id, result);
  if (definition == nullptr) return std::nullopt;
  if (const absl::Status full = partition_.CheckRoomForAnInstance(); !full.ok()) {
    result.Fail(full);
    return std::nullopt;
  }
  const FenceKeeper::Place place = partition_.fences().TakePlaceIn(batch_->scope.get());
  if (!place.status.ok()) {
    partition_.options().on_refusal(batch_->caller, "a command", place.status);
    result.Fail(place.status);
    return std::nullopt;
  }
  Stepper& stepper = partition_.BeginDraft(**definition, command.id);
  stepper.Create(on_the_way ? extras.create_if_missing->variables : command.data, extras.seed,
                 partition_.ShardOf(hash).floor);
  if (!ConcludeDraft(hash, stepper, result)) return std::nullopt;
  // The creation and the command are two changes, but a command that fails must leave neither.
  if (on_the_way) {
    const absl::Status rehearsed = Rehearse(command, *(*definition)->machine, stepper.context());
    if (!rehearsed.ok()) {
      result.Fail(rehearsed);
      return std::nullopt;
    }
  }
  return KeepDraft(hash, *definition, std::nullopt, result);
}

void CommandRunner::Migrate(const Command& command, uint64_t hash, const RowRef& ref,
                            Result& result) {
  const Definition& from = *ref.table->definition();
  const absl::StatusOr<VersionSplit>& versions =
      open_definitions_.Find(from.name, static_cast<int>(command.number));
  if (!versions.ok()) return result.Fail(versions.status());
  const DefinitionPtr* definition = &versions->For(command.id);
  // A rollout changes no more than its share, even if other instances are several versions behind.
  const bool is_spared = versions->canary != nullptr && *definition == versions->stable &&
                         from.version < versions->stable->version;
  // An instance already on that version is left alone, so that a migration can be run again.
  if ((*definition)->id == from.id || is_spared) {
    result.skipped = run_->only_if.has_value();
    result.mutable_details().message =
        is_spared
            ? "it is not in the canary's share, and was left as it is"
            : absl::StrCat("it is on version ", from.version, " already, and was left as it is");
    return;
  }
  const absl::Status checked = CheckStateMap(ExtrasOf(command).state_map, from, catalog_);
  if (!checked.ok()) return result.Fail(checked);
  Stepper& stepper = partition_.BeginDraft(**definition, command.id, ref);
  constexpr size_t kCorrespondencesKept = 16;
  if (correspondences_.size() > kCorrespondencesKept) correspondences_.clear();
  const auto [matches, is_new] = correspondences_.try_emplace({from.id, (*definition)->id});
  if (is_new || matches->second.state_map != ExtrasOf(command).state_map) {
    matches->second = Correspondence::Of(from.machine->parts(), (*definition)->machine->parts(),
                                         ExtrasOf(command).state_map);
  }
  stepper.Migrate(ref.row(), matches->second, command.data);
  stepper.set_input(MigrationInput(command.data, ExtrasOf(command).state_map));
  if (ConcludeDraft(hash, stepper, result)) KeepDraft(hash, *definition, ref, result);
}

void CommandRunner::AttachInstance(const Command& command, uint64_t hash, Result& result) {
  // Find, not Open: opening could fire a timer that the command has just armed.
  const std::optional<RowRef> ref = result.duplicate
                                        ? partition_.Open(hash, command.id)
                                        : partition_.ShardOf(hash).Find(hash, command.id);
  if (!ref.has_value() || ref->table->unpublished().contains(ref->handle.row)) return;
  result.mutable_details().instance = {std::string(command.id), ref->table->definition(),
                                       OwnedRow(ref->row())};
}

}  // namespace statehive
