// The functions that act on the instance or ask about it, such as raise, spawn and localTime.

#include <algorithm>
#include <cmath>
#include <initializer_list>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "engine/base/text.h"
#include "engine/expr/builtins/builtins.h"
#include "engine/value/conversions.h"

namespace statehive {
namespace {

bool CheckNameArgument(BuiltinCall& call, size_t index, absl::string_view role) {
  const Value& name = call.argument(index);
  if (name.is_string() && name.truthy()) return true;
  call.frame.Fail(absl::StrCat(role, " must be a string that is not empty, but is ",
                               name.is_string() ? "empty" : DescribeType(name)));
  return false;
}

bool CheckDataArgument(BuiltinCall& call, size_t index, absl::string_view role) {
  const Value& data = call.argument(index);
  if (data.is_object() || data.is_undefined()) return true;
  call.frame.Fail(
      absl::StrCat(role, " must be an object such as {value: 1}, but is ", DescribeType(data)));
  return false;
}

bool CheckOptionsArgument(BuiltinCall& call, size_t index,
                          std::initializer_list<absl::string_view> known) {
  if (!CheckDataArgument(call, index, "the options")) return false;
  for (const Value::Member& member : call.argument(index).members()) {
    if (std::ranges::count(known, member.key.string()) > 0) continue;
    call.frame.Fail(absl::StrCat("there is no option ", Quote(member.key.string()), "; use ",
                                 absl::StrJoin(known, " or ")));
  }
  return !call.frame.failed();
}

Value OptionOf(const Value& options, absl::string_view name) {
  const Value* found = options.Find(name);
  return found != nullptr ? *found : Value();
}

Value CallRaise(BuiltinCall& call) {
  const bool has_options = !call.argument(2).is_undefined();
  const bool skips_data = has_options && call.argument(1).is_null();
  if (!CheckNameArgument(call, 0, "the name to raise") ||
      (!skips_data && !CheckDataArgument(call, 1, "the data to raise"))) {
    return Value();
  }
  if (!has_options) {
    call.frame.environment.Raise(call.argument(0), call.argument(1));
  } else if (CheckOptionsArgument(call, 2, {"delay", "id"})) {
    const Value id = OptionOf(call.argument(2), "id");
    if (!id.is_undefined() && !(id.is_string() && id.truthy())) {
      return call.frame.Fail("the id of a delayed event must be a string that is not empty");
    }
    call.frame.environment.RaiseLater(call.argument(0), skips_data ? Value() : call.argument(1),
                                      OptionOf(call.argument(2), "delay"), id);
  }
  return Value();
}

Value CallSend(BuiltinCall& call) {
  if (CheckNameArgument(call, 0, "the id to send to") &&
      CheckNameArgument(call, 1, "the name to send") &&
      CheckDataArgument(call, 2, "the data to send")) {
    call.frame.environment.Send(call.argument(0), call.argument(1), call.argument(2));
  }
  return Value();
}

Value CallEmit(BuiltinCall& call) {
  if (CheckNameArgument(call, 0, "the name to emit") &&
      CheckDataArgument(call, 1, "the params to emit")) {
    call.frame.environment.Emit(call.argument(0), call.argument(1));
  }
  return Value();
}

Value CallCancel(BuiltinCall& call) {
  if (CheckNameArgument(call, 0, "the id to cancel")) {
    call.frame.environment.CancelRaised(call.argument(0));
  }
  return Value();
}

Value CallSpawn(BuiltinCall& call) {
  if (CheckNameArgument(call, 0, "the definition to spawn") &&
      CheckNameArgument(call, 1, "the id to spawn") &&
      CheckDataArgument(call, 2, "the variables to spawn with") &&
      CheckOptionsArgument(call, 3, {"detached"})) {
    call.frame.environment.Spawn(call.argument(0), call.argument(1), call.argument(2),
                                 OptionOf(call.argument(3), "detached").truthy());
  }
  return Value();
}

Value CallChildren(BuiltinCall& call) { return call.frame.environment.RunningChildren(); }

Value CallLocalTime(BuiltinCall& call) {
  constexpr double kLatestDate = 8.64e15;
  Environment& environment = call.frame.environment;
  const Value time = call.argument(0).is_nullish() ? Value::Number(environment.NowMilliseconds())
                                                   : call.argument(0);
  if (!time.is_number() || !(std::abs(time.number()) <= kLatestDate)) {
    return call.frame.Fail("localTime takes a date, such as now() or Date.parse(text)");
  }
  return environment.LocalTime(time.number(), call.argument(1));
}

}  // namespace

absl::Span<const Builtin> InstanceFunctions() {
  static constexpr Builtin kTable[] = {
      {"raise", CallRaise, Builtin::kActs}, {"cancel", CallCancel, Builtin::kActs},
      {"send", CallSend, Builtin::kActs},   {"emit", CallEmit, Builtin::kActs},
      {"spawn", CallSpawn, Builtin::kActs}, {"children", CallChildren},
      {"localTime", CallLocalTime}};
  return kTable;
}

}  // namespace statehive
