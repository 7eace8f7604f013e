#include "engine/lifecycle/variables.h"

#include <xxhash.h>

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/lifecycle/value_checks.h"

namespace statehive {

std::optional<int64_t> SeedOf(RowView row) {
  const Value& text = GetRareField(row, RareField::kSeed);
  int64_t seed = 0;
  if (text.is_string() && absl::SimpleAtoi(text.string(), &seed)) return seed;
  return std::nullopt;
}

void LoadDefaults(const Machine& machine, StepContext& context, std::optional<int64_t> seed) {
  const MachineParts& parts = machine.parts();
  for (int slot = 1; slot < parts.layout.variables.size(); ++slot) {
    context.Assign(slot, parts.defaults[slot]);
  }
  if (parts.random_slot != kNone) {
    *context.row().word_slot(parts.random_slot) =
        seed.has_value() ? *seed : XXH3_64bits(context.id().data(), context.id().size());
  }
}

Value WithDefaultsOfType(const Machine& machine, int slot, const Value& value) {
  const Types* types = machine.parts().types.get();
  const ValueType* type = types != nullptr ? types->OfVariable(slot) : nullptr;
  return type != nullptr ? type->WithDefaults(value) : value;
}

void AssignVariables(const Machine& machine, StepContext& context, const Value& variables) {
  const Layout& layout = context.layout();
  for (const Value::Member& member : variables.members()) {
    const absl::string_view name = member.key.string();
    const int slot = layout.FindPublicVariable(name);
    if (slot != kNone && machine.parts().settable[slot]) {
      context.Assign(slot, WithDefaultsOfType(machine, slot, member.value));
      continue;
    }
    if (slot == kNone && machine.parts().open) {
      AssignUndeclaredVariable(context, name, member.value);
      continue;
    }
    const std::vector<std::string> known = layout.PublicVariableNames();
    std::string advice = DidYouMean(name, known);
    if (advice.empty()) {
      advice = known.empty() ? "; declare it under context"
                             : "; it has: " + JoinNamesBriefly(known, false);
    }
    context.Fail(absl::InvalidArgumentError(
        slot == kNone ? absl::StrCat("the definition has no variable ", Quote(name), advice)
                      : absl::StrCat(Quote(name), " is computed by an evaluator; set its inputs")));
    return;
  }
  if (const Types* types = machine.parts().types.get()) {
    CheckVariableTypes(*types, context, absl::StatusCode::kInvalidArgument);
  }
}

void AssignUndeclaredVariable(StepContext& context, absl::string_view name, const Value& value) {
  Value others = GetRareField(context.row(), RareField::kOtherVariables);
  // Setting one member copies the whole object, so charge the budget for that.
  if (!context.Spend(static_cast<int64_t>(others.members().size()))) return;
  if (!others.is_object()) others = Value::Object();
  others.Set(name, value);
  context.SetRare(RareField::kOtherVariables, std::move(others));
}

}  // namespace statehive
