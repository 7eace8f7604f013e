#include "engine/lifecycle/stepper.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/lifecycle/migrate.h"
#include "engine/lifecycle/sequences.h"
#include "engine/lifecycle/value_checks.h"
#include "engine/lifecycle/variables.h"
#include "engine/row/limits.h"
#include "engine/step/postbox.h"

namespace statehive {
namespace {

constexpr absl::string_view kUndeliveredEvent = "statehive.undelivered";

}  // namespace

absl::string_view ControlName(Control control) {
  static constexpr std::array<absl::string_view, 6> kNames = {"",     "pause",   "resume",
                                                              "stop", "restart", "delete"};
  return kNames[static_cast<int>(control)];
}

void Stepper::Create(const Value& variables, std::optional<int64_t> seed, int64_t floor) {
  cause_.kind = Cause::Kind::kCreate;
  const MutableRow row = context_.row();
  row.set_revision(floor);
  row.set_status(RunStatus::kRunning);
  LoadDefaults(*machine_, context_, seed);
  AssignVariables(*machine_, context_, variables);
  KeepTaskIdsAbove(*machine_, context_, floor);
  if (!variables.members().empty()) context_.SetRare(RareField::kInitialVariables, variables);
  if (seed.has_value()) context_.SetRare(RareField::kSeed, Value::String(absl::StrCat(*seed)));
  if (!context_.failed()) machine_->Step({Input::Kind::kStart}, context_);
}

void Stepper::CreateChild(absl::string_view parent, const FamilyMessage& spawn, int64_t floor) {
  context_.SetRare(RareField::kParent, LinkToParent(parent, spawn));
  cause_.sender = parent;
  Create(spawn.body, std::nullopt, floor);
}

void Stepper::Import(int64_t floor) {
  cause_.kind = Cause::Kind::kCreate;
  cause_.input = Value::Bool(true);
  context_.set_detail("imported");
  KeepTaskIdsAbove(*machine_, context_, floor);
  const absl::Span<const Value> values(context_.row().values(), context_.layout().variables.size());
  if (std::ranges::any_of(values, &Value::on_heap)) CheckStepSizes(context_, Value());
}

void Stepper::FollowParent(absl::string_view parent, FamilyMessage::Kind kind, bool by_force) {
  const bool stops = kind == FamilyMessage::Kind::kStop;
  const absl::string_view reason =
      stops ? "its parent has ended" : "its parent was deleted or restarted";
  if (by_force && stops) context_.Finish(RunStatus::kStopped, reason);
  Apply(stops ? Control::kStop : Control::kDelete, reason);
  cause_.sender = parent;
}

void Stepper::HearOfChild(absl::string_view child, absl::string_view name,
                          const FamilyMessage& news) {
  cause_ = {Cause::Kind::kEvent, kNone, name, news.body, child};
  if (!NoteChild(context_, child, news) || news.body.is_undefined()) return;
  always_visible_ = true;
  if (context_.row().status() == RunStatus::kRunning) SendEvent(name, news.body, child);
}

bool Stepper::FitEvent() {
  Event& event = context_.mutable_event();
  event.data = context_.FitEventData(event.name, event.data, absl::StatusCode::kInvalidArgument);
  return !context_.failed();
}

void Stepper::KeepSequence(absl::string_view source, int64_t sequence) {
  StoreSequence(context_, source, sequence);
  impact_ = std::max(impact_, Impact::kHidden);
  changed_heap_ = true;
}

void Stepper::ReportUndelivered(const Value& data, absl::string_view reason) {
  always_visible_ = true;
  if (context_.row().status() == RunStatus::kRunning) {
    SendEvent(kUndeliveredEvent, data);
  } else {
    cause_ = {Cause::Kind::kEvent, kNone, kUndeliveredEvent, data};
  }
  context_.set_detail(reason);
}

void Stepper::SetVariables(const Value& variables) {
  cause_.kind = Cause::Kind::kVariables;
  if (IsFinished(context_.row().status())) {
    RefuseInStatus(context_, "takes no variables");
    return;
  }
  AssignVariables(*machine_, context_, variables);
  ReactToVariables();
  NoteVariablesGiven(variables);
}

// Mostly the variables that changed are those that were given, and nothing need be noted.
void Stepper::NoteVariablesGiven(const Value& variables) {
  const Layout& layout = context_.layout();
  const RowView before = context_.before();
  const auto has_changed = [&](int slot) {
    return before.variable(slot).bits() != context_.variable(slot).bits();
  };
  const auto slot_that_holds = [&](Value::Member member) {
    const int slot = layout.FindPublicVariable(member.key.string());
    return slot != kNone && slot < layout.transient_slot &&
                   context_.variable(slot).bits() == member.value.bits()
               ? slot
               : kNone;
  };
  int unexplained = 0;
  for (int slot = 1; slot < layout.hidden_slot; ++slot) unexplained += has_changed(slot) ? 1 : 0;
  bool holds_all = true;
  for (const Value::Member member : variables.members()) {
    const int slot = slot_that_holds(member);
    holds_all = holds_all && slot != kNone;
    unexplained -= slot != kNone && has_changed(slot) ? 1 : 0;
  }
  if (holds_all && unexplained == 0) return;
  cause_.input = variables;
  for (const Value::Member member : variables.members()) {
    if (slot_that_holds(member) != kNone) cause_.input.Set(member.key.string(), Value());
  }
}

Outcome Stepper::ChangeTags(absl::Span<const Value> add, absl::Span<const Value> remove,
                            Micros duration, std::string& blocked) {
  cause_.kind = Cause::Kind::kTags;

  if (context_.row().status() != RunStatus::kRunning)
    return RefuseInStatus(context_, "takes no tags");
  return tags_.Change(*machine_, context_, add, remove, duration, blocked);
}

std::optional<PendingTask> Stepper::FindPendingTask(int64_t task_id) {
  cause_.kind = Cause::Kind::kTask;
  for (PendingTask& task : PendingTasks(context_.row())) {
    if (task.id != task_id) continue;
    cause_.symbol = task.task;
    if (context_.row().status() == RunStatus::kRunning) return std::move(task);
    RefuseInStatus(context_, "hears nothing of its tasks");
    return std::nullopt;
  }
  context_.Fail(absl::NotFoundError(
      absl::StrCat(Quote(context_.id()), " has no pending task ", task_id,
                   "; it was completed, cancelled or published again under a new id")));
  return std::nullopt;
}

void Stepper::ClaimTask(int64_t task_id, absl::string_view worker, Micros lease) {
  const std::optional<PendingTask> found = FindPendingTask(task_id);
  cause_.input = Value::Array({Value::Number(static_cast<double>(task_id)), Value::String(worker),
                               Value::Number(static_cast<double>(lease))});
  if (found.has_value()) LeaseTask(*machine_, context_, *found, worker, lease);
}

void Stepper::CompleteTask(int64_t task_id, bool failed, const Value& output, bool no_retry) {
  const std::optional<PendingTask> found = FindPendingTask(task_id);
  if (!found.has_value()) return;
  cause_.completed_task_id = task_id;
  if (failed) cause_.input = Value::Bool(no_retry);
  cause_.data = output;
  context_.set_detail(failed ? "failed" : "succeeded");
  const Task& task = *machine_->parts().tasks[found->task];
  if (failed && !no_retry) return FailAttempt(*machine_, context_, task, output, "failed");
  EndTask(*machine_, context_, task, failed, output, "failed", no_retry);
}

void Stepper::Apply(Control control, absl::string_view reason) {
  cause_ = {Cause::Kind::kControl, static_cast<int>(control)};
  const RunStatus status = context_.row().status();
  context_.set_detail(reason);
  // Asking for the status that the instance already has is no error, so a control is safe to
  // repeat.
  switch (control) {
    case Control::kPause:
      if (status == RunStatus::kRunning) {
        FreezeInstance(context_, RunStatus::kPaused, reason);
      } else if (status != RunStatus::kPaused) {
        RefuseInStatus(context_, "cannot be paused");
      }
      break;
    case Control::kResume:
      if (IsFrozen(status)) ResumeInstance(*machine_, context_, reason);
      if (IsFinished(status)) RefuseInStatus(context_, "cannot be resumed");
      break;
    case Control::kStop:
      HaltMachine(*machine_, context_);
      if (!IsFinished(status)) context_.Finish(RunStatus::kStopped, reason);
      break;
    case Control::kRestart:
      always_visible_ = true;
      RestartInstance(*machine_, context_, tags_, reason);
      break;
    case Control::kDelete:
      deleted_ = true;
      break;
  }
}

void Stepper::Migrate(RowView old, const Correspondence& matches, const Value& variables) {
  cause_.kind = Cause::Kind::kMigrate;
  migrates_finished_ = IsFinished(old.status());
  always_visible_ = true;
  MigrateInstance(*machine_, context_, tags_, old, matches, variables);
}

void Stepper::HoldOverdueTimers() {
  const MutableRow row = context_.row();
  const Micros now = context_.now();
  const Micros until = now + machine_->parts().outage_grace;
  std::vector<int> overdue;
  for (int position = 0; row.armed(position).deadline < now; ++position) {
    overdue.push_back(row.armed(position).timer);
  }
  cause_ = {Cause::Kind::kTimer, overdue.front()};
  cause_.input = Value::Bool(true);
  context_.set_detail("held after an outage");
  for (const int timer : overdue) {
    const Layout::Timer::Kind kind = context_.layout().timers[timer].kind;
    if (kind == Layout::Timer::Kind::kPostbox) {
      while (std::optional<Posted> posted = TakePosted(context_, now - 1)) {
        posted->due = until;
        Post(context_, *posted);
      }
    } else if (kind != Layout::Timer::Kind::kCalendar) {
      row.Arm(timer, until);
    }
  }
}

void Stepper::FollowWallClock() {
  cause_ = {Cause::Kind::kTimer, machine_->parts().calendars.front().timer};
  cause_.input = Value::Bool(false);
  context_.set_detail("set anew, since the wall clock has jumped");
}

// Each entry has a step of its own. But a step costs more when many entries wait, so then those
// that are due share steps.
void Stepper::DeliverPosted() {
  constexpr int kFewPosted = 100;
  const RowView row = context_.row();
  const Micros limit = std::min(context_.now(), row.armed(0).deadline);
  do {
    const std::optional<Posted> posted = TakePosted(context_, limit);
    if (!posted.has_value()) return;
    context_.set_detail(posted->ends_a_tag() ? TagTimerName(posted->tag())
                                             : std::string(posted->name.string()));
    const Input input = BeginPosted(*posted, context_);
    if (posted->ends_a_tag()) {
      tags_.Settle(*machine_, context_, /*tell_machine=*/true);
    } else if (!context_.failed()) {
      machine_->Step(input, context_);
    }
  } while (CountPosted(row) > kFewPosted && row.status() == RunStatus::kRunning &&
           !context_.failed() && context_.budget_left() > Environment::kStepBudget / 2);
}

const Calendar& Stepper::CalendarOf(int timer) const {
  return *std::ranges::find(machine_->parts().calendars, timer, &Calendar::timer);
}

void Stepper::FireNextTimer(std::optional<double> tick_seconds) {
  const MutableRow row = context_.row();
  // Periodic systems run before other timers of the same instant. So a system still runs when its
  // period ends just as the tag that it needs expires.
  if (const Systems* systems = machine_->parts().systems.get()) {
    cause_ = {Cause::Kind::kTimer, systems->TimerDueAt(row, row.armed(0).deadline)};
    if (cause_.symbol != kNone)
      return tags_.RunSystems(
          *machine_, context_,
          ClaimTickForSystems(*machine_, context_, tick_seconds, /*early=*/true));
  }
  const int index = row.armed(0).timer;
  const Layout::Timer& timer = context_.layout().timers[index];
  cause_ = {Cause::Kind::kTimer, index};
  row.Cancel(index);
  const Task* task = timer.task == kNone ? nullptr : machine_->parts().tasks[timer.task].get();
  switch (timer.kind) {
    case Layout::Timer::Kind::kEngine: {
      const std::vector<const Task*>& owners = machine_->parts().timer_owners;
      RouteInput(*machine_, context_, index < std::ssize(owners) ? owners[index] : nullptr,
                 {Input::Kind::kTimer, index});
      break;
    }
    case Layout::Timer::Kind::kWait:
      EndTask(*machine_, context_, *task, /*failed=*/false, Value(), "");
      break;
    case Layout::Timer::Kind::kTimeout:
      context_.set_detail("timed out");
      EndTask(*machine_, context_, *task, /*failed=*/true, ErrorEventData("timeout"), "timed out");
      break;
    case Layout::Timer::Kind::kLease:
      RepublishTask(context_, *task);
      break;
    case Layout::Timer::Kind::kAttemptTimeout:
      context_.set_detail("the attempt timed out");
      FailAttempt(*machine_, context_, *task, ErrorEventData("timeout"), "timed out");
      break;
    case Layout::Timer::Kind::kRetry:
      BeginNextAttempt(context_, timer.task);
      break;
    case Layout::Timer::Kind::kPostbox:
      DeliverPosted();
      break;
    case Layout::Timer::Kind::kCalendar:
      if (BeginCalendarEvent(CalendarOf(index), context_))
        machine_->Step({Input::Kind::kEvent}, context_);
      break;
    case Layout::Timer::Kind::kExpiry:
      deleted_ = true;
      break;
    case Layout::Timer::Kind::kTag:
      tags_.Expire(*machine_, context_, index, tick_seconds);
      break;
    case Layout::Timer::Kind::kSystem:
      break;
  }
}

// Most steps change only numbers and publish a few short names, so they skip the slow checks.
void Stepper::CheckValues() {
  const MachineParts& parts = machine_->parts();
  const bool sends = !context_.effect_values().empty() || !context_.messages().empty();
  bool any_nan = false;
  bool any_heap = false;
  const RowView before = context_.before();
  for (int slot = 0, count = parts.layout.variables.size(); slot < count; ++slot) {
    const Value& value = context_.variable(slot);
    const uint64_t old_bits = before.variable(slot).bits();
    if (value.bits() == old_bits) [[likely]]
      continue;
    any_heap |= value.on_heap() || Value::OnHeap(old_bits);
    any_nan |= value.has_nan();
  }
  changed_heap_ |= any_heap;
  if (changed_heap_ || sends || cause_.data.on_heap() ||
      context_.effects().size() * parts.longest_name_bytes > kMaxChangeBytes / 8) {
    CheckStepSizes(context_, cause_.data);
  }
  // A migration or a restart only restores values that were stored before, so NaN is allowed.
  if ((any_nan || sends) && !parts.may_store_nan && cause_.kind != Cause::Kind::kMigrate &&
      !is_restart())
    CheckStepForNan(*machine_, context_);
  if (sends && parts.spawns) ShareAllowance(context_);
  if (parts.types != nullptr) [[unlikely]]
    CheckVariableTypes(*parts.types, context_);
}

void Stepper::TellFamilyOfEnd() {
  using enum FamilyMessage::Kind;
  const bool had_finished = cause_.kind == Cause::Kind::kMigrate
                                ? migrates_finished_
                                : IsFinished(context_.before().status()) && !is_restart();
  if (had_finished && !deleted_) return;
  PassOnToChildren(context_, deleted_ ? kDelete : kStop);
  const bool follows_parent = cause_.kind == Cause::Kind::kControl && !cause_.sender.empty();
  if (!follows_parent) TellParent(context_, deleted_ ? kDeleted : kEnded, context_.TakeOutput());
}

// Works out the step's impact, then updates the transition time and the expiry timers to match.
void Stepper::RecordImpact() {
  const MutableRow row = context_.row();
  const RowView before = context_.before();
  const MachineParts& parts = machine_->parts();
  const bool did_something =
      !context_.effects().empty() || !context_.messages().empty() || deleted_ || always_visible_;
  impact_ = did_something ? Impact::kVisible : CompareRows(before, row);
  if (impact_ < Impact::kVariables) return;

  uint64_t moved = 0;
  for (int word = Layout::kStatesWord; word < parts.layout.tags_word; ++word) {
    moved |= row.words()[word] ^ before.words()[word];
  }
  if (moved != 0 && cause_.kind != Cause::Kind::kMigrate) {
    row.words()[Layout::kTransitionTimeWord] = static_cast<uint64_t>(context_.now());
  }
  if (parts.after_idle.timer != kNone) {
    row.Arm(parts.after_idle.timer, context_.now() + parts.after_idle.after);
  }
  if (!IsFinished(row.status()) && !deleted_) [[likely]]
    return;
  TellFamilyOfEnd();
  if (parts.after_done.timer != kNone && IsFinished(row.status()) &&
      row.FindArmed(parts.after_done.timer) == kNone) {
    row.Arm(parts.after_done.timer, context_.now() + parts.after_done.after);
  }
  if (deleted_) {
    row.CancelAllTimers();
    SetPendingTasks(context_.mutable_rare_fields(), {});
  }
}

bool Stepper::ConcludeInFull() {
  if (const Systems* systems = machine_->parts().systems.get(); systems != nullptr && !deleted_) {
    tags_.Settle(*machine_, context_, /*tell_machine=*/false);
    if (context_.row().status() == RunStatus::kRunning) systems->UpdatePeriods(context_);
  }
  if (!machine_->parts().calendars.empty() && context_.row().status() == RunStatus::kRunning &&
      !deleted_) [[unlikely]] {
    FollowCalendars(context_);
  }
  if (!context_.failed()) {
    RecordImpact();
    if (impact_ == Impact::kNothing || deleted_) return true;
    const MachineParts& parts = machine_->parts();
    // Pausing skips the invariants, so that an instance which already breaks one can be paused.
    const bool pauses =
        cause_.kind == Cause::Kind::kControl && context_.row().status() == RunStatus::kPaused;
    if (const Condition* broken = pauses ? nullptr : FirstRefusal(parts.invariants, context_)) {
      context_.Fail(absl::FailedPreconditionError(
          absl::StrCat("the step would break the invariant ", broken->ToString())));
    }
    CheckValues();
    if (!context_.failed()) return true;
  }
  Reject(context_.error());
  return false;
}

void Stepper::Reject(absl::Status error) {
  error_ = std::move(error);
  context_.Rollback();
  tags_.Reset();  // The rollback undid the hooks that ran.
  impact_ = Impact::kNothing;
  deleted_ = false;
  changed_heap_ = false;
}

void Stepper::ConcludeAsFrozen() {
  context_.Rollback();
  cause_.data = Value();  // The data's size may be why the step failed.
  if (context_.row().status() == RunStatus::kRunning) {
    context_.MarkFaulted();
    FreezeInstance(context_, RunStatus::kFaulted, error_.message());
  } else {
    // The only timer of a finished instance is its expiry, which must delete it even after an
    // error.
    deleted_ = cause_.kind == Cause::Kind::kTimer;
  }
  changed_heap_ = true;
  RecordImpact();
}

// Entering the fault state handles the timer. If the instance is frozen instead, the rollback
// restores the timer, which fires again on resume.
void Stepper::DropFailedTimer() {
  const int timer = cause_.symbol;
  context_.row().Cancel(timer);
  const Layout::Timer::Kind kind = context_.layout().timers[timer].kind;
  // With its timer cancelled, a tag would never expire.
  if (kind == Layout::Timer::Kind::kTag) RemoveExpiredTag(*machine_, context_, timer);
  if (kind == Layout::Timer::Kind::kCalendar)
    *context_.row().word_slot(CalendarOf(timer).due_slot) = 0;
  if (kind != Layout::Timer::Kind::kPostbox) return;
  const std::optional<Posted> posted = TakePosted(context_, kNever);
  if (posted.has_value() && posted->ends_a_tag()) BeginPosted(*posted, context_);
}

void Stepper::ConcludeAsFault() {
  const std::string reason(error_.message());
  if (context_.explaining()) context_.Explain(absl::StrCat("the step failed: ", reason));
  if (context_.row().status() != RunStatus::kRunning) return ConcludeAsFrozen();
  if (cause_.kind == Cause::Kind::kTimer) DropFailedTimer();
  cause_.data = Value();  // The data's size may be why the step failed.
  FaultInstance(*machine_, context_, reason);
  // Freeze the instance if the fault state leads straight back into an endless loop of timers.
  const bool loops_on = cause_.kind == Cause::Kind::kTimer && absl::IsResourceExhausted(error_) &&
                        context_.row().next_deadline() <= context_.now();
  const absl::Status first_error = error_;
  if (context_.row().status() != RunStatus::kFaulted && !loops_on && Conclude()) return;
  error_ = first_error;
  ConcludeAsFrozen();
}

std::string ExplainOutcome(const Machine& machine, const StepContext& step, absl::string_view event,
                           Outcome outcome) {
  const RowView row = step.before();
  const absl::string_view id = step.id();
  std::vector<std::string> leaves;
  for (const int state : row.ActiveLeaves()) leaves.push_back(row.layout().paths[state]);
  // Quote the id only if it needs escapes, so that it cannot pass for a line of a log.
  std::string subject = Quote(id);
  if (subject.size() == id.size() + 2) subject = std::string(id);
  subject +=
      leaves.empty() ? " " : absl::StrCat(" is in ", JoinNamesBriefly(leaves, true), ", which ");
  if (outcome == Outcome::kGuardRefused) {
    std::string message = absl::StrCat(subject, "handles ", Quote(event), ", but a guard said no");
    const char* separator = ": ";
    for (const Condition* guard : step.refusals())
      absl::StrAppend(&message, std::exchange(separator, ", "), guard->ToString());
    return message;
  }
  const std::vector<std::string> allowed = machine.AllowedEvents(row);
  return absl::StrCat(subject, "does not handle ", Quote(event), "; it handles",
                      allowed.empty() ? " no event" : ": " + JoinNamesBriefly(allowed, false));
}

}  // namespace statehive
