#include "engine/expr/eval/function.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "engine/expr/eval/nodes.h"

namespace statehive {
namespace {

constexpr int kMaxHeightOfOpenCalls = 3000;

}  // namespace

Value Function::Call(Frame& caller, absl::Span<const Value> arguments, bool constructs) const {
  if (!caller.Spend(cost)) return Value();
  if (caller.height + height > kMaxHeightOfOpenCalls) {
    return caller.Fail(absl::StrCat("functions call each other too deeply, past the limit of ",
                                    kMaxHeightOfOpenCalls, " levels; use a loop"),
                       absl::StatusCode::kResourceExhausted);
  }
  // Holds the function's own slots, or else saves those of an outer call of the same function.
  ValueList spare(slot_count);
  const bool shared = !source.empty();
  Frame frame{.environment = caller.environment,
              .source = shared ? source : caller.source,
              .locals = shared ? spare.data() : caller.locals,
              .height = caller.height + height};
  Value* slots = frame.locals + first_slot;
  if (!shared) std::swap_ranges(spare.begin(), spare.end(), slots);
  if (constructs) slots[0] = Value::Object();
  std::copy_n(arguments.begin(), std::min<size_t>(parameter_count, arguments.size()), slots + 1);
  Value result = body->Evaluate(frame);
  if (constructs && !result.is_object() && !result.is_array()) result = slots[0];
  if (!shared) std::swap_ranges(spare.begin(), spare.end(), slots);
  return result;
}

}  // namespace statehive
