#include "engine/expr/eval/loop_nodes.h"

#include <algorithm>
#include <utility>

#include "engine/expr/eval/nodes.h"
#include "engine/expr/eval/operators.h"

namespace statehive {
namespace {

// Gives whether the loop goes on. `result` gets the value of a `return`.
bool RunRound(Frame& frame, const LoopBody& body, Value& result) {
  if (!frame.Spend(body.cost)) return false;
  Value value = body.statement->Evaluate(frame);
  if (frame.jump == Frame::Jump::kReturn) {
    result = std::move(value);
    return false;
  }
  return std::exchange(frame.jump, Frame::Jump::kNone) != Frame::Jump::kBreak;
}

}  // namespace

ExprPtr LoopNode(ExprPtr condition, ExprPtr update, LoopBody body, bool tests_first) {
  return MakeNode([condition = std::move(condition), update = std::move(update),
                   body = std::move(body), tests_first](Frame& frame) {
    Value result;
    bool goes_on = !tests_first || condition->Test(frame);
    while (goes_on && RunRound(frame, body, result)) {
      update->Evaluate(frame);
      goes_on = condition->Test(frame);
    }
    return result;
  });
}

ExprPtr EachNode(Place variable, ExprPtr collection, LoopBody body, bool over_keys) {
  return MakeNode([variable = std::move(variable), collection = std::move(collection),
                   body = std::move(body), over_keys](Frame& frame) {
    ValueList items;
    if (over_keys) {
      ForEachEntry(frame, collection->Evaluate(frame),
                   [&](const Value& key, const Value&) { items.push_back(key); });
    } else {
      SpreadIntoList(frame, collection->Evaluate(frame), "for … of", items);
    }
    Value result;
    for (const Value& item : items) {
      variable.Write(frame, variable.EvaluateKeys(frame), item);
      if (!RunRound(frame, body, result)) break;
    }
    return result;
  });
}

ExprPtr SwitchNode(ExprPtr subject, std::vector<SwitchCase> cases) {
  return MakeNode([subject = std::move(subject), cases = std::move(cases)](Frame& frame) {
    const Value value = subject->Evaluate(frame);
    auto next = std::ranges::find_if(cases, [&](const SwitchCase& option) {
      return option.value != nullptr &&
             CompareValues(frame, Operator::kStrictEqual, value, option.value->Evaluate(frame));
    });
    if (next == cases.end()) {
      next = std::ranges::find_if(cases, [](const SwitchCase& option) { return !option.value; });
    }
    Value result;
    for (; next != cases.end() && frame.jump == Frame::Jump::kNone && !frame.failed(); ++next) {
      result = next->statements->Evaluate(frame);
    }
    if (frame.jump == Frame::Jump::kBreak) frame.jump = Frame::Jump::kNone;
    return result;
  });
}

ExprPtr JumpNode(Frame::Jump jump) {
  return MakeNode([jump](Frame& frame) {
    frame.jump = jump;
    return Value();
  });
}

}  // namespace statehive
