// The built-in functions and methods. To add one, write it and give it a row in its file's table.
#ifndef STATEHIVE_ENGINE_EXPR_BUILTINS_BUILTINS_H_
#define STATEHIVE_ENGINE_EXPR_BUILTINS_BUILTINS_H_

#include <cstddef>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "engine/expr/eval/node.h"
#include "engine/value/value.h"

namespace statehive {

// An arrow function passed to a built-in. It cannot outlive that call or call itself, so its
// parameters and locals live among the program's locals.
struct Callback {
  // `first_after`, if not null, receives the final value of the first parameter.
  Value Invoke(Frame& frame, Value first, absl::Span<const Value> rest,
               Value* first_after = nullptr) const;

  ExprPtr body;
  int first_slot = 0;
  int parameter_count = 0;
  int slot_count = 0;
  size_t cost = 1;  // Of one call, in units of budget.
};

struct BuiltinCall {
  // Undefined past the last argument.
  const Value& argument(size_t index) const;
  // Reads an argument as a position in 0..length. A negative one counts from the end.
  size_t Position(size_t index, size_t length, size_t if_undefined) const;

  Frame& frame;
  Value& self;                        // What a method is called on.
  absl::Span<const Value> arguments;  // The arguments after the callback.
  const Callback* callback = nullptr;
};

// The caller spends budget for the sizes of `self`, the arguments and the result, and checks the
// result against the limits. A built-in need only guard against work or growth beyond that.
struct Builtin {
  enum Trait {
    kNeedsCallback = 1,
    kMayTakeCallback = 2,
    kChangesSelf = 4,
    kPaysForItself = 8,   // The built-in spends the budget, and the caller does not.
    kActs = 16,           // Has side effects, so an expression may not call it.
    kUselessOnCopy = 32,  // Only changes `self`, so `self` must be a variable.
  };

  bool Has(int trait) const { return (traits & trait) != 0; }

  absl::string_view name;
  Value (*run)(BuiltinCall& call);
  int traits = 0;
};

// Functions are named in full, as in "Math.max" and "new Date".
absl::Span<const Builtin> MathFunctions();
absl::Span<const Builtin> GlobalFunctions();
absl::Span<const Builtin> DateFunctions();
absl::Span<const Builtin> InstanceFunctions();
absl::Span<const Builtin> ArrayMethods();
absl::Span<const Builtin> StringMethods();
absl::Span<const Builtin> NumberMethods();
absl::Span<const Builtin> DateMethods();  // Methods of numbers, since a date is a number.
absl::Span<const Builtin> ObjectMethods();

// What a method's name means for each type of receiver.
struct Method {
  const Builtin* For(const Value& receiver) const;
  // The method for any one type of receiver, or null if the name is unknown. Only array methods
  // have traits that the compiler reads.
  const Builtin* any() const {
    for (const Builtin* builtin : {of_array, of_string, of_number}) {
      if (builtin != nullptr) return builtin;
    }
    return of_object;
  }

  const Builtin* of_array = nullptr;
  const Builtin* of_string = nullptr;
  const Builtin* of_number = nullptr;
  const Builtin* of_object = nullptr;
};

const Builtin* FindBuiltinFunction(absl::string_view name);
Method FindMethod(absl::string_view name);
// Such as "Math.PI" and "NaN"; null for another name.
const double* FindBuiltinNumber(absl::string_view name);

// For "did you mean" suggestions.
std::vector<std::string> BuiltinNames();
std::vector<std::string> MethodNames();

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_EXPR_BUILTINS_BUILTINS_H_
