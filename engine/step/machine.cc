#include "engine/step/machine.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "engine/base/text.h"

namespace statehive {

const ValueType* Types::OfVariable(int slot) const {
  const auto found =
      std::ranges::find(variables, slot, [](const Variable& one) { return one.ref->slot; });
  return found == variables.end() ? nullptr : &found->type;
}

const ValueType* Types::OfEvent(absl::string_view name) const {
  const auto found = events.find(name);
  return found == events.end() ? nullptr : &found->second;
}

absl::Status Types::FitEvent(absl::string_view name, Value& data, int64_t& work) const {
  const ValueType* type = OfEvent(name);
  if (type == nullptr || type->members.empty()) return absl::OkStatus();
  Value whole = type->WithDefaults(data.is_undefined() ? Value::Object() : data);
  if (absl::Status within = CheckValueLimits(whole); !within.ok()) return within;
  if (const std::optional<std::string> misfit = type->Misfit(whole, "data", work)) {
    return absl::InvalidArgumentError(absl::StrCat("in the event ", Quote(name), ", ", *misfit));
  }
  data = std::move(whole);
  return absl::OkStatus();
}

Machine::Machine(MachineParts parts) : parts_(std::move(parts)) {
  const auto has_period_with_conditions = [](const System& system) {
    return system.timer != kNone && !system.conditions.empty();
  };
  const Systems* systems = parts_.systems.get();
  checks_every_step_ =
      !parts_.invariants.empty() || parts_.types != nullptr || !parts_.calendars.empty() ||
      parts_.after_idle.timer != kNone ||
      (systems != nullptr && (!systems->watched_tags.empty() ||
                              std::ranges::any_of(systems->systems, has_period_with_conditions)));
}

absl::Status Machine::Validate(RowView row) const {
  const Layout& layout = parts_.layout;
  absl::Status status;
  row.ForEachActive([&](int state) {
    const int child = row.ActiveChild(state);
    if (child == kNone || layout.states[state].parallel) return;
    const int other = row.FirstActive(layout.states[child].end, layout.states[state].end);
    if (other == kNone) return;
    status.Update(absl::FailedPreconditionError(absl::StrCat(Quote(layout.paths[child]), " and ",
                                                             Quote(layout.paths[other]),
                                                             " cannot be active together")));
  });
  return status;
}

}  // namespace statehive
