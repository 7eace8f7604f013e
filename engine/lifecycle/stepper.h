// Runs one step of one instance, for any kind of machine. A step is Begin, one operation and
// Conclude. It either happens completely or changes nothing.
//
//   stepper.Begin(machine, words, "door-7", now);
//   const Outcome outcome = stepper.SendEvent("open", Value());
//   if (!stepper.Conclude()) return stepper.error();
//
// Not thread-safe: each thread has its own.
#ifndef STATEHIVE_ENGINE_LIFECYCLE_STEPPER_H_
#define STATEHIVE_ENGINE_LIFECYCLE_STEPPER_H_

#include <cmath>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "engine/lifecycle/impact.h"
#include "engine/lifecycle/run_status.h"
#include "engine/lifecycle/tag_driver.h"
#include "engine/lifecycle/task_routing.h"
#include "engine/lifecycle/value_checks.h"
#include "engine/migration/correspondence.h"
#include "engine/step/family.h"
#include "engine/step/machine.h"

namespace statehive {

// The numbers of Control and Cause::Kind are stored, and match the API's.
enum class Control : uint8_t { kPause = 1, kResume = 2, kStop = 3, kRestart = 4, kDelete = 5 };
absl::string_view ControlName(Control control);

// What started a step.
struct Cause {
  enum class Kind : uint8_t {
    kCreate = 1,
    kEvent = 2,
    kTimer = 3,
    kTick = 4,
    kTask = 5,
    kVariables = 6,
    kTags = 7,
    kControl = 8,
    kMigrate = 9,
  };
  bool is_import() const { return kind == Kind::kCreate && input.is_bool(); }
  // Assigning a whole Cause would copy what was just written, which stalls the processor.
  void Set(Kind new_kind, int new_symbol, absl::string_view new_name, const Value& new_data,
           absl::string_view new_sender) {
    kind = new_kind;
    symbol = new_symbol;
    name = new_name;
    data = new_data;
    sender = new_sender;
    completed_task_id = 0;
    input = Value();
  }

  Kind kind = Kind::kTick;
  int symbol = kNone;      // The number of an event, timer or task in the layout, or a Control.
  absl::string_view name;  // The event's name, for an event that the layout lacks.
  Value data;
  absl::string_view sender;
  int64_t completed_task_id = 0;
  // What it takes to run the step again, if its record would not tell; see engine/replay/reenact.h.
  Value input;
};

class Stepper {
 public:
  void Begin(const Machine& machine, uint64_t* words, absl::string_view id, Micros now) {
    machine_ = &machine;
    context_.Begin({machine.layout(), words}, id, now);
    context_.set_parts(machine.parts());
    context_.set_watches(machine.parts().watches.get());
    const Systems* systems = machine.parts().systems.get();
    context_.set_tag_rules(systems != nullptr ? systems->rules.data() : nullptr);
    ForgetStep();
  }
  // The same for another instance of that machine, at that time.
  [[gnu::always_inline]] void BeginAnother(uint64_t* words, absl::string_view id) {
    context_.BeginAnother(words, id);
    ForgetStep();
  }

