#include "engine/expr/eval/place.h"

#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/expr/eval/operators.h"
#include "engine/value/conversions.h"

namespace statehive {
namespace {

size_t ChildCount(const Value& container) {
  return container.items().size() + container.members().size();
}

void ResizeArray(Frame& frame, Value& array, size_t size) {
  const size_t old_size = array.items().size();
  if (size < old_size) {
    if (frame.Spend(old_size)) array.Splice(size, old_size - size, {});
  } else if (frame.CheckLimits(0, size * Value().byte_size()) && frame.Spend(size - old_size)) {
    array.Splice(old_size, 0, std::vector<Value>(size - old_size));
  }
}

void ModifyArrayLength(Frame& frame, Value& array, absl::FunctionRef<void(Value&)> change) {
  Value length = Value::Number(array.items().size());
  change(length);
  if (const std::optional<size_t> size = ToIndex(length)) {
    ResizeArray(frame, array, *size);
  } else {
    frame.Fail("the length of an array must be a whole number, 0 or more");
  }
}

void ModifyChild(Frame& frame, Value& container, const Value& key,
                 absl::FunctionRef<void(Value&)> change) {
  if (container.is_object()) return container.UpdateMember(ToText(key), change);
  if (const std::optional<size_t> index = ToIndex(key); index && container.is_array()) {
    if (*index >= container.items().size()) ResizeArray(frame, container, *index + 1);
    if (!frame.failed()) container.UpdateItem(*index, change);
  } else if (container.is_array() && ToText(key) == "length") {
    ModifyArrayLength(frame, container, change);
  } else {
    frame.Fail(absl::StrCat("cannot set ", Quote(ToText(key)), " of ", DescribeType(container)));
  }
}

void ModifyWithin(Frame& frame, Value& value, absl::Span<const Value> keys,
                  absl::FunctionRef<void(Value&)> change) {
  if (keys.empty()) return change(value);
  if (!frame.SpendOn(keys.front()) || !SpendOnUnsharing(frame, value)) return;
  ModifyChild(frame, value, keys.front(),
              [&](Value& child) { ModifyWithin(frame, child, keys.subspan(1), change); });
}

void DeleteChild(Frame& frame, Value& container, const Value& key) {
  if (!frame.SpendOn(key) || !frame.Spend(ChildCount(container))) return;
  if (container.is_object()) return container.Erase(ToText(key));
  const std::optional<size_t> index = ToIndex(key);
  if (!container.is_array() || !index) {
    frame.Fail(absl::StrCat("cannot delete ", Quote(ToText(key)), " of ", DescribeType(container)));
  } else if (*index < container.items().size()) {
    container.SetItem(*index, Value());
  }
}

}  // namespace

bool SpendOnUnsharing(Frame& frame, const Value& container) {
  return frame.Spend(container.shared() ? ChildCount(container) : 0);
}

ValueList Place::EvaluateKeys(Frame& frame) const {
  ValueList keys;
  for (const Step& step : steps) keys.push_back(step.key->Evaluate(frame));
  return keys;
}

Value Place::Read(Frame& frame, absl::Span<const Value> keys) const {
  Value value = root->Evaluate(frame);
  for (size_t i = 0; i < keys.size() && !CutsChain(frame, value, steps[i].optional); ++i) {
    value = ReadMember(frame, value, keys[i]);
  }
  return value;
}

void Place::Modify(Frame& frame, absl::Span<const Value> keys,
                   absl::FunctionRef<void(Value&)> change) const {
  if (frame.failed()) return;
  Value& whole = is_local ? frame.locals[slot] : frame.environment.mutable_variable(slot);
  ModifyWithin(frame, whole, keys, change);
  if (whole.on_heap()) frame.CheckLimits(whole);
}

void Place::Write(Frame& frame, absl::Span<const Value> keys, const Value& value) const {
  Modify(frame, keys, [&](Value& target) { target = value; });
}

ExprPtr AssignNode(Place place, Operator op, ExprPtr value) {
  return MakeNode([place = std::move(place), op, value = std::move(value)](Frame& frame) {
    const ValueList keys = place.EvaluateKeys(frame);
    Value old = op == Operator::kNone ? Value() : place.Read(frame, keys);
    if (ShortCircuits(op, old)) return old;
    Value result = value->Evaluate(frame);
    if (op != Operator::kNone && !IsLogical(op)) result = CalculateValues(frame, op, old, result);
    place.Write(frame, keys, result);
    return result;
  });
}

ExprPtr StepNode(Place place, Operator op, bool gives_old_value) {
  const double step = Calculate(op, 0, 1);
  const bool is_plain_variable = place.steps.empty() && !place.is_local;
  return MakeNode(
      [place = std::move(place), step, is_plain_variable, gives_old_value](Frame& frame) {
        double old = 0;
        if (is_plain_variable && frame.environment.variable(place.slot).is_number()) {
          old = frame.environment.variable(place.slot).number();
          frame.environment.mutable_variable(place.slot) = Value::Number(old + step);
        } else {
          const ValueList keys = place.EvaluateKeys(frame);
          if (const Value value = place.Read(frame, keys); frame.SpendOn(value))
            old = ToNumber(value);
          place.Write(frame, keys, Value::Number(old + step));
        }
        return Value::Number(gives_old_value ? old : old + step);
      });
}

ExprPtr DeleteNode(Place place) {
  return MakeNode([place = std::move(place)](Frame& frame) {
    ValueList keys = place.EvaluateKeys(frame);
    const Value last = std::move(keys.back());
    keys.pop_back();
    place.Modify(frame, keys, [&](Value& container) { DeleteChild(frame, container, last); });
    return true;
  });
}

}  // namespace statehive
