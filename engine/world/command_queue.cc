// The part of CommandRunner that decides when each command runs.
#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/base/check.h"
#include "engine/base/text.h"
#include "engine/world/command_runner.h"

namespace statehive {
namespace {

// How many commands ahead the index, and then the row, are fetched into the cache.
constexpr size_t kIndexLookahead = 16;
constexpr size_t kRowLookahead = 8;

bool MayBeRefused(const BatchShare& share) { return !share.batch->queue_even_if_full; }

}  // namespace

absl::Status WaitedTooLong() {
  return OverloadError(absl::StrCat("the server is overloaded: this waited past the limit of ",
                                    FormatDuration(kMaxQueueTime),
                                    ", and was not applied; try again shortly"));
}

CommandRunner::CommandRunner(Partition& partition, Inbox& inbox, const Catalog& catalog, Log log)
    : partition_(partition),
      inbox_(inbox),
      catalog_(catalog),
      log_(std::move(log)),
      requests_(partition),
      batches_(partition) {}

absl::Status CommandRunner::BeginTurn(ShareRun& run) {
  run_ = &run;
  batch_ = run.share.batch;
  partition_.trace() = batch_->trace;
  partition_.caller() = batch_->caller;
  if (batch_->only_if != nullptr && !run.only_if.has_value())
    run.only_if.emplace(*batch_->only_if, partition_.wall_offset());
  if (!batch_->id.has_value() || batch_->dry_run) return absl::OkStatus();
  if (run.payer == nullptr) {
    const auto [hash, index] = run.share.routed.front();
    const Command& first = batch_->commands[index];
    const std::optional<RowRef> ref = partition_.ShardOf(hash).Find(hash, first.id);
    const bool is_allowed = batch_->scope == nullptr || CheckScope(first, ref).ok();
    run.payer = is_allowed ? &AccountOf(first, ref) : &partition_.no_account();
    ++run.payer->paid_runs;
    // Deleting is the way out of a full server, and an instance can be deleted only once.
    // A broadcast's ids are the server's own, which keeps only a few batches' results.
    if ((!first.is_deletion() || !ref.has_value()) && batch_->only_if == nullptr) {
      if (absl::Status room = batches_.CheckRoom(*batch_->id, *run.payer); !room.ok()) return room;
    }
  }
  return batches_.Recall(run.share, run.recalled);
}

void CommandRunner::EndTurn(ShareRun& run) {
  partition_.trace() = Value();
  partition_.caller() = {};
  if (!to_remember_.empty()) batches_.Remember(run.share, to_remember_, *run.payer, run.recalled);
  to_remember_.clear();
  for (const uint32_t position : std::exchange(lacking_changes_, {})) {
    log_.find_changes(batch_->commands[run.share.routed[position].index].id,
                      run.share.results[position]);
  }
  FinishIfSettled(run);
}

void CommandRunner::FinishIfSettled(ShareRun& run) {
  if (run.unsettled > 0) return;
  if (run.payer != nullptr) --run.payer->paid_runs;
  finished_.push_back(run.share);
}

inline std::optional<RowRef> CommandRunner::FindInstance(const BatchShare& share, size_t next) {
  if (next + kIndexLookahead < share.routed.size()) {
    const auto [hash, index] = share.routed[next + kIndexLookahead];
    partition_.ShardOf(hash).PrefetchIndex(hash);
    PrefetchLine(&batch_->commands[index]);
  }
  if (next + kRowLookahead < share.routed.size()) {
    const auto [hash, index] = share.routed[next + kRowLookahead];
    partition_.ShardOf(hash).PrefetchRow(hash);
    const Command& coming = batch_->commands[index];
    PrefetchLine(coming.id.data());
    PrefetchLine(coming.name.data());
    if (coming.data.on_heap()) PrefetchLine(std::bit_cast<const void*>(coming.data.bits()));
  }
  const auto [hash, index] = share.routed[next];
  return partition_.ShardOf(hash).Find(hash, batch_->commands[index].id);
}

Account& CommandRunner::AccountOf(const Command& command, const std::optional<RowRef>& ref) {
  if (ref.has_value()) return ref->table->account();
  const bool creates =
      command.kind == Command::Kind::kCreate || command.kind == Command::Kind::kImport;
  absl::string_view name = creates ? command.name : "";
  if (command.extras != nullptr && command.extras->create_if_missing.has_value() && name.empty()) {
    name = command.extras->create_if_missing->definition;
  }
  const bool exists =
      open_definitions_.Holds(name) || (!name.empty() && catalog_.LastVersion(name) > 0);
  return exists ? partition_.accounts().Of(name) : partition_.no_account();
}

absl::Status CommandRunner::CheckScope(const Command& command,
                                       const std::optional<RowRef>& ref) const {
  if (command.id.empty()) return absl::OkStatus();  // It is refused as malformed.
  const AccessScope& scope = *batch_->scope;
  absl::Status allowed = scope.CheckId(command.id);
  const bool creates =
      command.kind == Command::Kind::kCreate || command.kind == Command::Kind::kImport;
  if (creates && !command.name.empty()) allowed.Update(scope.CheckName(command.name));
  if (command.extras != nullptr && command.extras->create_if_missing.has_value())
    allowed.Update(scope.CheckName(command.extras->create_if_missing->definition));
  if (command.is_deletion() && command.data.truthy()) allowed.Update(scope.CheckPurge());
  if (!allowed.ok() || !ref.has_value() || scope.HasDefinition(ref->table->definition()->name))
    return allowed;
  return absl::PermissionDeniedError(absl::StrCat(
      "the id ", Quote(command.id), " is taken by an instance outside this token's scope"));
}

bool CommandRunner::RefuseIfOutOfScope(ShareRun& run, uint32_t position,
                                       const std::optional<RowRef>& ref) {
  const absl::Status allowed = CheckScope(batch_->commands[run.share.routed[position].index], ref);
  if (allowed.ok()) return false;
  partition_.options().on_refusal(batch_->caller, "a command", allowed);
  Refuse(run, position, allowed);
  return true;
}

inline Account* CommandRunner::FindQueue(uint64_t hash, Account& own) {
  if (!waiting_ids_.empty()) {
    if (const auto waiting = waiting_ids_.find(hash); waiting != waiting_ids_.end())
      return waiting->second.account;
  }
  return own.commands.empty() && partition_.accounts().IsWithinShare(own) ? nullptr : &own;
}

void CommandRunner::PutOff(const std::shared_ptr<ShareRun>& run, uint32_t position,
                           Account& account) {
  if (account.commands.empty() || account.commands.back().run != run)
    account.commands.push_back({run});
  account.commands.back().positions.push_back(position);
  ++account.waiting_commands;
  WaitingId& waiting = waiting_ids_[run->share.routed[position].hash];
  waiting = {&account, waiting.commands + 1};
  partition_.accounts().Wake(account);
}

uint32_t CommandRunner::TakeWaiting(Account& account) {
  Account::Commands& oldest = account.commands.front();
  const uint32_t position = oldest.positions[oldest.next++];
  const auto waiting = waiting_ids_.find(oldest.run->share.routed[position].hash);
  Check(waiting != waiting_ids_.end(), "a command that waits is listed by its id");
  if (--waiting->second.commands == 0) waiting_ids_.erase(waiting);
  --account.waiting_commands;
  if (oldest.next == oldest.positions.size()) account.commands.pop_front();
  return position;
}

void CommandRunner::Refuse(ShareRun& run, uint32_t position, const absl::Status& error) {
  Result& result = run.share.results[position];
  if (!result.duplicate) result.Fail(error);
  result.settled = true;
  --run.unsettled;
}

inline void CommandRunner::Settle(ShareRun& run, uint32_t position, std::optional<RowRef>& ref,
                                  Account& account) {
  const auto [hash, index] = run.share.routed[position];
  const Command& command = batch_->commands[index];
  Result& result = run.share.results[position];
  if (!partition_.ShardOf(hash).Serves(run.share.routes_version)) {
    (result = {}).Misroute();
  } else {
    if (!result.duplicate) {
      const int64_t work_before = partition_.work();
      RunOnce(command, hash, ref, account, result);
      run.work += partition_.work() - work_before;
      // A request id's duplicate is kept too, since that id may expire before the batch is retried.
      if (run.payer != nullptr && !result.skipped) to_remember_.push_back(position);
    }
    if (batch_->return_instances) AttachInstance(command, hash, result);
    if (result.duplicate && batch_->return_changes && result.details != nullptr &&
        result.details->change_count > 0) {
      lacking_changes_.push_back(position);
    }
  }
  result.settled = true;
  --run.unsettled;
}

bool CommandRunner::TakeSome(const std::shared_ptr<ShareRun>& run) {
  // A stall can make a quick definition look slow for a moment. Empty its queue first, or all later
  // commands would have to pass through that queue too.
  if (Account* waiting = partition_.accounts().NeedlesslyWaiting();
      waiting != nullptr && !waiting->commands.empty()) {
    RunWaiting(*waiting);
    return false;
  }
  const BatchShare& share = run->share;
  const absl::Status refusal = BeginTurn(*run);
  // One definition's waiting commands may fill at most half of this world's part of the queue.
  const size_t most_waiting =
      partition_.options().max_queued_commands / 2 / partition_.options().threads;
  Account* account = &partition_.no_account();
  while (run->arrived < share.routed.size()) {
    const auto position = static_cast<uint32_t>(run->arrived++);
    if (!refusal.ok()) {
      Refuse(*run, position, refusal);
      continue;
    }
    std::optional<RowRef> ref = FindInstance(share, position);
    if (batch_->scope != nullptr && RefuseIfOutOfScope(*run, position, ref)) continue;
    const auto [hash, index] = share.routed[position];
    account = &AccountOf(batch_->commands[index], ref);
    // After one refusal the rest is refused too, so that a retry keeps each instance's order.
    if (Account* queue = run->overloaded ? account : FindQueue(hash, *account); queue == nullptr) {
      Settle(*run, position, ref, *account);
    } else if (!run->overloaded &&
               (queue->waiting_commands < most_waiting || !MayBeRefused(share))) {
      PutOff(run, position, *queue);
    } else {
      run->overloaded = true;
      Refuse(*run, position,
             OverloadError(absl::StrCat(Quote(queue->name), " has its limit of ", most_waiting,
                                        " commands waiting for one thread; try again shortly")));
    }
    if (!partition_.GoOn(*account)) break;
  }
  EndTurn(*run);
  partition_.accounts().Charge(*account);
  return run->arrived == share.routed.size();
}

void CommandRunner::RunWaiting(Account& account) {
  for (bool goes_on = true; goes_on && !account.commands.empty();) {
    const std::shared_ptr<ShareRun> run = account.commands.front().run;
    const BatchShare& share = run->share;
    absl::Status refusal = BeginTurn(*run);
    if (account.commands.front().next == 0 && MayBeRefused(share) &&
        partition_.accounts().last_look() - share.posted > kMaxQueueTime) {
      refusal.Update(WaitedTooLong());
    }
    while (goes_on && !account.commands.empty() && account.commands.front().run == run) {
      const uint32_t position = TakeWaiting(account);
      if (!refusal.ok()) {
        Refuse(*run, position, refusal);
        continue;
      }
      std::optional<RowRef> ref = FindInstance(share, position);
      if (batch_->scope != nullptr && RefuseIfOutOfScope(*run, position, ref)) continue;
      Settle(*run, position, ref, AccountOf(batch_->commands[share.routed[position].index], ref));
      goes_on = partition_.GoOn(account);
    }
    const bool reads_journal = !lacking_changes_.empty();
    EndTurn(*run);
    if (!reads_journal) continue;
    partition_.accounts().Charge(account);
    return;
  }
}

void CommandRunner::RefuseWaiting(const absl::Status& error) {
  for (const auto& [name, account] : partition_.accounts().all()) {
    while (!account->commands.empty()) {
      const std::shared_ptr<ShareRun> run = account->commands.front().run;
      Refuse(*run, TakeWaiting(*account), error);
      FinishIfSettled(*run);
    }
  }
}

}  // namespace statehive
