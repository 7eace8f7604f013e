// The methods of arrays.
#include <algorithm>
#include <string>
#include <vector>

#include "engine/base/utf16.h"
#include "engine/expr/builtins/builtins.h"
#include "engine/expr/eval/operators.h"
#include "engine/expr/eval/place.h"
#include "engine/value/conversions.h"

namespace statehive {
namespace {

Value ArrayOf(absl::Span<const Value> items) { return Value::Array({items.begin(), items.end()}); }

Value ArrayAt(BuiltinCall& call) {
  if (!call.frame.SpendOn(call.argument(0))) return Value();
  const double index = ToInteger(call.argument(0));
  return ReadMember(call.frame, call.self,
                    Value::Number(index < 0 ? index + call.self.items().size() : index));
}

Value ArrayIncludes(BuiltinCall& call) {
  const absl::Span<const Value> items = call.self.items();
  return Value::Bool(std::find(items.begin() + call.Position(1, items.size(), 0), items.end(),
                               call.argument(0)) != items.end());
}

Value ArrayIndexOf(BuiltinCall& call) {
  const absl::Span<const Value> items = call.self.items();
  for (size_t i = call.Position(1, items.size(), 0); i < items.size(); ++i) {
    if (StrictlyEqual(items[i], call.argument(0))) return Value::Number(i);
  }
  return Value::Number(-1);
}

Value ArrayLastIndexOf(BuiltinCall& call) {
  const absl::Span<const Value> items = call.self.items();
  const double size = items.size();
  const double from = call.arguments.size() > 1 ? ToInteger(call.argument(1)) : size;
  for (auto i = static_cast<int>(std::max(-1.0, std::min(from < 0 ? from + size : from, size - 1)));
       i >= 0; --i) {
    if (StrictlyEqual(items[i], call.argument(0))) return Value::Number(i);
  }
  return Value::Number(-1);
}

Value ArrayJoin(BuiltinCall& call) {
  const std::string separator = call.argument(0).is_undefined() ? "," : ToText(call.argument(0));
  std::string text;
  for (const Value& item : call.self.items()) {
    if (&item != call.self.items().data()) text += separator;
    if (!item.is_nullish()) text += ToText(item);
    if (!call.frame.CheckLimits(0, text.size())) return Value();
  }
  return Value::String(text);
}

Value ArraySlice(BuiltinCall& call) {
  const absl::Span<const Value> items = call.self.items();
  const size_t begin = call.Position(0, items.size(), 0);
  const size_t end = std::max(begin, call.Position(1, items.size(), items.size()));
  return ArrayOf(items.subspan(begin, end - begin));
}

void AppendFlattened(Value& out, absl::Span<const Value> items, double levels) {
  for (const Value& item : items) {
    if (item.is_array() && levels > 0) {
      AppendFlattened(out, item.items(), levels - 1);
    } else {
      out.Append(item);
    }
  }
}

Value ArrayConcat(BuiltinCall& call) {
  Value joined = call.self;
  AppendFlattened(joined, call.arguments, 1);
  return joined;
}

Value ArrayFlat(BuiltinCall& call) {
  Value flat = Value::Array();
  AppendFlattened(flat, call.self.items(),
                  call.argument(0).is_undefined() ? 1 : ToInteger(call.argument(0)));
  return flat;
}

Value CallOnItem(BuiltinCall& call, size_t index) {
  return call.callback->Invoke(call.frame, call.self.items()[index],
                               {Value::Number(index), call.self});
}

// The index of the first item for which the callback's truthiness is `wanted`, or -1.
int FirstIndexWhere(BuiltinCall& call, bool wanted) {
  for (size_t i = 0; i < call.self.items().size() && !call.frame.failed(); ++i) {
    if (CallOnItem(call, i).truthy() == wanted) return static_cast<int>(i);
  }
  return -1;
}

Value ArraySome(BuiltinCall& call) { return Value::Bool(FirstIndexWhere(call, true) >= 0); }
Value ArrayEvery(BuiltinCall& call) { return Value::Bool(FirstIndexWhere(call, false) < 0); }
Value ArrayFindIndex(BuiltinCall& call) { return Value::Number(FirstIndexWhere(call, true)); }
Value ArrayFind(BuiltinCall& call) {
  return ReadMember(call.frame, call.self, ArrayFindIndex(call));
}

Value ArrayForEach(BuiltinCall& call) {
  for (size_t i = 0; i < call.self.items().size() && !call.frame.failed(); ++i) CallOnItem(call, i);
  return Value();
}

Value ArrayMap(BuiltinCall& call) {
  Value mapped = Value::Array();
  for (size_t i = 0; i < call.self.items().size(); ++i) {
    mapped.Append(CallOnItem(call, i));
    if (!call.frame.CheckLimits(mapped)) return Value();
  }
  return mapped;
}

Value ArrayFilter(BuiltinCall& call) {
  Value kept = Value::Array();
  for (size_t i = 0; i < call.self.items().size() && !call.frame.failed(); ++i) {
    if (CallOnItem(call, i).truthy()) kept.Append(call.self.items()[i]);
  }
  return kept;
}

Value ArrayReduce(BuiltinCall& call) {
  const absl::Span<const Value> items = call.self.items();
  const bool has_start = !call.arguments.empty();
  if (items.empty() && !has_start)
    return call.frame.Fail("reduce of an empty array needs a starting value");
  Value total = has_start ? call.argument(0) : items.front();
  for (size_t i = has_start ? 0 : 1; i < items.size() && !call.frame.failed(); ++i) {
    // Move the total, so that the callback can append to it without a copy.
    total = call.callback->Invoke(call.frame, std::move(total),
                                  {items[i], Value::Number(i), call.self});
  }
  return total;
}

// Replaces items in place, and spends budget for the items that have to move.
void SpliceItems(BuiltinCall& call, size_t index, size_t count, absl::Span<const Value> inserted) {
  const size_t size = call.self.items().size();
  if (!SpendOnUnsharing(call.frame, call.self)) return;
  if (!call.frame.Spend(count + inserted.size() + (size - index) / Frame::kBytesPerUnit)) return;
  call.self.Splice(index, count, inserted);
}

template <bool kAtEnd>
Value ArrayInsert(BuiltinCall& call) {
  SpliceItems(call, kAtEnd ? call.self.items().size() : 0, 0, call.arguments);
  return Value::Number(call.self.items().size());
}

template <bool kAtEnd>
Value ArrayRemove(BuiltinCall& call) {
  if (call.self.items().empty()) return Value();
  const size_t index = kAtEnd ? call.self.items().size() - 1 : 0;
  Value removed = call.self.items()[index];
  SpliceItems(call, index, 1, {});
  return removed;
}

Value ArraySplice(BuiltinCall& call) {
  const size_t size = call.self.items().size();
  const size_t begin = call.Position(0, size, 0);
  const double wanted = call.arguments.size() == 1 ? size : ToInteger(call.argument(1));
  const auto count = static_cast<size_t>(std::clamp<double>(wanted, 0, size - begin));
  Value removed = ArrayOf(call.self.items().subspan(begin, count));
  SpliceItems(call, begin, count,
              call.arguments.subspan(std::min<size_t>(2, call.arguments.size())));
  return removed;
}

Value ArrayReverse(BuiltinCall& call) {
  return call.self = Value::Array({call.self.items().rbegin(), call.self.items().rend()});
}

Value ArrayFill(BuiltinCall& call) {
  const size_t size = call.self.items().size();
  const size_t begin = call.Position(1, size, 0);
  const size_t count = std::max(begin, call.Position(2, size, size)) - begin;
  SpliceItems(call, begin, count, std::vector<Value>(count, call.argument(0)));
  return call.self;
}

// A user's comparison may be inconsistent, and std::sort could then run off the array. A merge sort
// cannot.
void MergeSort(absl::Span<Value> items, absl::FunctionRef<bool(const Value&, const Value&)> less) {
  if (items.size() < 2) return;
  const size_t half = items.size() / 2;
  MergeSort(items.first(half), less);
  MergeSort(items.subspan(half), less);
  std::vector<Value> merged(items.size());
  std::merge(items.begin(), items.begin() + half, items.begin() + half, items.end(), merged.begin(),
             less);
  std::ranges::move(merged, items.begin());
}

Value ArraySort(BuiltinCall& call) {
  Frame& frame = call.frame;
  std::vector<Value> items(call.self.items().begin(), call.self.items().end());
  MergeSort(absl::MakeSpan(items), [&](const Value& a, const Value& b) {
    if (a.is_undefined() || b.is_undefined()) return !a.is_undefined();
    if (call.callback == nullptr) {
      return frame.Spend(1) && frame.SpendOn(a) && frame.SpendOn(b) &&
             CompareAsUtf16(ToText(a), ToText(b)) < 0;
    }
    const Value order = call.callback->Invoke(frame, a, {b});
    return frame.SpendOn(order) && ToNumber(order) < 0;
  });
  return call.self = Value::Array(std::move(items));
}

}  // namespace

absl::Span<const Builtin> ArrayMethods() {
  constexpr int kIterates = Builtin::kNeedsCallback | Builtin::kPaysForItself;
  constexpr int kChangesAnEnd = Builtin::kChangesSelf | Builtin::kPaysForItself;
  static constexpr Builtin kTable[] = {
      {"at", ArrayAt, Builtin::kPaysForItself},
      {"concat", ArrayConcat},
      {"flat", ArrayFlat},
      {"includes", ArrayIncludes},
      {"indexOf", ArrayIndexOf},
      {"join", ArrayJoin},
      {"lastIndexOf", ArrayLastIndexOf},
      {"slice", ArraySlice},
      {"every", ArrayEvery, kIterates},
      {"filter", ArrayFilter, kIterates},
      {"find", ArrayFind, kIterates},
      {"findIndex", ArrayFindIndex, kIterates},
      {"forEach", ArrayForEach, kIterates},
      {"map", ArrayMap, kIterates},
      {"reduce", ArrayReduce, kIterates},
      {"some", ArraySome, kIterates},
      {"pop", ArrayRemove<true>, kChangesAnEnd},
      {"push", ArrayInsert<true>, kChangesAnEnd | Builtin::kUselessOnCopy},
      {"shift", ArrayRemove<false>, kChangesAnEnd},
      {"unshift", ArrayInsert<false>, kChangesAnEnd | Builtin::kUselessOnCopy},
      {"fill", ArrayFill, Builtin::kChangesSelf},
      {"reverse", ArrayReverse, Builtin::kChangesSelf},
      {"sort", ArraySort, Builtin::kChangesSelf | Builtin::kMayTakeCallback},
      {"splice", ArraySplice, Builtin::kChangesSelf},
  };
  return kTable;
}

}  // namespace statehive
