#include "engine/step/constructs.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/step/calendar.h"
#include "engine/step/nodes.h"
#include "engine/value/json.h"

namespace statehive {

Value Template::Evaluate(StepContext& context) const {
  if (program != nullptr) return program->Evaluate(context);
  Value result = literal;
  for (const Template& part : parts) {
    if (literal.is_array()) {
      result.SetItem(part.position, part.Evaluate(context));
    } else {
      result.Set(literal.members()[part.position].key.string(), part.Evaluate(context));
    }
  }
  if (result.depth() > kMaxValueDepth) {
    context.Fail(absl::ResourceExhaustedError(
        absl::StrCat("a value is nested deeper than the limit of ", kMaxValueDepth)));
  }
  return result;
}

std::string Condition::ToString() const {
  return absl::StrCat(invert ? "not " : "", Quote(name.empty() ? program->source() : name));
}

bool Condition::TestNode(StepContext& context) const {
  bool holds = false;
  CallNode(name, context, [&](NodeContext& node_context) { holds = node->Test(node_context); });
  return holds;
}

void Condition::Explain(StepContext& context, bool holds) const {
  std::string line = absl::StrCat("  ", ToString(), " is ", holds ? "true" : "false");
  if (program != nullptr) {
    const char* separator = ", with ";
    for (const auto& [variable, slot] : program->uses().variables) {
      absl::StrAppend(&line, std::exchange(separator, ", "), variable, " = ",
                      ToJson(context.variable(slot)));
    }
  }
  if (!context.failed()) context.Explain(line);
}

Reacted React(const Reactions& reactions, StepContext& context) {
  bool matched = false;
  for (const Reaction& reaction : reactions) {
    if (!EventMatches(reaction.pattern, context.event().name)) continue;
    matched = true;
    if (FirstRefusal(reaction.conditions, context) != nullptr) continue;
    context.Reach(&reaction);
    Run(reaction.actions, context);
    return {.matched = true, .ran = true};
  }
  return {.matched = matched};
}

Micros Delay::Compute(StepContext& context) const {
  const absl::StatusOr<Micros> duration = ToDelay(program->Evaluate(context), context);
  if (duration.ok()) return *duration;
  context.Fail(absl::FailedPreconditionError(
      absl::StrCat("the delay ", Quote(program->source()), ": ", duration.status().message())));
  return 0;
}

}  // namespace statehive
