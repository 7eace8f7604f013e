#include "server/machine/annex.h"

#include <algorithm>
#include <utility>

namespace statehive {
namespace {

constexpr auto kTasksIndex = static_cast<size_t>(AnnexField::kTasks);

Value PackTask(const PendingTask& task) {
  return Value::Array({Value::Number(static_cast<double>(task.id)), Value::Number(task.task),
                       task.input, task.claimed_by});
}

bool IsWellFormedTask(const Value& entry, const Layout& layout) {
  const absl::Span<const Value> parts = entry.items();
  return parts.size() == 4 && parts[0].is_number() && parts[1].is_number() &&
         parts[1].number() >= 0 && parts[1].number() < static_cast<double>(layout.tasks.size());
}

}  // namespace

const Value& GetAnnexField(RowView row, AnnexField field) {
  static const Value kUnset;
  const absl::Span<const Value> fields = row.variable(Layout::kAnnexSlot).items();
  const auto index = static_cast<size_t>(field);
  return index < fields.size() ? fields[index] : kUnset;
}

int64_t GetAnnexInteger(RowView row, AnnexField field) {
  const Value& value = GetAnnexField(row, field);
  return value.is_number() ? static_cast<int64_t>(value.number()) : 0;
}

void SetAnnexField(Value& annex, AnnexField field, Value value) {
  const auto index = static_cast<size_t>(field);
  if (value.is_undefined() && index >= annex.items().size()) return;
  if (!annex.is_array()) annex = Value::Array();
  while (annex.items().size() <= index) annex.Append(Value());
  annex.SetItem(index, std::move(value));
  while (!annex.items().empty() && annex.items().back().is_undefined()) {
    annex.EraseItem(annex.items().size() - 1);
  }
  if (annex.items().empty()) annex = Value();
}

std::vector<PendingTask> PendingTasks(RowView row) {
  std::vector<PendingTask> tasks;
  for (const Value& entry : GetAnnexField(row, AnnexField::kTasks).items()) {
    const absl::Span<const Value> parts = entry.items();
    tasks.push_back({static_cast<int64_t>(parts[0].number()), static_cast<int>(parts[1].number()),
                     parts[2], parts[3]});
  }
  return tasks;
}

void SetPendingTasks(Value& annex, const std::vector<PendingTask>& tasks) {
  std::vector<Value> entries;
  entries.reserve(tasks.size());
  for (const PendingTask& task : tasks) entries.push_back(PackTask(task));
  SetAnnexField(annex, AnnexField::kTasks,
                entries.empty() ? Value() : Value::Array(std::move(entries)));
}

void AddPendingTask(Value& annex, const PendingTask& task) {
  if (annex.items().size() <= kTasksIndex || annex.items()[kTasksIndex].is_undefined()) {
    return SetPendingTasks(annex, {task});
  }
  annex.UpdateItem(kTasksIndex, [&](Value& entries) { entries.Append(PackTask(task)); });
}

void RemovePendingTask(Value& annex, size_t position) {
  if (annex.items()[kTasksIndex].items().size() == 1) return SetPendingTasks(annex, {});
  annex.UpdateItem(kTasksIndex, [&](Value& entries) { entries.EraseItem(position); });
}

int PendingPosition(RowView row, int task) {
  const absl::Span<const Value> entries = GetAnnexField(row, AnnexField::kTasks).items();
  const auto* found = std::ranges::find(entries, task, [](const Value& entry) {
    return static_cast<int>(entry.items()[1].number());
  });
  return found == entries.end() ? kNone : static_cast<int>(found - entries.begin());
}

int64_t PendingTaskId(RowView row, int task) {
  const int position = PendingPosition(row, task);
  if (position == kNone) return 0;
  const Value& entry = GetAnnexField(row, AnnexField::kTasks).items()[position];
  return static_cast<int64_t>(entry.items()[0].number());
}

bool IsWellFormed(RowView row) {
  const Layout& layout = row.layout();
  const int state_count = static_cast<int>(layout.states.size());
  bool sound = static_cast<int>(row.status()) < kRunStatusCount &&
               row.FirstActive(state_count, 64 * layout.state_words) == kNone;
  for (int position = 0; position < layout.timer_capacity; ++position) {
    sound = sound && row.words()[layout.timers_word + 2 * position + 1] <= layout.timers.size();
  }
  return sound &&
         std::ranges::all_of(GetAnnexField(row, AnnexField::kTasks).items(),
                             [&](const Value& entry) { return IsWellFormedTask(entry, layout); });
}

bool HasPendingTask(RowView row, absl::string_view public_name) {
  return std::ranges::any_of(GetAnnexField(row, AnnexField::kTasks).items(),
                             [&](const Value& entry) {
                               const auto task = static_cast<size_t>(entry.items()[1].number());
                               return row.layout().tasks[task].public_name == public_name;
                             });
}

}  // namespace statehive