  // Starts a new instance in a clear row. Its revisions and task ids continue from `floor`.
  void Create(const Value& variables, std::optional<int64_t> seed, int64_t floor);
  // The same, for an instance that `parent` has spawned.
  void CreateChild(absl::string_view parent, const FamilyMessage& spawn, int64_t floor);
  // Takes in an instance from a snapshot. Begin with its row, which CheckArrival has accepted.
  void Import(int64_t floor);
  // Stops or deletes a child with its parent. With `by_force`, it runs no exit action.
  void FollowParent(absl::string_view parent, FamilyMessage::Kind kind, bool by_force);
  // Takes in what `child` says of itself, and gives the machine the event `name` if there is one.
  void HearOfChild(absl::string_view child, absl::string_view name, const FamilyMessage& news);
  Outcome SendEvent(absl::string_view name, const Value& data, absl::string_view sender = {}) {
    // Clients cannot send the internal event of a timer or a task, which would bypass leases.
    const int symbol =
        absl::StartsWith(name, "xstate.") ? kNone : context_.layout().events.Find(name);
    cause_.Set(Cause::Kind::kEvent, symbol, name, data, sender);
    if (context_.row().status() != RunStatus::kRunning)
      return RefuseInStatus(context_, "takes no events");
    context_.mutable_event().Set(symbol, name, data, sender);
    if (machine_->parts().types != nullptr && !FitEvent()) [[unlikely]]
      return Outcome::kError;
    if (!machine_->parts().children.empty() && OfferEventToChildren(*machine_, context_))
      return Outcome::kApplied;
    return machine_->Step({Input::Kind::kEvent}, context_);
  }
  // Notes the sequence number of the event that was just concluded. That alone is not published.
  void KeepSequence(absl::string_view source, int64_t sequence);
  // Tells this instance that a message it sent was not delivered. The change is published even if
  // the machine does not handle the event.
  void ReportUndelivered(const Value& data, absl::string_view reason);
  void SetVariables(const Value& variables);
  // The same for settable slots of an instance that has not finished. `value_at` gives each one's
  // value, which is no container. It notes no Cause::input, so it is for a world that writes no
  // records.
  void SetSlots(absl::Span<const int> slots, auto value_at) {
    cause_.kind = Cause::Kind::kVariables;
    bool has_changed = false;
    for (size_t at = 0; at < slots.size(); ++at) {
      Value value = value_at(at);
      has_changed = has_changed || context_.variable(slots[at]) != value;
      context_.Assign(slots[at], std::move(value));
    }
    if (machine_->parts().types != nullptr) [[unlikely]]
      CheckVariableTypes(*machine_->parts().types, context_, absl::StatusCode::kInvalidArgument);
    ReactToVariables(has_changed);
  }
  // Takes tags by name. Each tag that another tag blocks is described in `blocked`.
  Outcome ChangeTags(absl::Span<const Value> add, absl::Span<const Value> remove, Micros duration,
                     std::string& blocked);
  void ClaimTask(int64_t task_id, absl::string_view worker, Micros lease);
  void CompleteTask(int64_t task_id, bool failed, const Value& output, bool no_retry = false);
  void Apply(Control control, absl::string_view reason);
  // Fills a clear row from `old`, the instance's row in another version.
  void Migrate(RowView old, const Correspondence& matches, const Value& variables);
  // Puts off the timers that are overdue by the definition's `outageGrace`.
  void HoldOverdueTimers();
  // Does nothing itself. Concluding it sets the calendars by the wall clock, which has jumped.
  void FollowWallClock();
  // Fires the earliest timer. Pass `tick_seconds` if a tick of that length follows at this instant.
  void FireNextTimer(std::optional<double> tick_seconds);
  void Tick(double dt_seconds) {
    const MachineParts& parts = machine_->parts();
    if (parts.systems != nullptr) {
      tags_.RunSystems(*machine_, context_,
                       ClaimTickForSystems(*machine_, context_, dt_seconds, /*early=*/false));
      if (!parts.ticks || context_.row().status() != RunStatus::kRunning) return;
    }
    context_.set_dt_seconds(dt_seconds);
    machine_->Step({Input::Kind::kTick}, context_);
  }
  void Fail(absl::Status error) { context_.Fail(std::move(error)); }

  // Ends the step, and checks the invariants and limits. If it gives false, the row has been rolled
  // back and error() says why.
  bool Conclude() { return ConcludeIfOnlyScalarsChanged() || ConcludeInFull(); }
  // Rolls back a step that Conclude accepted, as if Conclude had failed with `error`.
  void Reject(absl::Status error);
  // Undoes a step that has been concluded, for a dry run.
  void Discard() { context_.Rollback(); }
  // Call this after a failed Conclude when there is no client to give the error to, as for a timer.
  // It goes to the machine's fault state, or else marks the instance as faulted. It cannot fail,
  // and the timer that caused the step is no longer due afterwards.
  void ConcludeAsFault();
  // Like ConcludeAsFault, but never tries the fault state.
  void ConcludeAsFrozen();

