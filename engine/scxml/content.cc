#include "engine/scxml/content.h"

#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/scxml/event.h"
#include "engine/value/conversions.h"

namespace statehive {
namespace {

template <typename Run>
Program ProgramOf(Run run, absl::string_view source = "", Program::Uses uses = {}) {
  return {MakeNode([run = std::move(run)](Frame& frame) {
            return run(static_cast<StepContext&>(frame.environment));
          }),
          source, std::move(uses)};
}

bool HoldsWithoutError(const Program& condition, StepContext& context) {
  const bool holds = condition.Test(context);
  return context.failed() ? RecoverFromError(context) : holds;
}

Value EvaluatePayload(const Payload& payload, StepContext& context, bool lenient) {
  const auto succeeded = [&] { return lenient ? RecoverFromError(context) : !context.failed(); };
  if (payload.content != nullptr) {
    Value content = payload.content->Evaluate(context);
    return succeeded() ? content : Value();
  }
  Value data;
  for (const Payload::Param& param : payload.params) {
    Value value = param.value->Evaluate(context);
    if (!succeeded()) continue;
    if (data.is_undefined()) data = Value::Object();
    data.Set(param.name, std::move(value));
  }
  context.Fail(CheckValueLimits(data));
  return data;
}

}  // namespace

bool RunBlock(const Block& block, StepContext& context) {
  for (const Instruction& instruction : block) {
    if (!context.Spend(1) || !instruction(context)) return false;
    if (context.failed()) return RecoverFromError(context);
  }
  return true;
}

void Assignee::Set(StepContext& context, Value value) const {
  if (context.failed()) return;
  if (slot != kNone) {
    context.Assign(slot, std::move(value));
    return;
  }
  Frame frame{context, setter.source};
  setter.Call(frame, {&value, 1});
}

Value Payload::Evaluate(StepContext& context) const {
  return EvaluatePayload(*this, context, /*lenient=*/false);
}

Value Payload::EvaluateLeniently(StepContext& context) const {
  return EvaluatePayload(*this, context, /*lenient=*/true);
}

Instruction RaiseInstruction(Value name) {
  return [name = std::move(name)](StepContext& context) {
    context.Raise(name, Value());
    return true;
  };
}

Instruction ScriptInstruction(const Program* script) {
  return [script](StepContext& context) {
    script->Evaluate(context);
    return true;
  };
}

Instruction AssignInstruction(const Assignee* location, const Program* value) {
  return [location, value](StepContext& context) {
    location->Set(context, value->Evaluate(context));
    return true;
  };
}

Instruction LogInstruction(Value label, const Program* value) {
  return [name = Value::String("log"), label = std::move(label), value](StepContext& context) {
    Value params = Value::Object();
    if (label.truthy()) params.Set("label", label);
    if (value != nullptr) params.Set("value", value->Evaluate(context));
    context.Fail(CheckValueLimits(params));
    if (!context.failed()) context.Emit(name, std::move(params));
    return true;
  };
}

Instruction PublishInstruction(Value name, Value params) {
  return [name = std::move(name), params = std::move(params)](StepContext& context) {
    context.Emit(name, params);
    return true;
  };
}

Instruction CallInstruction(const Function* function, Value argument) {
  return [function, argument = std::move(argument)](StepContext& context) {
    Frame frame{context, function->source};
    function->Call(frame, {&argument, 1});
    return true;
  };
}

Instruction IfInstruction(std::vector<Branch> branches) {
  return [branches = std::move(branches)](StepContext& context) {
    for (const Branch& branch : branches) {
      if (branch.condition == nullptr || HoldsWithoutError(*branch.condition, context)) {
        return RunBlock(branch.block, context);
      }
    }
    return true;
  };
}

Instruction ForeachInstruction(const Program* array, const Assignee* item, const Assignee* index,
                               Block block) {
  return [array, item, index, block = std::move(block)](StepContext& context) {
    const Value items = array->Evaluate(context);
    if (!items.is_array()) {
      context.Fail(absl::FailedPreconditionError(absl::StrCat(
          "foreach needs an array, but ", Quote(array->source()), " is ", DescribeType(items))));
    }
    for (size_t position = 0; position < items.items().size() && context.Spend(1); ++position) {
      item->Set(context, items.items()[position]);
      if (index != nullptr) index->Set(context, Value::Number(static_cast<double>(position)));
      if (!RecoverFromError(context) || !RunBlock(block, context)) return false;
    }
    return true;
  };
}

Instruction DataInstruction(std::string id, const VariableRef* variable, const Program* value) {
  return [id = std::move(id), variable, value](StepContext& context) {
    if (GetRareField(context.row(), RareField::kInitialVariables).Find(id) != nullptr) return true;
    Value first = value->Evaluate(context);
    if (!context.failed()) context.Assign(variable->slot, std::move(first));
    return true;
  };
}

Instruction CopyBackInstruction(std::string name, const Assignee* location) {
  return [name = std::move(name), location](StepContext& context) {
    context.TellProbe(Probe::Reading::kTaskOutput, name);
    if (const Value* value = context.event().data.Find(name)) location->Set(context, *value);
    return true;
  };
}

Instruction OnceInstruction(int slot, std::vector<Block> blocks) {
  return [slot, blocks = std::move(blocks)](StepContext& context) {
    if (std::exchange(context.row().byte_slot(slot), 1) != 0) return true;
    for (const Block& block : blocks) RunBlock(block, context);
    return true;
  };
}

Program ProgramOfBlock(Block block, absl::string_view summary) {
  return ProgramOf(
      [block = std::move(block)](StepContext& context) { return RunBlock(block, context); },
      summary);
}

Program ProgramOfDoneData(Value event_name, Payload payload) {
  return ProgramOf([name = std::move(event_name),
                    payload = std::move(payload)](StepContext& context) {
    return ScxmlEvent{name, ScxmlEvent::Type::kPlatform, payload.EvaluateLeniently(context)}.Pack();
  });
}

Program ProgramOfCondition(const Program& condition) {
  return ProgramOf(
      [condition](StepContext& context) { return HoldsWithoutError(condition, context); },
      condition.source(), condition.uses());
}

}  // namespace statehive
