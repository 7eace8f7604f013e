// The nodes that only read and write variables.
#include <string>

#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/behavior/built_in_nodes.h"
#include "engine/expr/compile/tree_script.h"
#include "engine/value/conversions.h"

namespace statehive {
namespace {

using enum NodeStatus;

class AlwaysNode final : public BehaviorNode {
 public:
  AlwaysNode(Ports&, NodeStatus result) : result_(result) {}
  NodeStatus Tick(TreeWalk&) const override { return result_; }

 private:
  NodeStatus result_;
};

class ScriptNode final : public BehaviorNode {
 public:
  explicit ScriptNode(Ports& ports) : code_(ports.Script("code")) {}
  NodeStatus Tick(TreeWalk& walk) const override {
    code_->Run(walk.context());
    return kSuccess;
  }

 private:
  const Program* code_;
};

class ScriptConditionNode final : public BehaviorNode {
 public:
  explicit ScriptConditionNode(Ports& ports) : condition_{.program = ports.Test("code")} {}
  NodeStatus Tick(TreeWalk& walk) const override {
    return SuccessIf(condition_.Test(walk.context()));
  }

 private:
  Condition condition_;
};

class SetBlackboardNode final : public BehaviorNode {
 public:
  explicit SetBlackboardNode(Ports& ports)
      : value_(ports.Input("value", Port::Type::kAny)), target_(ports.Variable("output_key")) {}

  NodeStatus Tick(TreeWalk& walk) const override {
    StepContext& context = walk.context();
    const Value& old_value = context.variable(target_->slot);
    const Value given = value_.Get(context);
    std::optional<Value> value = given;
    if (value_.program == nullptr) {
      value = old_value.is_nullish() && given.is_string() ? ReadLiteral(given.string())
                                                          : ConvertLike(old_value, given);
    }
    if (!value.has_value()) {
      context.Fail(absl::FailedPreconditionError(
          absl::StrCat(label, ": its variable is ", DescribeType(old_value), ", and cannot take ",
                       Quote(ToText(given)))));
    } else if (given.is_undefined()) {
      context.Fail(absl::FailedPreconditionError(value_.DescribeMismatch(given)));
    } else {
      context.Assign(target_->slot, *std::move(value));
    }
    return kSuccess;
  }

 private:
  Port value_;
  const VariableRef* target_;
};

class UnsetBlackboardNode final : public BehaviorNode {
 public:
  explicit UnsetBlackboardNode(Ports& ports) : target_(ports.Variable("key")) {}
  NodeStatus Tick(TreeWalk& walk) const override {
    walk.context().Assign(target_->slot, Value());
    return kSuccess;
  }

 private:
  const VariableRef* target_;
};

// Tests whether a variable has been written since this node last looked. As a decorator, it starts
// its child only then.
class EntryUpdatedNode final : public BehaviorNode {
 public:
  EntryUpdatedNode(Ports& ports, NodeStatus otherwise)
      : entry_(ports.Variable("entry")), seen_(ports.WatchWrites(entry_)), otherwise_(otherwise) {}

  NodeStatus Tick(TreeWalk& walk) const override {
    StepContext& context = walk.context();
    if (children.empty() || !walk.IsRunning(child())) {
      if (context.variable(entry_->slot).is_undefined() || context.variable(seen_->slot).truthy()) {
        return otherwise_;
      }
      context.Assign(seen_->slot, Value::Bool(true));
    }
    return children.empty() ? kSuccess : walk.TickAndRelease(child());
  }

 private:
  const VariableRef* entry_;
  const VariableRef* seen_;
  NodeStatus otherwise_;
};

// From BehaviorTree.CPP 3: runs its child while two values are equal, once both are converted to
// the type of `model`.
class BlackboardCheckNode final : public BehaviorNode {
 public:
  BlackboardCheckNode(Ports& ports, Value model)
      : model_(std::move(model)),
        a_(ports.Input("value_A", Port::Type::kAny)),
        b_(ports.Input("value_B", Port::Type::kAny)),
        on_mismatch_(ports.Input("return_on_mismatch", Port::Type::kStatus, "FAILURE")) {}

  NodeStatus Tick(TreeWalk& walk) const override {
    const std::optional<Value> a = ConvertLike(model_, a_.Get(walk.context()));
    if (a.has_value() && a == ConvertLike(model_, b_.Get(walk.context()))) {
      return walk.TickAndRelease(child());
    }
    return walk.End(*this, on_mismatch_.Status(walk.context()));
  }

 private:
  Value model_;
  Port a_;
  Port b_;
  Port on_mismatch_;
};

}  // namespace

void AddBlackboardNodes(NodeTypes& types) {
  types["AlwaysSuccess"] = TypeOfNode<AlwaysNode>(0, 0, kSuccess);
  types["AlwaysFailure"] = TypeOfNode<AlwaysNode>(0, 0, kFailure);
  types["Script"] = TypeOfNode<ScriptNode>(0, 0);
  types["ScriptCondition"] = TypeOfNode<ScriptConditionNode>(0, 0);
  types["SetBlackboard"] = TypeOfNode<SetBlackboardNode>(0, 0);
  types["UnsetBlackboard"] = TypeOfNode<UnsetBlackboardNode>(0, 0);
  types["WasEntryUpdated"] = TypeOfNode<EntryUpdatedNode>(0, 0, kFailure);
  types["SkipUnlessUpdated"] = TypeOfNode<EntryUpdatedNode>(1, 1, kSkipped);
  types["WaitValueUpdate"] = TypeOfNode<EntryUpdatedNode>(1, 1, kRunning);
  types["BlackboardCheckInt"] = TypeOfNode<BlackboardCheckNode>(1, 1, Value::Number(0));
  types["BlackboardCheckDouble"] = TypeOfNode<BlackboardCheckNode>(1, 1, Value::Number(0));
  types["BlackboardCheckBool"] = TypeOfNode<BlackboardCheckNode>(1, 1, Value::Bool(false));
  types["BlackboardCheckString"] = TypeOfNode<BlackboardCheckNode>(1, 1, Value::String(""));
}

}  // namespace statehive
