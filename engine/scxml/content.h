// Builds SCXML's executable content as closures, and wraps them as the actions and conditions of a
// Chart. sending.h has <send> and <cancel>.
#ifndef STATEHIVE_ENGINE_SCXML_CONTENT_H_
#define STATEHIVE_ENGINE_SCXML_CONTENT_H_

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "engine/expr/eval/function.h"
#include "engine/step/constructs.h"

namespace statehive {

// On an error, an instruction either leaves it in the context for RunBlock to raise, or raises it
// itself and returns false.
using Instruction = std::function<bool(StepContext&)>;
using Block = std::vector<Instruction>;

// Runs the instructions up to the first error, which it raises as an event. Returns false if there
// was one.
bool RunBlock(const Block& block, StepContext& context);

// The target of an assignment, which SCXML calls a location expression.
struct Assignee {
  // Does nothing if the step has failed.
  void Set(StepContext& context, Value value) const;

  int slot = kNone;  // Set if the target is a whole variable, which needs no setter.
  Function setter;
};

// The data of a <send>, an <invoke> or a <donedata>.
struct Payload {
  struct Param {
    std::string name;
    const Program* value = nullptr;
  };

  // Returns undefined if there is no data.
  Value Evaluate(StepContext& context) const;
  // Like Evaluate, but raises each error as an event and leaves out the value that caused it.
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
// Runs `blocks` once in an instance's life. The byte slot `slot` records that they ran.
Instruction OnceInstruction(int slot, std::vector<Block> blocks);

// These programs must run in a StepContext, as a Chart's always do.
Program ProgramOfBlock(Block block, absl::string_view summary);
// The program returns the data of a done event.
Program ProgramOfDoneData(Value event_name, Payload payload);
// An error in `condition` is raised, and counts as false.
Program ProgramOfCondition(const Program& condition);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_SCXML_CONTENT_H_
