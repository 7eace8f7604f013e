// A machine that runs inside an instance of another. Its row is packed into one hidden variable of
// the parent, so it is stored and rolled back with it. One timer of the parent stands for its
// earliest, and one task of the parent for each of its remote tasks.
#ifndef STATEHIVE_ENGINE_LIFECYCLE_CHILD_H_
#define STATEHIVE_ENGINE_LIFECYCLE_CHILD_H_

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "engine/lifecycle/stepper.h"

namespace statehive {

class Child {
 public:
  struct Result {
    RunStatus status = RunStatus::kAbsent;
    Outcome outcome = Outcome::kApplied;
    // Its actions and its messages to other instances have gone out as the parent's. These are the
    // rest: the messages whose data is an array, which no other instance could take.
    std::vector<Message> to_parent;
    Value variables;  // An object of the public ones, once it has succeeded.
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
  // Whether `input` is for its timer or one of its tasks.
  bool Owns(const Input& input) const;
  // Fails when the running child was packed by a version in which it had another shape.
  absl::Status Validate(RowView parent) const;

  // Drops it without running it, once its state is gone.
  void Forget(StepContext& parent) const { parent.Assign(packed_->slot, Value()); }

  // `id` is what the child knows itself by. All but Start need a running child.
  Result Start(StepContext& parent, absl::string_view id, const Value& variables) const;
  // For kEvent, kTick, kStop, and what it owns.
  Result Step(StepContext& parent, absl::string_view id, const Input& input,
              const Event& event) const;

 private:
  Result Run(StepContext& parent, absl::string_view id,
             absl::FunctionRef<Outcome(Stepper&)> operation) const;
  // False when the packed row is damaged.
  bool Unpack(const StepContext& parent, MutableRow row) const;
  void Pack(RowView row, StepContext& parent) const;
  void MirrorTasks(RowView before, RowView after, StepContext& parent) const;
  void CompleteTask(Stepper& stepper, const Input& input, const Value& output) const;

  std::shared_ptr<const Machine> machine_;
  Value shape_;  // A digest of its layout.
  const VariableRef* packed_;
  int timer_ = kNone;
  std::vector<const Task*> proxy_tasks_;  // By the child's task; null for one that is not remote.
};

// How far pauses have put off `timer` since it was armed for `deadline`. It may have just fired.
Micros Postponement(const StepContext& context, int timer, Micros deadline);
// Arms `timer` for `deadline`, or cancels it for kNever. One that is right keeps its turn.
void SetDeadline(MutableRow row, int timer, Micros deadline);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_LIFECYCLE_CHILD_H_
