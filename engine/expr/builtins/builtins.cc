#include "engine/expr/builtins/builtins.h"

#include <algorithm>
#include <limits>
#include <numbers>

#include "engine/value/conversions.h"

namespace statehive {
namespace {

using DoubleLimits = std::numeric_limits<double>;

constexpr std::pair<absl::string_view, double> kBuiltinNumbers[] = {
    {"NaN", DoubleLimits::quiet_NaN()},
    {"Infinity", DoubleLimits::infinity()},
    {"Math.PI", std::numbers::pi},
    {"Math.E", std::numbers::e},
    {"Math.LN2", std::numbers::ln2},
    {"Math.LN10", std::numbers::ln10},
    {"Math.LOG2E", std::numbers::log2e},
    {"Math.LOG10E", std::numbers::log10e},
    {"Math.SQRT2", std::numbers::sqrt2},
    {"Math.SQRT1_2", std::numbers::sqrt2 / 2},
    {"Number.EPSILON", DoubleLimits::epsilon()},
    {"Number.MAX_VALUE", DoubleLimits::max()},
    {"Number.MIN_VALUE", DoubleLimits::denorm_min()},
    {"Number.MAX_SAFE_INTEGER", 0x1p53 - 1},
    {"Number.MIN_SAFE_INTEGER", 1 - 0x1p53},
    {"Number.POSITIVE_INFINITY", DoubleLimits::infinity()},
    {"Number.NEGATIVE_INFINITY", -DoubleLimits::infinity()},
};

using Tables = std::initializer_list<absl::Span<const Builtin>>;

const Builtin* FindInTables(Tables tables, absl::string_view name) {
  for (const absl::Span<const Builtin> table : tables) {
    const Builtin* found = std::ranges::find(table, name, &Builtin::name);
    if (found != table.end()) return found;
  }
  return nullptr;
}

std::vector<std::string> NamesInTables(Tables tables) {
  std::vector<std::string> names;
  for (const absl::Span<const Builtin> table : tables) {
    for (const Builtin& builtin : table) names.emplace_back(builtin.name);
  }
  return names;
}

}  // namespace

Value Callback::Invoke(Frame& frame, Value first, absl::Span<const Value> rest,
                       Value* first_after) const {
  if (!frame.Spend(cost)) return Value();
  Value* slots = frame.locals + first_slot;
  if (parameter_count > 0) {
    slots[0] = std::move(first);
    std::copy_n(rest.begin(), std::min<size_t>(parameter_count - 1, rest.size()), slots + 1);
  }
  Value result = body->Evaluate(frame);
  frame.jump = Frame::Jump::kNone;
  if (first_after != nullptr) *first_after = std::move(slots[0]);
  std::fill_n(slots, slot_count, Value());
  return result;
}

const Value& BuiltinCall::argument(size_t index) const {
  static const Value kUndefined;
  return index < arguments.size() ? arguments[index] : kUndefined;
}

size_t BuiltinCall::Position(size_t index, size_t length, size_t if_undefined) const {
  if (argument(index).is_undefined()) return if_undefined;
  const double position = ToInteger(argument(index));
  return static_cast<size_t>(
      std::clamp<double>(position < 0 ? position + length : position, 0, length));
}

const Builtin* Method::For(const Value& receiver) const {
  if (receiver.is_array() && of_array != nullptr) return of_array;
  if (receiver.is_string() && of_string != nullptr) return of_string;
  if (receiver.is_object() && of_object != nullptr) return of_object;
  // The toString method of numbers works for every type of value.
  const bool universal = of_number != nullptr && of_number->name == "toString";
  return receiver.is_number() || (universal && !receiver.is_nullish()) ? of_number : nullptr;
}

const Builtin* FindBuiltinFunction(absl::string_view name) {
  return FindInTables({MathFunctions(), GlobalFunctions(), DateFunctions(), InstanceFunctions()},
                      name);
}

Method FindMethod(absl::string_view name) {
  return {FindInTables({ArrayMethods()}, name), FindInTables({StringMethods()}, name),
          FindInTables({NumberMethods(), DateMethods()}, name),
          FindInTables({ObjectMethods()}, name)};
}

const double* FindBuiltinNumber(absl::string_view name) {
  for (const auto& [number_name, number] : kBuiltinNumbers) {
    if (number_name == name) return &number;
  }
  return nullptr;
}

std::vector<std::string> BuiltinNames() {
  std::vector<std::string> names =
      NamesInTables({MathFunctions(), GlobalFunctions(), DateFunctions(), InstanceFunctions()});
  for (const auto& [name, number] : kBuiltinNumbers) names.emplace_back(name);
  return names;
}

std::vector<std::string> MethodNames() {
  return NamesInTables(
      {ArrayMethods(), StringMethods(), NumberMethods(), DateMethods(), ObjectMethods()});
}

}  // namespace statehive
