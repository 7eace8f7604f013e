// SCXML's executable content, other than what reaches beyond the chart (see session.h), and how it
// becomes the actions and conditions of a Chart.
#ifndef STATEHIVE_ENGINE_SCXML_CONTENT_H_
#define STATEHIVE_ENGINE_SCXML_CONTENT_H_

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "engine/expr/eval/function.h"
#include "engine/step/constructs.h"

namespace statehive {

// Leaves an error in the context, or gives false once it has raised one itself.
using Instruction = std::function<bool(StepContext&)>;
using Block = std::vector<Instruction>;

// Stops at the first error, raises it as an event, and gives false.
bool RunBlock(const Block& block, StepContext& context);

// A location expression.
struct Assignee {
  // Does nothing if the step has failed.
  void Set(StepContext& context, Value value) const;

  int slot = kNone;  // Of a whole variable, which needs no setter.
  Function setter;
};

// The data of a <send>, an <invoke> or a <donedata>.
struct Payload {
  struct Param {
    std::string name;
    const Program* value = nullptr;
  };

  // Undefined when there is none.
  Value Evaluate(StepContext& context) const;
  // The same, raising errors and leaving out what caused them.
  Value EvaluateLeniently(StepContext& context) const;

  std::vector<Param> params;
  const Program* content = nullptr;
};

struct Branch {
  const Program* condition = nullptr;  // Null for <else>.
  Block block;
};

Instruction RaiseInstruction(Value name);
Instruction ScriptInstruction(const Program* script);
Instruction AssignInstruction(const Assignee* location, const Program* value);
// `value` may be null.
Instruction LogInstruction(Value label, const Program* value);
// Publishes an action.
Instruction PublishInstruction(Value name, Value params);
Instruction CallInstruction(const Function* function, Value argument);
Instruction IfInstruction(std::vector<Branch> branches);
// `index` may be null.
Instruction ForeachInstruction(const Program* array, const Assignee* item, const Assignee* index,
                               Block block);
// Gives a <data> its first value, unless the instance was created with one.
Instruction DataInstruction(std::string id, const VariableRef* variable, const Program* value);
// Assigns the member `name` of the event's data, if it has one.
Instruction CopyBackInstruction(std::string name, const Assignee* location);
// Runs `blocks` only the first time, which a byte slot remembers.
Instruction OnceInstruction(int slot, std::vector<Block> blocks);

// For a Chart, whose programs always run in a StepContext.
Program ProgramOfBlock(Block block, absl::string_view summary);
// Gives the data of a done event.
Program ProgramOfDoneData(Value event_name, Payload payload);
// An error in `condition` is raised, and counts as false.
Program ProgramOfCondition(const Program& condition);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_SCXML_CONTENT_H_
