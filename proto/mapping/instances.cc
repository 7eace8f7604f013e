#include "proto/mapping/instances.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/strings/str_cat.h"
#include "engine/row/rare_fields.h"
#include "engine/step/family.h"
#include "engine/step/postbox.h"
#include "proto/mapping/values.h"

namespace statehive {
namespace {

using NamedValues = absl::InlinedVector<std::pair<absl::string_view, const Value*>, 16>;

void WriteVariables(int field, const NamedValues& variables, WireWriter& out) {
  if (variables.empty()) return;
  out.Message(field, [&] {
    for (const auto& [name, value] : variables) WriteMember(name, *value, out);
  });
}

void WriteLeaves(int field, RowView row, WireWriter& out) {
  row.ForEachActiveLeaf([&](int state) { out.AddText(field, row.layout().paths[state]); });
}

void WriteTask(int field, const PendingTask& task, const Layout& layout, WireWriter& out) {
  statehive::WriteTask(field, task, layout.tasks[task.task].public_name, out);
}

void WriteTagDetail(RowView row, int tag, const Clock& clock, WireWriter& out) {
  const Layout& layout = row.layout();
  out.Number(v1::TagDetail::kStacksFieldNumber, row.Stacks(tag));
  if (IsFrozen(row.status())) return;
  const std::string timer_name = TagTimerName(layout.tags[tag]);
  for (int position = 0; row.armed(position).timer != kNone; ++position) {
    const Layout::Timer& timer = layout.timers[row.armed(position).timer];
    if (timer.kind == Layout::Timer::Kind::kTag && timer.name == timer_name) {
      return WriteTime(v1::TagDetail::kExpireTimeFieldNumber,
                       clock.ToWall(row.armed(position).deadline), out);
    }
  }
  for (const Posted& posted : ListPosted(row)) {
    if (posted.ends_a_tag() && posted.tag() == layout.tags[tag]) {
      return WriteTime(v1::TagDetail::kExpireTimeFieldNumber, clock.ToWall(posted.due), out);
    }
  }
}

void WriteTagEntry(int field, RowView row, int tag, const Clock& clock, WireWriter& out) {
  out.MapEntry(field, row.layout().tags[tag], [&] {
    out.Message(WireWriter::kMapValue, [&] { WriteTagDetail(row, tag, clock, out); });
  });
}

void WriteTagsAndTimers(RowView row, const Clock& clock, WireWriter& out) {
  using Field = v1::Instance;
  const Layout& layout = row.layout();
  for (const int tag : row.Tags()) {
    out.AddText(Field::kTagsFieldNumber, layout.tags[tag]);
    WriteTagEntry(Field::kTagDetailsFieldNumber, row, tag, clock, out);
  }
  const auto write_timer = [&](absl::string_view name, Micros deadline) {
    out.Message(Field::kTimersFieldNumber, [&] {
      out.Text(v1::Timer::kNameFieldNumber, name);
      if (!IsFrozen(row.status()))
        WriteTime(v1::Timer::kDueTimeFieldNumber, clock.ToWall(deadline), out);
    });
  };
  for (int position = 0; row.armed(position).timer != kNone; ++position) {
    const ArmedTimer armed = row.armed(position);
    if (layout.timers[armed.timer].kind != Layout::Timer::Kind::kPostbox) {
      write_timer(layout.TimerKey(armed.timer), armed.deadline);
      continue;
    }
    for (const Posted& posted : ListPosted(row)) {
      write_timer(
          posted.ends_a_tag()
              ? TagTimerName(posted.tag())
              : absl::StrCat("raise/", (posted.id.is_string() ? posted.id : posted.name).string()),
          posted.due);
    }
  }
}

NamedValues PublicVariables(RowView row) {
  const Layout& layout = row.layout();
  NamedValues variables;
  for (int slot = 0; slot < layout.variables.size(); ++slot) {
    if (!layout.IsPublicVariable(slot) || row.variable(slot).is_undefined()) continue;
    variables.emplace_back(layout.variables[slot], &row.variable(slot));
  }
  for (const auto& [name, value] : GetRareField(row, RareField::kOtherVariables).members()) {
    if (!value.is_undefined()) variables.emplace_back(name.string(), &value);
  }
  return variables;
}

void WriteNameOfCause(const Cause& cause, const Layout& layout, WireWriter& out) {
  const auto write = [&](absl::string_view name) { out.Text(v1::Cause::kNameFieldNumber, name); };
  if (cause.symbol == kNone) return write(cause.name);
  if (cause.kind == Cause::Kind::kEvent) return write(layout.events[cause.symbol]);
  if (cause.kind == Cause::Kind::kTimer) return write(layout.TimerKey(cause.symbol));
  if (cause.kind == Cause::Kind::kTask) return write(layout.tasks[cause.symbol].public_name);
  write(ControlName(static_cast<Control>(cause.symbol)));
}

void WriteCause(const StoredChange& change, WireWriter& out) {
  using Field = v1::Cause;
  const Cause& cause = change.cause;
  out.Number(Field::kKindFieldNumber, static_cast<int>(cause.kind));
  WriteNameOfCause(cause, change.definition->layout(), out);
  WriteStruct(Field::kDataFieldNumber, cause.data, out);
  out.Text(Field::kSenderFieldNumber, cause.sender);
  out.Text(Field::kDetailFieldNumber, change.detail);
  out.Text(Field::kCallerFieldNumber, change.caller);
}

void WriteEffects(const StoredChange& change, WireWriter& out) {
  using Field = v1::Change;
  const Layout& layout = change.definition->layout();
  auto next_value = change.effect_values.begin();
  for (const Effect& effect : change.effects) {
    if (effect.kind == Effect::Kind::kExit || effect.kind == Effect::Kind::kEnter) {
      if (change.old_definition != change.definition) continue;  // See WriteMigration.
      out.AddText(effect.kind == Effect::Kind::kExit ? Field::kExitedFieldNumber
                                                     : Field::kEnteredFieldNumber,
                  layout.paths[effect.symbol]);
      continue;
    }
    out.Message(Field::kActionsFieldNumber, [&] {
      if (effect.kind == Effect::Kind::kAction)
        return out.Text(v1::Action::kNameFieldNumber, layout.actions[effect.symbol]);
      out.Text(v1::Action::kNameFieldNumber, next_value++->string());
      WriteStruct(v1::Action::kParamsFieldNumber, *next_value++, out);
    });
  }
}

// The two rows may be of different layouts, so from here on things are compared by name.
StateList StatesOnlyIn(RowView row, RowView other) {
  StateList states;
  row.ForEachActive([&](int state) {
    const int same = other.layout().paths.Find(row.layout().paths[state]);
    if (same == kNone || !other.IsActive(same)) states.push_back(state);
  });
  return states;
}

void WriteMigration(RowView before, RowView after, WireWriter& out) {
  StateList exited = StatesOnlyIn(before, after);
  std::ranges::reverse(exited);
  for (const int state : exited)
    out.AddText(v1::Change::kExitedFieldNumber, before.layout().paths[state]);
  for (const int state : StatesOnlyIn(after, before))
    out.AddText(v1::Change::kEnteredFieldNumber, after.layout().paths[state]);
}

void WriteTagsOnlyIn(int field, RowView row, RowView other, WireWriter& out) {
  for (int tag = 0; tag < row.layout().tags.size(); ++tag) {
    if (!row.HasTag(tag)) continue;
    const std::string& name = row.layout().tags[tag];
    const int same = &row.layout() == &other.layout() ? tag : other.layout().tags.Find(name);
    if (same == kNone || !other.HasTag(same)) out.AddText(field, name);
  }
}

void WriteChangedTags(const StoredChange& change, const Clock& clock, WireWriter& out) {
  const RowView before = change.before_row.view();
  const RowView after = change.after_row.view();
  for (int tag = 0; tag < after.layout().tags.size(); ++tag) {
    if (!after.HasTag(tag)) continue;
    const int same = &before.layout() == &after.layout()
                         ? tag
                         : before.layout().tags.Find(after.layout().tags[tag]);
    const auto renews = [&](const Note& note) {
      return note.kind == Note::Kind::kTagRenewed && note.symbol == tag;
    };
    if (same == kNone || before.Stacks(same) != after.Stacks(tag) ||
        std::ranges::any_of(change.notes, renews)) {
      WriteTagEntry(v1::Change::kTagDetailsFieldNumber, after, tag, clock, out);
    }
  }
}

void WriteCompletedTasks(const StoredChange& change, WireWriter& out) {
  using Field = v1::CompletedTask;
  for (const Note& note : change.notes) {
    if (note.kind == Note::Kind::kTagRenewed) continue;
    out.Message(v1::Change::kCompletedTasksFieldNumber, [&] {
      out.Number(Field::kIdFieldNumber, note.task_id);
      out.Text(Field::kNameFieldNumber, change.definition->layout().tasks[note.symbol].public_name);
      out.Number(Field::kFailedFieldNumber, note.kind == Note::Kind::kTaskFailed ? 1 : 0);
    });
  }
}

NamedValues ChangedVariables(RowView before, RowView after) {
  const Layout& layout = after.layout();
  NamedValues changed;
  for (int slot = 1; slot < layout.hidden_slot; ++slot) {
    const std::string& name = layout.variables[slot];
    const int old_slot = &before.layout() == &layout ? slot : before.layout().variables.Find(name);
    const Value& value = after.variable(slot);
    if (old_slot == kNone ? value.is_undefined() : value == before.variable(old_slot)) continue;
    changed.emplace_back(name, &value);
  }
  if (after.variable(Layout::kRareFieldsSlot).is_undefined()) return changed;
  const Value& others_before = GetRareField(before, RareField::kOtherVariables);
  for (const auto& [name, value] : GetRareField(after, RareField::kOtherVariables).members()) {
    const Value* old_value = others_before.Find(name.string());
    if (old_value == nullptr || *old_value != value) changed.emplace_back(name.string(), &value);
  }
  return changed;
}

void WriteTaskChanges(const StoredChange& change, WireWriter& out) {
  VisitTaskChanges(
      change.before_row.view(), change.after_row.view(), change.cause.completed_task_id,
      [&](const PendingTask& task) {
        WriteTask(v1::Change::kStartedTasksFieldNumber, task, change.definition->layout(), out);
      },
      [&](const PendingTask& task) {
        out.AddNumber(v1::Change::kCancelledTaskIdsFieldNumber, task.id);
      });
}

}  // namespace

void WriteTask(int field, const PendingTask& task, absl::string_view name, WireWriter& out) {
  using Field = v1::Task;
  out.Message(field, [&] {
    out.Number(Field::kIdFieldNumber, task.id);
    out.Text(Field::kNameFieldNumber, name);
    WriteStruct(Field::kInputFieldNumber, task.input, out);
    if (task.claimed_by.is_string())
      out.Text(Field::kClaimedByFieldNumber, task.claimed_by.string());
    out.Number(Field::kAttemptFieldNumber, task.attempt);
    out.Number(Field::kFirstIdFieldNumber, task.first_id);
    if (task.trace.is_string()) out.Text(Field::kTraceparentFieldNumber, task.trace.string());
  });
}

void WriteInstance(const InstanceView& instance, const Clock& clock, WireWriter& out) {
  using Field = v1::Instance;
  const RowView row = instance.row;
  out.Text(Field::kIdFieldNumber, instance.id);
  out.Text(Field::kDefinitionFieldNumber, instance.definition->name);
  out.Number(Field::kVersionFieldNumber, instance.definition->version);
  out.Number(Field::kRevisionFieldNumber, row.revision());
  out.Number(Field::kStatusFieldNumber, static_cast<int>(row.status()));
  if (const Value& reason = GetRareField(row, RareField::kReason); reason.is_string()) {
    out.Text(Field::kStatusReasonFieldNumber, reason.string());
  }
  WriteLeaves(Field::kStatesFieldNumber, row, out);
  WriteTime(Field::kTransitionTimeFieldNumber, clock.ToWall(row.transition_time()), out);
  WriteVariables(Field::kVariablesFieldNumber, PublicVariables(row), out);
  WriteTagsAndTimers(row, clock, out);
  for (const PendingTask& task : PendingTasks(row))
    WriteTask(Field::kTasksFieldNumber, task, row.layout(), out);
  if (row.status() == RunStatus::kRunning && instance.definition->machine != nullptr) {
    for (const std::string& event : instance.definition->machine->AllowedEvents(row)) {
      out.AddText(Field::kAllowedEventsFieldNumber, event);
    }
  }
  out.Number(Field::kAcceptingFieldNumber, row.IsAccepting() ? 1 : 0);
  if (const Value& parent = ParentOf(row); parent.is_string())
    out.Text(Field::kParentFieldNumber, parent.string());
  for (const Value& child : RunningChildrenOf(row))
    out.AddText(Field::kChildrenFieldNumber, child.string());
}

void WriteChange(const StoredChange& change, const Clock& clock, WireWriter& out) {
  using Field = v1::Change;
  const RowView before = change.before_row.view();
  const RowView after = change.after_row.view();
  out.Text(Field::kInstanceIdFieldNumber, change.id);
  out.Text(Field::kDefinitionFieldNumber, change.definition->name);
  out.Number(Field::kVersionFieldNumber, change.definition->version);
  out.Number(Field::kRevisionFieldNumber, after.revision());
  WriteTime(Field::kChangeTimeFieldNumber, clock.ToWall(change.time), out);
  out.Message(Field::kCauseFieldNumber, [&] { WriteCause(change, out); });
  WriteEffects(change, out);
  if (change.old_definition != change.definition) WriteMigration(before, after, out);
  WriteLeaves(Field::kStatesFieldNumber, after, out);
  WriteTaskChanges(change, out);
  WriteTagsOnlyIn(Field::kAddedTagsFieldNumber, after, before, out);
  WriteTagsOnlyIn(Field::kRemovedTagsFieldNumber, before, after, out);
  WriteVariables(Field::kVariablesFieldNumber, ChangedVariables(before, after), out);
  out.Number(Field::kStatusFieldNumber, static_cast<int>(after.status()));
  out.Number(Field::kDeletedFieldNumber, change.deleted ? 1 : 0);
  WriteCompletedTasks(change, out);
  WriteChangedTags(change, clock, out);
  if (change.trace.is_string()) out.Text(Field::kTraceparentFieldNumber, change.trace.string());
}

void WriteRefusal(const Refusal& refusal, const Clock& clock, WireWriter& out) {
  using Field = v1::Change;
  out.Text(Field::kInstanceIdFieldNumber, refusal.id);
  out.Text(Field::kDefinitionFieldNumber, refusal.definition->name);
  out.Number(Field::kVersionFieldNumber, refusal.definition->version);
  out.Number(Field::kRevisionFieldNumber, refusal.revision);
  WriteTime(Field::kChangeTimeFieldNumber, clock.ToWall(refusal.time), out);
  out.Message(Field::kCauseFieldNumber, [&] {
    out.Number(v1::Cause::kKindFieldNumber, v1::Cause::KIND_EVENT);
    out.Text(v1::Cause::kNameFieldNumber, refusal.event);
    if (!refusal.data.is_null()) WriteStruct(v1::Cause::kDataFieldNumber, refusal.data, out);
    out.Text(v1::Cause::kSenderFieldNumber, refusal.sender);
    out.Text(v1::Cause::kCallerFieldNumber, refusal.caller);
  });
  if (refusal.trace.is_string()) out.Text(Field::kTraceparentFieldNumber, refusal.trace.string());
  out.Message(Field::kRefusalFieldNumber, [&] {
    out.Number(v1::Refusal::kOutcomeFieldNumber, static_cast<int>(refusal.outcome));
    out.Text(v1::Refusal::kMessageFieldNumber, refusal.message);
  });
}

void WriteFilterErrors(int field, const FilterErrors& errors, WireWriter& out) {
  if (errors.empty()) return;
  out.Message(field, [&] {
    out.Number(v1::FilterErrors::kCountFieldNumber, errors.count);
    for (const auto& entry : errors.listed) {
      out.MapEntry(v1::FilterErrors::kByInstanceFieldNumber, entry.first,
                   [&] { out.AddText(WireWriter::kMapValue, entry.second.message()); });
    }
  });
}

void FillInstance(const InstanceView& instance, v1::Instance& message) {
  ParseWritten(message,
               [&](WireWriter& out) { WriteInstance(instance, Clock(/*tick_rate=*/1), out); });
}

void FillChange(const StoredChange& change, v1::Change& message) {
  ParseWritten(message, [&](WireWriter& out) { WriteChange(change, Clock(/*tick_rate=*/1), out); });
}

}  // namespace statehive