  const absl::Status& error() const { return error_; }
  Impact impact() const { return impact_; }
  // Whether the concluded step stored or dropped a string, an array or an object in a variable.
  bool changed_heap() const { return changed_heap_; }
  bool deleted() const { return deleted_; }
  const Cause& cause() const { return cause_; }
  const StepContext& context() const { return context_; }
  void set_input(Value input) { cause_.input = std::move(input); }
  Value& trace() { return context_.mutable_trace(); }
  void set_wall_offset(Micros offset) { context_.set_wall_offset(offset); }
  void set_probe(Probe* probe) { context_.set_probe(probe); }
  void set_explainer(StepContext::Explainer explainer, Trail* trail = nullptr) {
    context_.set_explainer(std::move(explainer), trail);
  }

 private:
  void ForgetStep() {
    tags_.Reset();
    cause_.Set(Cause::Kind::kTick, kNone, {}, {}, {});
    deleted_ = false;
    always_visible_ = false;
    changed_heap_ = false;
  }
  // A short cut for most ticks and inputs. It gives false, having done nothing, for any other step.
  bool ConcludeIfOnlyScalarsChanged();
  bool ConcludeInFull();
  // Records the task as the step's cause. Fails the step, and gives nothing, unless the task is
  // pending and the instance is running.
  std::optional<PendingTask> FindPendingTask(int64_t task_id);
  bool FitEvent();
  void DeliverPosted();
  const Calendar& CalendarOf(int timer) const;
  void DropFailedTimer();
  void TellFamilyOfEnd();
  bool is_restart() const {
    return cause_.kind == Cause::Kind::kControl &&
           cause_.symbol == static_cast<int>(Control::kRestart);
  }
  void ReactToVariables(bool has_changed = false) {
    // A frozen instance sees its new variables when it resumes.
    if (context_.row().status() == RunStatus::kRunning && !context_.failed() &&
        machine_->ReactsToVariables() &&
        (has_changed || CompareRows(context_.before(), context_.row()) != Impact::kNothing)) {
      machine_->Step({Input::Kind::kVariables}, context_);
    }
  }
  void NoteVariablesGiven(const Value& variables);
  void RecordImpact();
  void CheckValues();

  const Machine* machine_ = nullptr;
  StepContext context_;
  Cause cause_;
  Impact impact_ = Impact::kNothing;
  bool deleted_ = false;
  // Publish the step even if the row did not change.
  bool always_visible_ = false;
  bool changed_heap_ = false;
  bool migrates_finished_ = false;  // Only for a migration: the instance had finished before it.
  TagDriver tags_;
  absl::Status error_;
};

inline bool Stepper::ConcludeIfOnlyScalarsChanged() {
  const RowView row = context_.row();
  const RowView before = context_.before();
  const Layout& layout = row.layout();
  const auto words_differ = [&](int begin, int end) {
    return std::memcmp(row.words() + begin, before.words() + begin,
                       (end - begin) * sizeof(uint64_t)) != 0;
  };
  if (!context_.effects().empty() || !context_.messages().empty() || context_.failed() ||
      machine_->checks_every_step() || deleted_ || always_visible_ || cause_.data.on_heap() ||
      row.status() != RunStatus::kRunning || words_differ(0, layout.engine_word)) {
    return false;
  }
  const Value* values = &row.variable(0);
  const Value* old_values = &before.variable(0);
  Impact impact = Impact::kNothing;
  for (int slot = layout.row_words - layout.values_word - 1; slot >= 0; --slot) {
    const Value& value = values[slot];
    if (value.bits() == old_values[slot].bits()) continue;
    if (old_values[slot].on_heap() || (std::isnan(value.number()) && !value.is_bool()))
      return false;
    if (value.number() == old_values[slot].number()) continue;  // 0 and -0.
    impact = slot < layout.hidden_slot      ? Impact::kVariables
             : slot < layout.transient_slot ? Impact::kHidden
                                            : Impact::kTransient;
  }
  const bool may_be_hidden = impact < Impact::kHidden;
  impact_ = may_be_hidden && words_differ(layout.engine_word, layout.values_word) ? Impact::kHidden
                                                                                  : impact;
  return true;
}

// A message that says why an event was not applied, and which events the instance handles.
std::string ExplainOutcome(const Machine& machine, const StepContext& step, absl::string_view event,
                           Outcome outcome);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_LIFECYCLE_STEPPER_H_
