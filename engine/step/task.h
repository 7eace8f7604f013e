// A task is work that lasts while a state is active. Every engine drives tasks through this
// interface.
#ifndef STATEHIVE_ENGINE_STEP_TASK_H_
#define STATEHIVE_ENGINE_STEP_TASK_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/step/constructs.h"

namespace statehive {

// The numbers are stored; 0 stands for a task that has not begun.
enum class TaskStatus : uint8_t { kRunning = 1, kSucceeded = 2, kFailed = 3 };

class Describable;
class TaskNode;
struct Input;

// How a remote task is tried again after an attempt fails.
struct RetryPolicy {
  // The wait after the attempt with this number.
  Micros DelayAfter(int attempt, StepContext& context) const;

  int attempts = 1;  // Counts the first.
  Delay delay{kSecond};
  double factor = 1;
  Delay max_delay{kMaxDuration};
  // Each wait is longer or shorter by up to `jitter`, plus this share of itself.
  Delay jitter;
  double jitter_share = 0;
};

// Immutable: what differs between instances is in the row.
class Task {
 public:
  virtual ~Task() = default;

  virtual TaskStatus Enter(StepContext& context) const = 0;
  virtual TaskStatus Tick(StepContext&) const { return TaskStatus::kRunning; }
  virtual void Completed(StepContext&) const {}
  virtual void Exit(StepContext&) const {}
  // Cancels the task's timers and withdraws it from workers, once it has a result or its state is
  // exited.
  virtual void Settle(StepContext& context) const;
  // For a task that embeds a definition. It receives that definition's timers and task results in
  // place of the machine, and kAdopt after a migration.
  virtual TaskStatus Receive(const Input&, StepContext&) const { return TaskStatus::kRunning; }

  // For an Outline: what the task does, if its name does not say, and the definition that it runs.
  virtual std::string Summary() const { return ""; }
  virtual const Describable* Embedded() const { return nullptr; }

  // Engines call these instead of Enter, Tick and Exit. They also handle the timeout, record the
  // result and settle the task.
  TaskStatus Begin(StepContext& context) const;
  TaskStatus Advance(StepContext& context) const {
    const TaskStatus status = Tick(context);
    if (status == TaskStatus::kRunning) return status;
    context.NoteResult(index, status == TaskStatus::kFailed);
    Settle(context);
    return status;
  }
  void End(StepContext& context) const;

  int index = kNone;  // In Layout::tasks.
  bool ticks = false;
  bool remote = false;
  int wait_timer = kNone;
  int lease_timer = kNone;
  int timeout_timer = kNone;
  Delay timeout;
  int retry_timer = kNone;  // Armed between two attempts.
  RetryPolicy retry;
  int attempt_timer = kNone;  // Armed from the claim on.
  Delay attempt_timeout;
  const VariableRef* output = nullptr;
  const Task* owner = nullptr;  // The embedding task, if this task is in an embedded definition.
};

struct InlineTaskCode {
  const Program* enter = nullptr;
  const Program* tick = nullptr;
  const Program* completed = nullptr;
  const Program* exit = nullptr;
  Conditions succeed_if;
  Conditions fail_if;
};

std::unique_ptr<Task> MakeWaitTask(Delay delay);
std::unique_ptr<Task> MakeInlineTask(InlineTaskCode code);
std::unique_ptr<Task> MakeRemoteTask(Template input);
// `data_slots` are zeroed each time the task is entered.
std::unique_ptr<Task> MakeNodeTask(std::string name, std::unique_ptr<TaskNode> node,
                                   std::vector<int> data_slots);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_STEP_TASK_H_
