#include "engine/lifecycle/child.h"

#include <xxhash.h>

#include <algorithm>
#include <cstring>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "engine/row/limits.h"
#include "engine/step/family.h"
#include "engine/step/postbox.h"

namespace statehive {
namespace {

// A packed row is an array: the digest of the child's layout, the row's plain words in base 64,
// then the row's values.
constexpr size_t kPackedShape = 0;
constexpr size_t kPackedWords = 1;
constexpr size_t kPackedValues = 2;

// In units of the parent's step budget.
constexpr int64_t kChildStepCost = 20;

// A digest of `layout`, which tells whether another version can read a packed row.
Value ShapeOf(const Layout& layout) {
  std::string text =
      absl::StrCat(layout.values_word, ";", absl::StrJoin(layout.variables.names(), ","));
  for (int state = 0; state < layout.paths.size(); ++state) {
    absl::StrAppend(&text, ";", layout.paths[state], ",", layout.states[state].parent,
                    layout.states[state].parallel ? "p" : "");
  }
  const auto append = [&](const auto& entries) {
    for (const auto& entry : entries) absl::StrAppend(&text, ";", entry.state, ",", entry.name);
  };
  append(layout.timers);
  append(layout.tasks);
  append(layout.slots);
  return Value::Number(static_cast<double>(XXH3_64bits(text.data(), text.size()) >> 11));
}

// Republishes the child's actions and messages as the parent's.
void PassOnEffects(const StepContext& child, StepContext& parent, Child::Result& result) {
  auto next_value = child.effect_values().begin();
  for (const Effect& effect : child.effects()) {
    if (effect.kind == Effect::Kind::kEnter) {
      parent.Reach(&child.layout().states[effect.symbol]);
    } else if (effect.kind == Effect::Kind::kAction) {
      parent.Emit(Value::String(child.layout().actions[effect.symbol]), Value());
    } else if (effect.kind == Effect::Kind::kActionWithValues) {
      parent.Emit(next_value[0], next_value[1]);
      next_value += 2;
    }
  }
  for (const Message& message : child.messages()) {
    if (message.data.is_array()) {
      result.to_parent.push_back(message);
    } else {
      parent.Send(message.to, message.name, message.data);
    }
  }
  if (child.is_volatile()) parent.MarkVolatile();
  if (child.deferred()) parent.MarkDeferred();
}

Value PackWithShape(const Value& shape, RowView row) {
  const Layout& layout = row.layout();
  const absl::string_view bytes(reinterpret_cast<const char*>(row.words()),
                                layout.values_word * sizeof(uint64_t));
  std::vector<Value> items = {shape, Value::String(absl::Base64Escape(bytes))};
  for (int slot = 0; slot < layout.variables.size(); ++slot) items.push_back(row.variable(slot));
  return Value::Array(std::move(items));
}

}  // namespace

bool UnpackChildRow(const Value& packed, MutableRow row) {
  const absl::Span<const Value> parts = packed.items();
  std::string bytes;
  const Layout& layout = row.layout();
  if (parts.size() != kPackedValues + layout.variables.size() || !parts[kPackedWords].is_string() ||
      !absl::Base64Unescape(parts[kPackedWords].string(), &bytes) ||
      bytes.size() != layout.values_word * sizeof(uint64_t)) {
    return false;
  }
  std::memcpy(row.words(), bytes.data(), bytes.size());
  std::ranges::copy(parts.subspan(kPackedValues), row.values());
  return IsWellFormed(row);
}

void RepackChildRow(RowView row, Value& packed) {
  packed = PackWithShape(packed.items()[kPackedShape], row);
}

Child::Child(std::shared_ptr<const Machine> machine, ParentParts parts)
    : machine_(std::move(machine)),
      shape_(ShapeOf(machine_->layout())),
      packed_(parts.packed_row),
      timer_(parts.timer),
      proxy_tasks_(std::move(parts.proxy_tasks)) {}

bool Child::Owns(const Input& input) const {
  if (input.kind == Input::Kind::kTimer) return input.index == timer_;
  return (input.kind == Input::Kind::kTaskSucceeded || input.kind == Input::Kind::kTaskFailed) &&
         std::ranges::any_of(proxy_tasks_, [&](const Task* task) {
           return task != nullptr && task->index == input.index;
         });
}

absl::Status Child::Validate(RowView parent) const {
  const absl::Span<const Value> packed = parent.variable(packed_->slot).items();
  if (!IsRunning(parent) || (!packed.empty() && packed[kPackedShape] == shape_)) {
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError(
      "a running child has other states, variables, timers or tasks in the new version; let it end "
      "first");
}

Child::Result Child::Start(StepContext& parent, absl::string_view id,
                           const Value& variables) const {
  std::optional<int64_t> seed;
  if (machine_->parts().random_slot != kNone)
    seed = static_cast<int64_t>(parent.NextRandom() * 0x1p53);
  Forget(parent);
  return Run(parent, id, [&](Stepper& stepper) {
    stepper.Create(variables, seed, /*floor=*/0);
    return Outcome::kApplied;
  });
}

Child::Result Child::Step(StepContext& parent, absl::string_view id, const Input& input,
                          const Event& event) const {
  return Run(parent, id, [&](Stepper& stepper) {
    if (input.kind == Input::Kind::kEvent)
      return stepper.SendEvent(event.name, event.data, event.sender);
    if (input.kind == Input::Kind::kTick) {
      stepper.Tick(parent.dt_seconds());
    } else if (input.kind == Input::Kind::kStop) {
      stepper.Apply(Control::kStop, "");
    } else if (input.kind != Input::Kind::kTimer) {
      CompleteTask(stepper, input, event.data);
    } else if (stepper.context().row().armed(0).timer != kNone) {
      stepper.FireNextTimer(std::nullopt);
    }
    return Outcome::kApplied;
  });
}

void Child::CompleteTask(Stepper& stepper, const Input& input, const Value& output) const {
  for (const PendingTask& pending : PendingTasks(stepper.context().row())) {
    if (proxy_tasks_[pending.task]->index != input.index) continue;
    stepper.CompleteTask(pending.id, input.kind == Input::Kind::kTaskFailed, output,
                         input.no_retry);
  }
}

Child::Result Child::Run(StepContext& parent, absl::string_view id,
                         absl::FunctionRef<Outcome(Stepper&)> operation) const {
  const Layout& layout = machine_->layout();
  if (parent.failed() || !parent.Spend(kChildStepCost + layout.row_words / 4)) return {};
  OwnedRow storage;
  const MutableRow row = storage.Reset(layout);
  if (IsRunning(parent.row()) && !Unpack(parent, row)) {
    parent.Fail(absl::DataLossError("the stored state of a child machine is damaged"));
    return {};
  }
  const int64_t last_task_id = GetRareInteger(parent.row(), RareField::kLastTaskId);
  if (!proxy_tasks_.empty() && last_task_id > GetRareInteger(row, RareField::kLastTaskId)) {
    SetRareField(row.values()[Layout::kRareFieldsSlot], RareField::kLastTaskId,
                 Value::Number(static_cast<double>(last_task_id)));
  }
  Stepper stepper;
  stepper.set_wall_offset(parent.wall_offset());
  stepper.set_probe(parent.probe());
  if (parent.observed()) {
    StepContext::Explainer explainer;
    if (parent.explaining()) {
      explainer = [&](absl::string_view line) { parent.Explain(absl::StrCat("child: ", line)); };
    }
    stepper.set_explainer(std::move(explainer), parent.trail());
    // Reach the child itself first: that marks where a rollback of the parent cuts the trail, so
    // the rollback also forgets what the child reaches.
    parent.Reach(machine_.get());
  }
  stepper.Begin(*machine_, row.words(), id, parent.now());
  Result result{.outcome = operation(stepper)};
  if (!stepper.Conclude()) {
    parent.Fail(absl::Status(stepper.error().code(),
                             absl::StrCat("in a child: ", stepper.error().message())));
    return {};
  }
  const StepContext& child = stepper.context();
  parent.Spend(Environment::kStepBudget - child.budget_left());
  // A child that faults or expires counts as failed, since no client can resume or recreate it.
  if (row.status() == RunStatus::kFaulted || stepper.deleted()) row.set_status(RunStatus::kFailed);
  result.status = row.status();
  if (result.status == RunStatus::kSucceeded) result.variables = PublicVariablesOf(row);
  PassOnEffects(child, parent, result);
  MirrorTasks(child.before(), row, parent);
  Pack(row, parent);
  return result;
}

bool Child::Unpack(const StepContext& parent, MutableRow row) const {
  if (!UnpackChildRow(parent.variable(packed_->slot), row)) return false;
  if (timer_ != kNone) row.ShiftTimers(Postponement(parent, timer_, row.next_deadline()));
  return true;
}

void Child::Pack(RowView row, StepContext& parent) const {
  const bool running = row.status() == RunStatus::kRunning;
  if (timer_ != kNone) SetDeadline(parent.row(), timer_, running ? row.next_deadline() : kNever);
  Value packed = running ? PackWithShape(shape_, row) : Value();
  parent.Fail(CheckValueLimits(packed));
  parent.Assign(packed_->slot, std::move(packed));
}

void Child::MirrorTasks(RowView before, RowView after, StepContext& parent) const {
  const std::vector<PendingTask> old_tasks = PendingTasks(before);
  std::vector<PendingTask> tasks;
  if (after.status() == RunStatus::kRunning) tasks = PendingTasks(after);
  const auto lacks = [](const std::vector<PendingTask>& list, const PendingTask& task) {
    return std::ranges::count(list, task.id, &PendingTask::id) == 0;
  };
  for (const PendingTask& task : old_tasks) {
    if (lacks(tasks, task)) proxy_tasks_[task.task]->Settle(parent);
  }
  for (const PendingTask& task : tasks) {
    if (!lacks(old_tasks, task)) continue;
    // The proxy gets the same id, so that `first_id` is one that workers have seen.
    parent.SetRare(RareField::kLastTaskId, Value::Number(static_cast<double>(task.id - 1)));
    parent.StartTask(proxy_tasks_[task.task]->index, task.input, task.attempt, task.first_id);
  }
}

}  // namespace statehive
