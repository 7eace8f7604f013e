#include "engine/lifecycle/value_checks.h"

#include <algorithm>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "engine/base/text.h"
#include "engine/row/limits.h"

namespace statehive {

void CheckStepSizes(StepContext& context, const Value& cause_data) {
  const RowView row = context.row();
  const Layout& layout = context.layout();
  size_t instance = GrowingRareBytes(row);
  size_t change = cause_data.byte_size();
  for (int slot = 1; slot < layout.variables.size(); ++slot) {
    const size_t bytes = row.variable(slot).byte_size() + layout.variables[slot].size();
    instance += bytes;
    if (row.variable(slot).bits() != context.before().variable(slot).bits()) change += bytes;
  }
  for (const Value& value : context.effect_values()) change += value.byte_size();
  for (const Effect& effect : context.effects()) {
    if (effect.kind == Effect::Kind::kActionWithValues) continue;
    const SymbolTable& names = effect.kind == Effect::Kind::kAction ? layout.actions : layout.paths;
    change += names[effect.symbol].size() + 4;
  }
  if (instance > kMaxInstanceBytes) {
    context.Fail(absl::ResourceExhaustedError(absl::StrCat(
        "the instance would be larger than the limit of ", kMaxInstanceBytes, " bytes")));
  } else if (change > kMaxChangeBytes) {
    context.Fail(absl::ResourceExhaustedError(absl::StrCat(
        "the step's change would be larger than the limit of ", kMaxChangeBytes, " bytes")));
  }
}

void CheckStepForNan(const Machine& machine, StepContext& context) {
  const MachineParts& parts = machine.parts();
  const auto refuse = [&](absl::string_view what) {
    context.Fail(absl::FailedPreconditionError(
        absl::StrCat("the step would ", what, ": ", context.ExplainNan())));
  };
  // A child machine was checked by its own rule, and SCXML allows NaN. So skip a child's packed
  // row, and skip messages and tasks, which may have come from a child.
  const bool has_children = !parts.packed_children.empty();
  for (int slot = 1; slot < parts.layout.variables.size(); ++slot) {
    // A NaN that was already stored must not stop the instance from stepping or from being
    // repaired.
    if (!context.variable(slot).has_nan() || context.before().variable(slot).has_nan() ||
        parts.defaults[slot].has_nan() ||
        std::ranges::any_of(parts.packed_children,
                            [&](const auto& child) { return child.first->slot == slot; })) {
      continue;
    }
    const std::string& name = parts.layout.variables[slot];
    refuse("store NaN in " + Quote(absl::StripPrefix(name, absl::string_view("\0", 1))));
  }
  if (has_children) return;
  if (context.variable(Layout::kRareFieldsSlot).has_nan() &&
      !context.before().variable(Layout::kRareFieldsSlot).has_nan()) {
    refuse("store NaN");
  }
  if (std::ranges::any_of(context.messages(), &Value::has_nan, &Message::data) ||
      std::ranges::any_of(context.effect_values(), &Value::has_nan)) {
    refuse("send NaN");
  }
}

void CheckVariableTypes(const Types& types, StepContext& context, absl::StatusCode code) {
  const RowView before = context.before();
  int64_t work = 0;
  for (const auto& [ref, type] : types.variables) {
    const Value& value = context.variable(ref->slot);
    if (value.bits() == before.variable(ref->slot).bits() && before.status() != RunStatus::kAbsent)
      continue;
    if (const std::optional<std::string> misfit = type.Misfit(value, type.name, work)) {
      return context.Fail({code, "the variable " + *misfit});
    }
  }
  context.Spend(work);
}

}  // namespace statehive
