#include "engine/row/rare_fields.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace statehive {
namespace {

constexpr auto kTasksIndex = static_cast<size_t>(RareField::kTasks);

Value PackTask(const PendingTask& task) {
  Value packed = Value::Array({Value::Number(static_cast<double>(task.id)),
                               Value::Number(task.task), task.input, task.claimed_by});
  if (task.first_id != task.id || task.trace.is_string()) {
    packed.Append(Value::Number(task.attempt));
    packed.Append(Value::Number(static_cast<double>(task.first_id)));
  }
  if (task.trace.is_string()) packed.Append(task.trace);
  return packed;
}

bool IsCount(const Value& value) { return value.is_number() && std::abs(value.number()) <= 0x1p53; }

bool IsWellFormedParent(const Value& link) {
  const absl::Span<const Value> parts = link.items();
  return link.is_undefined() || (parts.size() == 4 && parts[0].is_string() &&
                                 std::ranges::all_of(parts.subspan(1), IsCount));
}

bool IsWellFormedPostbox(const Value& postbox) {
  const auto is_entry = [](const Value& entry) {
    const absl::Span<const Value> parts = entry.items();
    return parts.size() == 5 && IsCount(parts[0]) && IsCount(parts[1]) &&
           (parts[2].is_string() || parts[3].is_string());
  };
  const auto is_bucket = [&](const Value& bucket) {
    return bucket.is_array() && std::ranges::all_of(bucket.items(), is_entry);
  };
  const absl::Span<const Value> parts = postbox.items();
  return postbox.is_undefined() || (parts.size() > 2 && IsCount(parts[0]) && IsCount(parts[1]) &&
                                    std::ranges::all_of(parts.subspan(2), is_bucket));
}

bool IsWellFormedTask(const Value& entry, const Layout& layout) {
  const absl::Span<const Value> parts = entry.items();
  const bool is_repeated = parts.size() >= 6 && IsCount(parts[4]) && parts[4].number() >= 1 &&
                           parts[4].number() < INT32_MAX && IsCount(parts[5]);
  return (parts.size() == 4 || is_repeated) && parts[0].is_number() && parts[1].is_number() &&
         parts[1].number() >= 0 && parts[1].number() < static_cast<double>(layout.tasks.size());
}

}  // namespace

const Value& GetRareFieldOf(const Value& rare_fields, RareField field) {
  const absl::Span<const Value> fields = rare_fields.items();
  const auto index = static_cast<size_t>(field);
  return index < fields.size() ? fields[index] : kUnsetField;
}

int64_t GetRareInteger(RowView row, RareField field) {
  const Value& value = GetRareField(row, field);
  return value.is_number() ? static_cast<int64_t>(value.number()) : 0;
}

void SetRareField(Value& rare_fields, RareField field, Value value) {
  const auto index = static_cast<size_t>(field);
  if (value.is_undefined() && index >= rare_fields.items().size()) return;
  if (!rare_fields.is_array()) rare_fields = Value::Array(std::vector<Value>(index + 1));
  while (rare_fields.items().size() <= index) rare_fields.Append(Value());
  rare_fields.SetItem(index, std::move(value));
  while (!rare_fields.items().empty() && rare_fields.items().back().is_undefined()) {
    rare_fields.EraseItem(rare_fields.items().size() - 1);
  }
  if (rare_fields.items().empty()) rare_fields = Value();
}

bool DifferOnlyInSequences(RowView a, RowView b) {
  const auto count = [](RowView row) {
    return row.variable(Layout::kRareFieldsSlot).items().size();
  };
  for (size_t index = 0; index < std::max(count(a), count(b)); ++index) {
    const auto field = static_cast<RareField>(index);
    if (field != RareField::kSequences && GetRareField(a, field) != GetRareField(b, field))
      return false;
  }
  return true;
}

size_t GrowingRareBytes(RowView row) {
  using enum RareField;
  size_t bytes = 0;
  for (const RareField field : {kTasks, kOtherVariables, kChildren, kRetries, kPostbox}) {
    if (const Value& value = GetRareField(row, field); value.on_heap()) bytes += value.byte_size();
  }
  return bytes;
}

std::vector<PendingTask> PendingTasks(RowView row, RareField list) {
  std::vector<PendingTask> tasks;
  for (const Value& entry : GetRareField(row, list).items()) {
    const absl::Span<const Value> parts = entry.items();
    tasks.push_back({static_cast<int64_t>(parts[0].number()), static_cast<int>(parts[1].number()),
                     parts[2], parts[3]});
    if (parts.size() == 4) continue;
    tasks.back().attempt = static_cast<int>(parts[4].number());
    tasks.back().first_id = static_cast<int64_t>(parts[5].number());
    if (parts.size() > 6) tasks.back().trace = parts[6];
  }
  return tasks;
}

