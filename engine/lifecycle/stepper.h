// The life cycle that every kind of machine shares. A step is Begin, one operation, and Conclude,
// and it is all or nothing.
//
//   stepper.Begin(machine, words, "door-7", now);
//   const Outcome outcome = stepper.SendEvent("open", Value());
//   if (!stepper.Conclude()) return stepper.error();
//
// Not thread-safe: each worker has its own.
#ifndef STATEHIVE_ENGINE_LIFECYCLE_STEPPER_H_
#define STATEHIVE_ENGINE_LIFECYCLE_STEPPER_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "engine/lifecycle/impact.h"
#include "engine/lifecycle/run_status.h"
#include "engine/lifecycle/tag_driver.h"
#include "engine/lifecycle/task_routing.h"
#include "engine/migration/correspondence.h"
#include "engine/step/machine.h"

namespace statehive {

// The numbers of both are stored, and are those of the API.
enum class Control : uint8_t { kPause = 1, kResume = 2, kStop = 3, kRestart = 4, kDelete = 5 };
absl::string_view ControlName(Control control);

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
  Kind kind = Kind::kTick;
  int symbol = kNone;      // An event, timer or task of the layout, or a Control.
  absl::string_view name;  // Of an event that has no symbol.
  Value data;
  absl::string_view sender;
  int64_t completed_task_id = 0;
};

class Stepper {
 public:
  void Begin(const Machine& machine, uint64_t* words, absl::string_view id, Micros now) {
    machine_ = &machine;
    context_.Begin({machine.layout(), words}, id, now);
    context_.set_random_slot(machine.parts().random_slot);
    context_.set_watches(machine.parts().watches.get());
    const Systems* systems = machine.parts().systems.get();
    context_.set_tag_rules(systems != nullptr ? systems->rules.data() : nullptr);
    tags_.Reset();
    cause_ = {};
    deleted_ = false;
    always_visible_ = false;
    changed_heap_ = false;
  }

  // The row must be clear. Revisions and task ids go on from `floor`.
  void Create(const Value& variables, std::optional<int64_t> seed, int64_t floor);
  Outcome SendEvent(absl::string_view name, const Value& data, absl::string_view sender = {}) {
    // A timer's or a task's own event cannot be forged, or it would get round leases.
    const int symbol =
        absl::StartsWith(name, "xstate.") ? kNone : context_.layout().events.Find(name);
    cause_ = {Cause::Kind::kEvent, symbol, name, data, sender};
    if (context_.row().status() != RunStatus::kRunning)
      return RefuseInStatus(context_, "takes no events");
    context_.mutable_event() = {symbol, name, data, sender};
    if (!machine_->parts().children.empty() && OfferEventToChildren(*machine_, context_))
      return Outcome::kApplied;
    return machine_->Step({Input::Kind::kEvent}, context_);
  }
  // Tells a sender that its message found no taker. It is published whether or not it is handled.
  void ReportUndelivered(const Value& data, absl::string_view reason);
  void SetVariables(const Value& variables);
  // The tags are given by name. `blocked` is told of each that could not be added.
  Outcome ChangeTags(absl::Span<const Value> add, absl::Span<const Value> remove,
                     std::string& blocked);
  void ClaimTask(int64_t task_id, absl::string_view worker, Micros lease);
  void CompleteTask(int64_t task_id, bool failed, const Value& output);
  void Apply(Control control, absl::string_view reason);
  // The row must be clear; it takes over from `old`, which is of another version.
  void Migrate(RowView old, const Correspondence& matches, const Value& variables);
  // `tick_seconds` is given when a tick of that length is to follow at this very instant.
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

  // Checks the invariants and limits. When it gives false, the row is as Begin found it.
  bool Conclude();
  // Takes back a step that Conclude has passed, as if it had failed there.
  void Reject(absl::Status error);
  // Undoes a step that has been concluded, for a dry run.
  void Discard() { context_.Rollback(); }
  // Follows a Conclude that failed with no caller to tell: goes to the machine's fault state, or
  // else marks the instance as faulted. This cannot fail, and a timer that caused the step is no
  // longer due after it.
  void ConcludeAsFault();
  // The same, without trying the fault state.
  void ConcludeAsFrozen();

  const absl::Status& error() const { return error_; }
  Impact impact() const { return impact_; }
  // Whether the concluded step made or dropped a string or a container in a variable.
  bool changed_heap() const { return changed_heap_; }
  bool deleted() const { return deleted_; }
  const Cause& cause() const { return cause_; }
  const StepContext& context() const { return context_; }
  void set_wall_offset(Micros offset) { context_.set_wall_offset(offset); }
  void set_explainer(StepContext::Explainer explainer, Trail* trail = nullptr) {
    context_.set_explainer(std::move(explainer), trail);
  }

 private:
  // Sets the cause. Fails the step, and gives nothing, unless the task is pending and can be heard.
  std::optional<PendingTask> FindPendingTask(int64_t task_id);
  void Measure();
  void CheckValues();

  const Machine* machine_ = nullptr;
  StepContext context_;
  Cause cause_;
  Impact impact_ = Impact::kNothing;
  bool deleted_ = false;
  bool always_visible_ = false;
  bool changed_heap_ = false;
  TagDriver tags_;
  absl::Status error_;
};

// Says why an event was not applied, and what the instance would take.
std::string ExplainOutcome(const Machine& machine, RowView row, absl::string_view id,
                           absl::string_view event, Outcome outcome);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_LIFECYCLE_STEPPER_H_
