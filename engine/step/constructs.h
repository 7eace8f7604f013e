// The small parts that every kind of machine is written with: conditions, actions, delays and
// computed values. MachineBuilder makes them and owns what they point to.
#ifndef STATEHIVE_ENGINE_STEP_CONSTRUCTS_H_
#define STATEHIVE_ENGINE_STEP_CONSTRUCTS_H_

#include <string>
#include <vector>

#include "engine/base/diagnostics.h"
#include "engine/expr/compile/program.h"
#include "engine/step/step_context.h"

namespace statehive {

class ConditionNode;

// Refers to a variable. The slot is filled in once the whole definition has been read.
struct VariableRef {
  int slot = kNone;
};

// A literal value in which `{expr: …}` parts are computed.
struct Template {
  Value Evaluate(StepContext& context) const;
  bool is_constant() const { return program == nullptr && parts.empty(); }

  Value literal;
  const Program* program = nullptr;
  std::vector<Template> parts;  // The items or members of `literal` that are computed.
  size_t position = 0;          // The index of this part among its parent's items or members.
};

struct Condition {
  bool Test(StepContext& context) const {
    const bool holds = (program != nullptr ? program->Test(context) : TestNode(context)) != invert;
    if (!holds) context.NoteRefusal(this);
    if (context.explaining()) Explain(context, holds);
    return holds;
  }
  std::string ToString() const;

  const Program* program = nullptr;
  const ConditionNode* node = nullptr;  // Set when `program` is null.
  std::string name;                     // Empty for a plain `if`.
  bool invert = false;

 private:
  bool TestNode(StepContext& context) const;
  void Explain(StepContext& context, bool holds) const;
};
using Conditions = std::vector<Condition>;

// The first condition that does not hold, or null when all do.
inline const Condition* FirstRefusal(const Conditions& conditions, StepContext& context) {
  for (const Condition& condition : conditions) {
    if (!condition.Test(context) || context.failed()) return &condition;
  }
  return nullptr;
}

// Runs `program`, or if that is null, publishes the action `name` with `params`.
struct Action {
  const Program* program = nullptr;
  int symbol = kNone;
  Value name;
  Template params;
};
using Actions = std::vector<Action>;

inline void Run(const Actions& actions, StepContext& context) {
  for (const Action& action : actions) {
    if (action.program != nullptr) {
      action.program->Evaluate(context);
    } else if (action.params.literal.is_undefined()) {
      context.Publish(action.symbol);
    } else {
      context.Emit(action.name, action.params.Evaluate(context));
    }
  }
}

struct Delay {
  Micros Evaluate(StepContext& context) const {
    return program == nullptr ? fixed : Compute(context);
  }

  Micros fixed = 0;
  const Program* program = nullptr;  // Gives milliseconds, or text such as "5s".

 private:
  Micros Compute(StepContext& context) const;
};

// Handles an event without a transition. It is an entry of the top-level `on` in a tree's file.
struct Reaction {
  std::string pattern;
  Conditions conditions;
  Actions actions;
  Location location;
};
using Reactions = std::vector<Reaction>;

struct Reacted {
  // Some reaction's pattern matched, whatever its conditions said.
  bool matched = false;
  bool ran = false;
};
// Runs the first reaction that matches the current event and whose conditions hold.
Reacted React(const Reactions& reactions, StepContext& context);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_STEP_CONSTRUCTS_H_