void SetPendingTasks(Value& rare_fields, const std::vector<PendingTask>& tasks, RareField list) {
  std::vector<Value> entries;
  entries.reserve(tasks.size());
  for (const PendingTask& task : tasks) entries.push_back(PackTask(task));
  SetRareField(rare_fields, list, entries.empty() ? Value() : Value::Array(std::move(entries)));
}

void AddPendingTask(Value& rare_fields, const PendingTask& task) {
  if (rare_fields.items().size() <= kTasksIndex ||
      rare_fields.items()[kTasksIndex].is_undefined()) {
    return SetPendingTasks(rare_fields, {task});
  }
  rare_fields.UpdateItem(kTasksIndex, [&](Value& entries) { entries.Append(PackTask(task)); });
}

void RemovePendingTask(Value& rare_fields, size_t position) {
  if (rare_fields.items()[kTasksIndex].items().size() == 1) return SetPendingTasks(rare_fields, {});
  rare_fields.UpdateItem(kTasksIndex, [&](Value& entries) { entries.EraseItem(position); });
}

int PendingPosition(RowView row, int task) {
  const absl::Span<const Value> entries = GetRareField(row, RareField::kTasks).items();
  const auto* found = std::ranges::find(entries, task, [](const Value& entry) {
    return static_cast<int>(entry.items()[1].number());
  });
  return found == entries.end() ? kNone : static_cast<int>(found - entries.begin());
}

int64_t PendingTaskId(RowView row, int task) {
  const int position = PendingPosition(row, task);
  if (position == kNone) return 0;
  const Value& entry = GetRareField(row, RareField::kTasks).items()[position];
  return static_cast<int64_t>(entry.items()[0].number());
}

void VisitTaskChanges(RowView before, RowView after, int64_t completed_id,
                      absl::FunctionRef<void(const PendingTask&)> on_start,
                      absl::FunctionRef<void(const PendingTask&)> on_cancel) {
  constexpr int kSlot = Layout::kRareFieldsSlot;
  if (before.variable(kSlot).bits() == after.variable(kSlot).bits()) return;
  const std::vector<PendingTask> old_tasks = PendingTasks(before);
  const std::vector<PendingTask> tasks = PendingTasks(after);
  for (const PendingTask& task : old_tasks) {
    if (task.id != completed_id &&
        !std::ranges::binary_search(tasks, task.id, {}, &PendingTask::id))
      on_cancel(task);
  }
  const bool resumed = IsFrozen(before.status()) && after.status() == RunStatus::kRunning;
  for (const PendingTask& task : tasks) {
    const bool is_old = std::ranges::binary_search(old_tasks, task.id, {}, &PendingTask::id);
    if (!is_old || (resumed && task.claimed_by.is_undefined())) on_start(task);
  }
}

bool IsWellFormed(RowView row) {
  const Layout& layout = row.layout();
  const int state_count = static_cast<int>(layout.states.size());
  bool sound = static_cast<int>(row.status()) < kRunStatusCount &&
               row.FirstActive(state_count, 64 * layout.state_words) == kNone;
  for (int position = 0; position < layout.timer_capacity; ++position) {
    sound = sound && row.words()[layout.timers_word + 2 * position + 1] <= layout.timers.size();
  }
  if (row.variable(Layout::kRareFieldsSlot).is_undefined()) return sound;
  const auto is_task = [&](const Value& entry) { return IsWellFormedTask(entry, layout); };
  return sound && std::ranges::all_of(GetRareField(row, RareField::kTasks).items(), is_task) &&
         std::ranges::all_of(GetRareField(row, RareField::kRetries).items(), is_task) &&
         IsWellFormedParent(GetRareField(row, RareField::kParent)) &&
         IsWellFormedPostbox(GetRareField(row, RareField::kPostbox)) &&
         std::ranges::all_of(GetRareField(row, RareField::kChildren).members(),
                             [](const Value::Member& child) { return IsCount(child.value); });
}

bool HasPendingTask(RowView row, absl::string_view public_name) {
  return std::ranges::any_of(GetRareField(row, RareField::kTasks).items(), [&](const Value& entry) {
    const auto task = static_cast<size_t>(entry.items()[1].number());
    return row.layout().tasks[task].public_name == public_name;
  });
}

}  // namespace statehive
