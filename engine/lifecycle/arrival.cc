#include "engine/lifecycle/arrival.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/lifecycle/child.h"

namespace statehive {
namespace {

bool IsPlausibleTime(Micros time) { return time >= 0 && time <= kLatestTime + kMaxDuration; }

bool HasSoundStates(RowView row) {
  bool sound = IsFinished(row.status()) || row.IsActive(kRoot);
  row.ForEachActive([&](int state) {
    sound = sound && (state == kRoot || (row.IsActive(row.layout().states[state].parent) &&
                                         IsPlausibleTime(row.entered_time(state))));
  });
  return sound;
}

bool HasSoundTimers(RowView row) {
  const Layout& layout = row.layout();
  Micros earlier = 0;
  for (int position = 0; position < layout.timer_capacity; ++position) {
    const auto [timer, deadline] = row.armed(position);
    if (deadline < earlier) return false;
    earlier = deadline;
    if (timer == kNone) continue;
    const Layout::Timer& spec = layout.timers[timer];
    const bool may_run = IsFinished(row.status()) ? spec.kind == Layout::Timer::Kind::kExpiry
                                                  : row.IsActive(spec.state);
    if (!may_run || !IsPlausibleTime(deadline) || row.FindArmed(timer) != position) return false;
  }
  return true;
}

bool HasSoundRareFields(const MachineParts& parts, RowView row) {
  using enum RareField;
  if (!row.variable(Layout::kRareFieldsSlot).is_array())
    return row.variable(Layout::kRareFieldsSlot).is_undefined();
  const auto is_count = [](const Value& value) {
    return value.is_undefined() ||
           (value.is_number() && value.number() >= 0 && value.number() <= kLatestTime);
  };
  const auto is_running_task = [&](const Value& entry) {
    const auto task = static_cast<size_t>(entry.items()[1].number());
    return is_count(entry.items()[0]) && parts.tasks[task]->remote &&
           row.IsActive(parts.layout.tasks[task].state);
  };
  const auto are_unset_or = [&](Value::Type type, std::initializer_list<RareField> fields) {
    return std::ranges::all_of(fields, [&](RareField field) {
      return GetRareField(row, field).is_undefined() || GetRareField(row, field).type() == type;
    });
  };
  return are_unset_or(Value::Type::kArray, {kTasks, kRetries, kSequences}) &&
         are_unset_or(Value::Type::kObject, {kInitialVariables, kOtherVariables, kChildren}) &&
         are_unset_or(Value::Type::kString, {kSeed, kReason}) &&
         is_count(GetRareField(row, kLastTaskId)) && is_count(GetRareField(row, kFrozenAt)) &&
         std::ranges::all_of(GetRareField(row, kTasks).items(), is_running_task) &&
         std::ranges::all_of(GetRareField(row, kRetries).items(), is_running_task) &&
         (parts.postbox_timer != kNone || GetRareField(row, kPostbox).is_undefined());
}

bool IsSound(const Machine& machine, RowView row) {
  const auto is_sound_child = [&](const auto& child) {
    const Value& packed = row.variable(child.first->slot);
    OwnedRow own;
    return !packed.is_array() || (UnpackChildRow(packed, own.Reset(child.second->layout())) &&
                                  IsSound(*child.second, own.view()));
  };
  return row.status() != RunStatus::kAbsent && IsPlausibleTime(row.revision()) &&
         IsPlausibleTime(row.transition_time()) && HasSoundStates(row) && HasSoundTimers(row) &&
         HasSoundRareFields(machine.parts(), row) && machine.Validate(row).ok() &&
         std::ranges::all_of(machine.parts().packed_children, is_sound_child);
}

}  // namespace

absl::Status CheckArrival(const Machine& machine, absl::string_view id, RowView row) {
  if (IsSound(machine, row)) return absl::OkStatus();
  return absl::DataLossError(
      absl::StrCat(Quote(id), " is in a condition that its definition cannot reach"));
}

void MoveInTime(const MachineParts& parts, MutableRow row, Micros from, Micros to) {
  const Layout& layout = row.layout();
  Value& rare_fields = row.values()[Layout::kRareFieldsSlot];
  if (rare_fields.on_heap()) SetRareField(rare_fields, RareField::kArmedOnHold, Value());
  if (from == to) return;
  const auto move_past = [&](int word) {
    row.words()[word] =
        std::clamp<Micros>(static_cast<Micros>(row.words()[word]) + to - from, 0, to);
  };
  move_past(Layout::kTransitionTimeWord);
  row.ForEachActive([&](int state) {
    if (state != kRoot) move_past(layout.states[state].entered_word);
  });
  for (const Calendar& calendar : parts.calendars) *row.word_slot(calendar.due_slot) = 0;
  if (parts.systems != nullptr && parts.systems->early_tick_slot != kNone)
    *row.word_slot(parts.systems->early_tick_slot) = 0;
  // The timers of a frozen instance count from when it froze.
  if (IsFrozen(row.status())) {
    from = GetRareInteger(row, RareField::kFrozenAt);
    SetRareField(rare_fields, RareField::kFrozenAt, Value::Number(static_cast<double>(to)));
  }
  for (int position = 0; row.armed(position).timer != kNone; ++position) {
    row.words()[layout.timers_word + 2 * position] =
        to + std::max<Micros>(row.armed(position).deadline - from, 0);
  }
}

}  // namespace statehive
