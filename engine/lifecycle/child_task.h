// Runs a statechart or a state tree as a task of another machine.
#ifndef STATEHIVE_ENGINE_LIFECYCLE_CHILD_TASK_H_
#define STATEHIVE_ENGINE_LIFECYCLE_CHILD_TASK_H_

#include <optional>
#include <utility>

#include "engine/lifecycle/child.h"
#include "engine/step/task.h"

namespace statehive {

class ChildTask final : public Task {
 public:
  // `input` computes the child's initial variables.
  ChildTask(Child child, Template input) : child_(std::move(child)), input_(std::move(input)) {
    ticks = child_.machine().parts().ticks;
  }

  TaskStatus Enter(StepContext& context) const override;
  TaskStatus Tick(StepContext& context) const override;
  void Settle(StepContext& context) const override;
  TaskStatus Receive(const Input& input, StepContext& context) const override;
  const Describable* Embedded() const override { return &child_.machine(); }

  const Child& child() const { return child_; }
  // Offers the current event to the child. Gives nothing if the child has no transition for it.
  std::optional<TaskStatus> Offer(StepContext& context) const;

 private:
  TaskStatus Conclude(const Child::Result& result, StepContext& context) const;

  Child child_;
  Template input_;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_LIFECYCLE_CHILD_TASK_H_
