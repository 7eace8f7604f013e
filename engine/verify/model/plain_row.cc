#include "engine/verify/model/plain_row.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "engine/base/check.h"
#include "engine/lifecycle/child.h"
#include "engine/row/rare_fields.h"
#include "engine/step/postbox.h"

namespace statehive::verify {
namespace {

Value WholeNumber(int64_t number) { return Value::Number(static_cast<double>(number)); }

// The hidden variable that lists SCXML's delayed sends, each with its deadline first; or kNone.
int SlotOfDelayedSends(const Layout& layout) {
  return layout.variables.Find(absl::string_view("\0delayed", 8));
}

void UpdateChildRows(const Machine& machine, MutableRow row,
                     absl::FunctionRef<void(const Machine&, MutableRow)> update) {
  for (const auto& [variable, child] : machine.parts().packed_children) {
    Value& packed = row.values()[variable->slot];
    if (!packed.is_array()) continue;
    OwnedRow owned;
    Check(UnpackChildRow(packed, owned.Reset(child->layout())), "a step packs children whole");
    update(*child, owned.row());
    RepackChildRow(owned.view(), packed);
  }
}

// In one bucket, and numbered in order. See engine/step/postbox.h.
void SetPostbox(MutableRow row, const std::vector<Posted>& list) {
  if (list.empty()) return;
  Value bucket = Value::Array();
  for (const Posted& posted : list) {
    bucket.Append(Value::Array({WholeNumber(posted.due), WholeNumber(std::ssize(bucket.items())),
                                posted.id, posted.name, posted.data}));
  }
  const Value count = WholeNumber(std::ssize(list));
  SetRareField(row.values()[Layout::kRareFieldsSlot], RareField::kPostbox,
               Value::Array({count, count, bucket}));
}

// No step reads a task's input, or the order in which tasks began.
void MakeTasksPlain(MutableRow row, RareField list) {
  std::vector<PendingTask> tasks = PendingTasks(row, list);
  if (tasks.empty()) return;
  std::ranges::stable_sort(tasks, {}, &PendingTask::task);
  int64_t id = kFirstPlainId;
  for (PendingTask& task : tasks) {
    task.id = list == RareField::kTasks ? ++id : 0;
    task.first_id = task.attempt == 1 ? task.id : kFirstPlainId;
    task.input = Value();
  }
  SetPendingTasks(row.values()[Layout::kRareFieldsSlot], tasks, list);
}

}  // namespace

void MakePlain(const Machine& machine, MutableRow row, bool keeps_initial_variables) {
  const MachineParts& parts = machine.parts();
  row.set_revision(0);
  if (parts.random_slot != kNone) *row.word_slot(parts.random_slot) = 0;
  for (const Calendar& calendar : parts.calendars) {
    if (row.FindArmed(calendar.timer) == kNone) continue;
    *row.word_slot(calendar.due_slot) = kSomeday;
    row.Arm(calendar.timer, kSomeday);
  }
  if (Value& rare = row.values()[Layout::kRareFieldsSlot]; !rare.is_undefined()) {
    using enum RareField;
    for (const RareField field : {kLastTaskId, kSeed, kReason}) SetRareField(rare, field, Value());
    if (!keeps_initial_variables) SetRareField(rare, kInitialVariables, Value());
    MakeTasksPlain(row, kTasks);
    MakeTasksPlain(row, kRetries);
    SetPostbox(row, ListPosted(row));
  }
  if (parts.packed_children.empty()) return;
  // RowCodec leaves out the times of a row of its own, but a child's row is just a value to it.
  UpdateChildRows(machine, row, [](const Machine& child, MutableRow child_row) {
    MakePlain(child, child_row, /*keeps_initial_variables=*/true);
    child_row.words()[Layout::kTransitionTimeWord] = 0;
    for (size_t state = kRoot + 1; state < child.layout().states.size(); ++state)
      child_row.words()[child.layout().states[state].entered_word] = 0;
  });
}

void ReplaceDeadlines(const Machine& machine, MutableRow row,
                      absl::FunctionRef<Micros(Micros)> replace) {
  if (row.armed(0).timer == kNone) return;
  const Layout& layout = row.layout();
  std::vector<Posted> posted = ListPosted(row);
  for (Posted& entry : posted) entry.due = replace(entry.due);
  SetPostbox(row, posted);
  for (int position = 0; row.armed(position).deadline < kSomeday; ++position)
    row.words()[layout.timers_word + 2 * position] = replace(row.armed(position).deadline);
  if (const int slot = SlotOfDelayedSends(layout); slot != kNone) {
    Value& sends = row.values()[slot];
    for (size_t at = 0; at < sends.items().size(); ++at) {
      sends.UpdateItem(at, [&](Value& send) {
        send.SetItem(0, WholeNumber(replace(static_cast<Micros>(send.items()[0].number()))));
      });
    }
  }
  UpdateChildRows(machine, row, [&](const Machine& child, MutableRow child_row) {
    ReplaceDeadlines(child, child_row, replace);
  });
}

bool HasSharedTimers(const Machine& machine) {
  return machine.parts().postbox_timer != kNone || !machine.parts().packed_children.empty() ||
         SlotOfDelayedSends(machine.layout()) != kNone;
}

size_t CountDelayedEvents(RowView row) {
  const int slot = SlotOfDelayedSends(row.layout());
  return CountPosted(row) + (slot == kNone ? 0 : row.variable(slot).items().size());
}

}  // namespace statehive::verify
