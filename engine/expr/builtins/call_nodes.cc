#include "engine/expr/builtins/call_nodes.h"

#include "absl/strings/str_cat.h"
#include "engine/expr/eval/operators.h"
#include "engine/value/conversions.h"

namespace statehive {
namespace {

Value RunBuiltin(Frame& frame, const Builtin& builtin, Value& self, absl::Span<const Value> values,
                 const std::optional<Callback>& callback) {
  const bool charged = !builtin.Has(Builtin::kPaysForItself);
  if (charged) {
    frame.SpendOn(self);
    for (const Value& value : values) frame.SpendOn(value);
  }
  if (!frame.Spend(1)) return Value();
  BuiltinCall call{frame, self, values, callback ? &*callback : nullptr};
  Value result = builtin.run(call);
  if (!result.on_heap()) return result;
  return frame.CheckLimits(result) && (!charged || frame.SpendOn(result)) ? result : Value();
}

Value RunMethod(Frame& frame, const Method& method, Value& self, absl::Span<const Value> values,
                const std::optional<Callback>& callback) {
  if (const Builtin* builtin = method.For(self))
    return RunBuiltin(frame, *builtin, self, values, callback);
  return frame.Fail(absl::StrCat("cannot call ", method.any()->name, "() on ", DescribeType(self)));
}

}  // namespace

ExprPtr FunctionCallNode(const Builtin& function, CallArguments arguments) {
  return MakeNode([&function, arguments = std::move(arguments)](Frame& frame) {
    Value no_receiver;
    return RunBuiltin(frame, function, no_receiver, EvaluateList(frame, arguments.values),
                      arguments.callback);
  });
}

ExprPtr MethodCallNode(ExprPtr receiver, bool optional, Method method, CallArguments arguments) {
  return MakeNode([receiver = std::move(receiver), optional, method,
                   arguments = std::move(arguments)](Frame& frame) {
    Value self = receiver->Evaluate(frame);
    if (CutsChain(frame, self, optional)) return Value();
    return RunMethod(frame, method, self, EvaluateList(frame, arguments.values),
                     arguments.callback);
  });
}

ExprPtr ChangingCallNode(Place place, bool optional, Method method, CallArguments arguments) {
  return MakeNode(
      [place = std::move(place), optional, method, arguments = std::move(arguments)](Frame& frame) {
        const ValueList keys = place.EvaluateKeys(frame);
        if (CutsChain(frame, place.Read(frame, keys), optional)) return Value();
        const ValueList values = EvaluateList(frame, arguments.values);
        Value result;
        const auto run = [&](Value& self) {
          result = RunMethod(frame, method, self, values, arguments.callback);
        };
        if (arguments.callback) {
          // Work on a copy: the callback may read the variable, so it cannot run while
          // Place::Modify is changing it.
          Value copy = place.Read(frame, keys);
          run(copy);
          place.Write(frame, keys, copy);
        } else {
          place.Modify(frame, keys, run);
        }
        return result;
      });
}

ExprPtr ChangingEachNode(Place place, bool optional, Callback callback) {
  return MakeNode(
      [place = std::move(place), optional, callback = std::move(callback)](Frame& frame) {
        const ValueList keys = place.EvaluateKeys(frame);
        const Value list = place.Read(frame, keys);
        if (CutsChain(frame, list, optional)) return Value();
        if (!list.is_array()) {
          return frame.Fail(absl::StrCat("cannot call forEach() on ", DescribeType(list)));
        }
        for (size_t i = 0; i < list.items().size() && !frame.failed(); ++i) {
          const Value& before = list.items()[i];
          Value after;
          callback.Invoke(frame, before, {Value::Number(i), list}, &after);
          if (after.bits() == before.bits()) continue;
          place.Modify(frame, keys, [&](Value& current) {
            if (i < current.items().size() && current.items()[i].bits() == before.bits()) {
              if (SpendOnUnsharing(frame, current)) current.SetItem(i, after);
            } else {
              frame.Fail("forEach cannot change both an item and the array that it is in");
            }
          });
        }
        return Value();
      });
}

}  // namespace statehive
