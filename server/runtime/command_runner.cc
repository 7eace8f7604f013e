#include "server/runtime/command_runner.h"

#include <algorithm>
#include <bit>

#include "absl/strings/str_cat.h"
#include "server/expr/text.h"
#include "server/machine/annex.h"
#include "server/machine/limits.h"
#include "server/machine/name_scopes.h"

namespace statehive {
namespace {

using CommandKind = Command::Kind;

// How many commands ahead the index, and then the row, are fetched into the cache.
constexpr size_t kIndexLookahead = 16;
constexpr size_t kRowLookahead = 8;
constexpr size_t kMaxCommitBytes = 256 << 20;
// Work is counted, since reading the clock would cost a quick command a fifth of its time.
constexpr int64_t kWorkOfACommand = 200;
constexpr int64_t kWorkBetweenTurns = 50'000;
// A second or two, for which the worker's other callers wait.
constexpr int64_t kMaxWorkOfAShare = 250'000'000;

const Command::Extras& ExtrasOf(const Command& command) {
  static const Command::Extras kNoExtras;
  return command.extras != nullptr ? *command.extras : kNoExtras;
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
  stepper.CompleteTask(command.number, command.kind == CommandKind::kFail, command.data);
}

// For the commands that are one step of an instance that exists.
void Perform(const Command& command, Stepper& stepper, Result& result) {
  if (command.kind == CommandKind::kEvent) {
    result.outcome = stepper.SendEvent(command.name, command.data);
  } else if (command.kind == CommandKind::kSet) {
    stepper.SetVariables(command.data);
  } else if (command.kind == CommandKind::kTags) {
    std::string blocked;
    const absl::Span<const Value> lists = command.data.items();
    result.outcome = stepper.ChangeTags(lists[0].items(), lists[1].items(), blocked);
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
  stepper.Begin(machine, row.words(), command.id, drafted.now());
  Result unused;
  Perform(command, stepper, unused);
  return stepper.Conclude() ? absl::OkStatus() : stepper.error();
}

// A state that no version has is a slip, though one that only this version lacks need not be.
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

CommandRunner::CommandRunner(Partition& partition, const Catalog& catalog,
                             const RuntimeOptions& options)
    : partition_(partition),
      catalog_(catalog),
      requests_(options.dedup_window, options.dedup_bytes / options.threads),
      batches_(options.dedup_window, options.dedup_bytes / options.threads,
               partition.shard_count()) {}

void CommandRunner::Run(const BatchShare& share, absl::FunctionRef<void()> take_turn) {
  batch_ = share.batch;
  const bool remembered = batch_->id.has_value() && !batch_->dry_run;
  if (remembered) {
    if (const absl::Status refusal = batches_.Recall(share, partition_.now()); !refusal.ok()) {
      for (Result& result : share.results) result.Fail(refusal);
      return;
    }
  }
  if (batch_->only_if != nullptr) only_if_.emplace(*batch_->only_if);

  const size_t count = share.routed.size();
  int64_t work = work_of_share_ = 0;
  for (size_t next = 0; next < count; ++next) {
    if (next + kIndexLookahead < count) {
      const uint64_t hash = share.routed[next + kIndexLookahead].hash;
      partition_.ShardOf(hash).PrefetchIndex(hash);
      PrefetchLine(&batch_->commands[share.routed[next + kIndexLookahead].index]);
    }
    if (next + kRowLookahead < count) {
      const uint64_t hash = share.routed[next + kRowLookahead].hash;
      partition_.ShardOf(hash).PrefetchRow(hash);
      const Command& coming = batch_->commands[share.routed[next + kRowLookahead].index];
      PrefetchLine(coming.id.data());
      PrefetchLine(coming.name.data());
      if (coming.data.on_heap()) PrefetchLine(std::bit_cast<const void*>(coming.data.bits()));
    }
    const auto [hash, index] = share.routed[next];
    const Command& command = batch_->commands[index];
    Result& result = share.results[next];
    if (!partition_.ShardOf(hash).Serves(share.routes_version)) {
      (result = {}).Misroute();
      continue;
    }
    if (!result.duplicate) RunOnce(command, hash, result);
    if (batch_->return_instances) AttachInstance(command, hash, result);
    work += kWorkOfACommand + partition_.TakeWork();
    if (work < kWorkBetweenTurns) continue;
    work_of_share_ += std::exchange(work, 0);
    take_turn();
  }

  only_if_.reset();
  if (remembered) batches_.Remember(share, partition_.now(), partition_.journal());
}

void CommandRunner::RunOnce(const Command& command, uint64_t hash, Result& result) {
  // One test for what is nearly always so; Malformation then tells which part is not.
  if (command.id.size() - 1 >= kMaxIdBytes || command.name.size() - 1 >= kMaxNameBytes ||
      command.kind == CommandKind::kMalformed) {
    if (const absl::Status error = Malformation(command); !error.ok()) return result.Fail(error);
  }
  if (partition_.journal().size() > kMaxCommitBytes) {
    return result.Fail(absl::ResourceExhaustedError(absl::StrCat(
        "the batch's changes have passed the limit of ", kMaxCommitBytes, " bytes; send fewer")));
  }
  if (work_of_share_ > kMaxWorkOfAShare) {
    return result.Fail(absl::ResourceExhaustedError(absl::StrCat(
        "the batch has passed the limit of ", kMaxWorkOfAShare, " units of work; send fewer")));
  }
  if (command.extras == nullptr || command.extras->request_id.empty() || batch_->dry_run) {
    return Apply(command, hash, result);
  }
  if (requests_.Recall(command, hash, partition_.now(), result)) return;
  Apply(command, hash, result);
  if (result.skipped) return;
  requests_.Remember(partition_.ShardOf(hash).number(), command, hash, result, partition_.now(),
                     partition_.journal());
}

void CommandRunner::Apply(const Command& command, uint64_t hash, Result& result) {
  std::optional<RowRef> ref = partition_.Open(hash, command.id);
  if (only_if_.has_value() &&
      !(ref.has_value() && only_if_->Matches(ref->view(), partition_.now()))) {
    if (!only_if_->status().ok()) return result.Fail(only_if_->status());
    result.skipped = true;
    return;
  }
  const size_t first_record = partition_.journal().size();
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
  if (batch_->return_changes) {
    result.mutable_details().records =
        std::string(partition_.journal().view().substr(first_record));
  }
}

void CommandRunner::Step(const Command& command, const RowRef& ref, Result& result) {
  Stepper& stepper = partition_.Begin(ref);
  Perform(command, stepper, result);
  if (!partition_.Conclude()) {
    result.Fail(stepper.error());
  } else if (result.outcome != Outcome::kApplied && command.kind == CommandKind::kEvent) {
    result.mutable_details().message = ExplainOutcome(
        ref.table->machine(), stepper.context().before(), command.id, command.name, result.outcome);
  }
  if (batch_->dry_run) return stepper.Discard();
  if (command.kind == CommandKind::kEvent)
    ++ref.table->stats().events[static_cast<int>(result.outcome)];
  if (stepper.impact() >= Impact::kVariables) ++result.revision;
  partition_.Keep(ref);
}

const DefinitionPtr* CommandRunner::FindDefinition(absl::string_view name, int version,
                                                   Result& result) {
  const uint64_t generation = catalog_.generation();
  if (found_definition_ == nullptr || found_in_generation_ != generation ||
      found_for_version_ != version || found_definition_->name != name) {
    absl::StatusOr<DefinitionPtr> definition = catalog_.FindOpen(name, version);
    if (!definition.ok()) {
      result.Fail(definition.status());
      return nullptr;
    }
    found_definition_ = *std::move(definition);
    found_for_version_ = version;
    found_in_generation_ = generation;
  }
  return &found_definition_;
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
      on_the_way ? FindDefinition(extras.create_if_missing->definition,
                                  extras.create_if_missing->version, result)
                 : FindDefinition(command.name, static_cast<int>(command.number), result);
  if (definition == nullptr) return std::nullopt;
  if (const absl::Status full = partition_.CheckRoomForAnInstance(); !full.ok()) {
    result.Fail(full);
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
  const DefinitionPtr* definition =
      FindDefinition(ref.table->definition()->name, static_cast<int>(command.number), result);
  if (definition == nullptr) return;
  const Definition& from = *ref.table->definition();
  // One that is there already is left alone, so that a rollout can simply be run again.
  if ((*definition)->id == from.id) {
    result.skipped = only_if_.has_value();
    result.mutable_details().message =
        absl::StrCat("it is on version ", from.version, " already, and was left as it is");
    return;
  }
  const absl::Status checked = CheckStateMap(ExtrasOf(command).state_map, from, catalog_);
  if (!checked.ok()) return result.Fail(checked);
  Stepper& stepper = partition_.BeginDraft(**definition, command.id);
  constexpr size_t kCorrespondencesKept = 16;
  if (correspondences_.size() > kCorrespondencesKept) correspondences_.clear();
  const auto [matches, is_new] = correspondences_.try_emplace({from.id, (*definition)->id});
  if (is_new || matches->second.state_map != ExtrasOf(command).state_map) {
    matches->second = Correspondence::Of(from.machine->parts(), (*definition)->machine->parts(),
                                         ExtrasOf(command).state_map);
  }
  stepper.Migrate(ref.row(), matches->second, command.data);
  if (ConcludeDraft(hash, stepper, result)) KeepDraft(hash, *definition, ref, result);
}

void CommandRunner::AttachInstance(const Command& command, uint64_t hash, Result& result) {
  // Opening it could fire a timer that the command armed, which belongs to a later moment.
  const std::optional<RowRef> ref = result.duplicate
                                        ? partition_.Open(hash, command.id)
                                        : partition_.ShardOf(hash).Find(hash, command.id);
  if (!ref.has_value() || ref->table->unpublished().contains(ref->handle.row)) return;
  result.mutable_details().instance = {std::string(command.id), ref->table->definition(),
                                       OwnedRow(ref->row())};
}

}  // namespace statehive
