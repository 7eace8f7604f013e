// A machine that runs inside an instance of another machine. The child's row is packed into one
// hidden variable of the parent, so it is stored and rolled back with the parent. The parent has
// one timer for the child's earliest deadline, and a proxy task for each of the child's remote
// tasks.
#ifndef STATEHIVE_ENGINE_LIFECYCLE_CHILD_H_
#define STATEHIVE_ENGINE_LIFECYCLE_CHILD_H_

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "engine/lifecycle/stepper.h"

namespace statehive {

// Reads the value that holds a child's row. False when it is damaged.
bool UnpackChildRow(const Value& packed, MutableRow row);
// Replaces the row that `packed` holds.
void RepackChildRow(RowView row, Value& packed);

class Child {
 public:
  struct Result {
    RunStatus status = RunStatus::kAbsent;
    Outcome outcome = Outcome::kApplied;
    // The child's messages to its parent, which are told apart by having an array as their data.
    // Its other messages, and its actions, have already gone out as the parent's.
    std::vector<Message> to_parent;
    Value variables;  // An object of the child's public variables, once it has succeeded.
  };

  // What the parent's definition sets aside for the child. EmbedChild, in engine/build, makes it.
  struct ParentParts {
    const VariableRef* packed_row = nullptr;
    int timer = kNone;                     // kNone if the child has no timers.
    std::vector<const Task*> proxy_tasks;  // By the child's task; null for one that is not remote.
  };

  Child(std::shared_ptr<const Machine> machine, ParentParts parts);

  const Machine& machine() const { return *machine_; }
  bool IsRunning(RowView parent) const { return parent.variable(packed_->slot).is_array(); }
  // Whether `input` is for the child's timer or one of its proxy tasks.
  bool Owns(const Input& input) const;
  // Fails if the running child was packed by a version that gave it another layout.
  absl::Status Validate(RowView parent) const;

  // Discards the child without running its exit actions, for when its state no longer exists.
  void Forget(StepContext& parent) const { parent.Assign(packed_->slot, Value()); }

  // `id` is the child's `self`.
  Result Start(StepContext& parent, absl::string_view id, const Value& variables) const;
  // Steps a running child. Takes kEvent, kTick, kStop, and any input for which Owns is true.
  Result Step(StepContext& parent, absl::string_view id, const Input& input,
              const Event& event) const;

 private:
  Result Run(StepContext& parent, absl::string_view id,
             absl::FunctionRef<Outcome(Stepper&)> operation) const;
  // False when the packed row is damaged.
  bool Unpack(const StepContext& parent, MutableRow row) const;
  void Pack(RowView row, StepContext& parent) const;
  // Starts and withdraws the parent's proxy tasks to match the child's pending tasks.
  void MirrorTasks(RowView before, RowView after, StepContext& parent) const;
  void CompleteTask(Stepper& stepper, const Input& input, const Value& output) const;

  std::shared_ptr<const Machine> machine_;
  Value shape_;  // A digest of the child's layout.
  const VariableRef* packed_;
  int timer_ = kNone;
  std::vector<const Task*> proxy_tasks_;  // By the child's task; null for one that is not remote.
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_LIFECYCLE_CHILD_H_
