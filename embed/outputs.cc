#include "embed/outputs.h"

#include <cstring>
#include <utility>

#include "engine/value/json.h"

namespace statehive::embed {

void Outputs::AddText(absl::string_view text) {
  filling_.with_texts.push_back(filling_.outputs.size() - 1);
  filling_.texts.append(text.data(), std::min(text.size(), text.find('\0')));
  filling_.texts.push_back('\0');
}

void Outputs::AddJson(const Value& value) {
  if (!value.is_undefined()) AddText(ToJson(value));
}

void Outputs::AddEffects(Subject subject, const Vocabulary& names, const StepContext& step) {
  auto values = step.effect_values().begin();
  for (const Effect& effect : step.effects()) {
    if (effect.kind == Effect::Kind::kActionWithValues) {
      Add(subject, STATEHIVE_ACTION, names_.Intern(values[0].string()));
      AddJson(values[1]);
      values += 2;
    } else if (effect.kind == Effect::Kind::kAction) {
      Add(subject, STATEHIVE_ACTION, names.actions[effect.symbol]);
    } else {
      Add(subject, effect.kind == Effect::Kind::kEnter ? STATEHIVE_ENTERED : STATEHIVE_EXITED,
          names.states[effect.symbol]);
    }
  }
}

void Outputs::AddStep(Subject subject, const RowRef& ref, RowView before,
                      const Vocabulary& old_names, const Stepper& stepper) {
  const RowView row = ref.row();
  const Vocabulary& names = names_.Of(*ref.table->definition());
  const bool is_new = before.status() == RunStatus::kAbsent;
  if (is_new) {
    Add(subject, STATEHIVE_CREATED, names.definition);
    AddText(ref.id());
  }
  AddEffects(subject, names, stepper.context());
  VisitTaskChanges(
      before, row, stepper.cause().completed_task_id,
      [&](const PendingTask& task) {
        Add(subject, STATEHIVE_TASK_STARTED, names.tasks[task.task], task.id);
        AddJson(task.input);
      },
      [&](const PendingTask& task) {
        Add(subject, STATEHIVE_TASK_CANCELLED, old_names.tasks[task.task], task.id);
      });
  if (row.status() != (is_new ? RunStatus::kRunning : before.status())) {
    Add(subject, STATEHIVE_STATUS, names_.Intern(RunStatusName(row.status())));
    const Value& reason = GetRareField(row, RareField::kReason);
    if (reason.is_string()) AddText(reason.string());
  }
  if (stepper.deleted()) Add(subject, STATEHIVE_DELETED, 0);
}

void Outputs::AddExplanation(Subject subject, absl::string_view line) {
  Add(subject, STATEHIVE_EXPLANATION, 0);
  AddText(line);
}

absl::Span<const statehive_output> Outputs::Take() {
  std::swap(filling_, taken_);
  filling_.outputs.clear();
  filling_.texts.clear();
  filling_.with_texts.clear();
  const char* text = taken_.texts.data();
  for (const size_t index : taken_.with_texts) {
    taken_.outputs[index].text = text;
    text += std::strlen(text) + 1;
  }
  return taken_.outputs;
}

}  // namespace statehive::embed
