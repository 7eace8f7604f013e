// The functions of Math, and the methods of numbers.
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <string>

#include "absl/strings/str_format.h"
#include "engine/expr/builtins/builtins.h"
#include "engine/expr/eval/operators.h"
#include "engine/value/conversions.h"

namespace statehive {
namespace {

template <double (*kFunction)(double)>
Value OfOneNumber(BuiltinCall& call) {
  return Value::Number(kFunction(ToNumber(call.argument(0))));
}

template <double (*kFunction)(double, double)>
Value OfTwoNumbers(BuiltinCall& call) {
  return Value::Number(kFunction(ToNumber(call.argument(0)), ToNumber(call.argument(1))));
}

double RoundHalfUp(double x) {
  const double below = std::floor(x);
  return std::copysign(x - below >= 0.5 ? below + 1 : below, x);
}

// Uses long double, since cbrt on a double misses exact roots such as that of 27.
double CubeRoot(double x) { return static_cast<double>(std::cbrt(static_cast<long double>(x))); }

double SignOf(double x) { return x > 0 ? 1 : x < 0 ? -1 : x; }

// Math.max when kSign is 1, and Math.min when it is -1.
template <int kSign>
Value MathExtreme(BuiltinCall& call) {
  double best = -HUGE_VAL;
  for (const Value& argument : call.arguments) {
    const double x = kSign * ToNumber(argument);
    if (x > best || std::isnan(x) || (x == best && !std::signbit(x))) best = x;
  }
  return Value::Number(kSign * best);
}

Value MathHypot(BuiltinCall& call) {
  double length = 0;
  for (const Value& argument : call.arguments) length = std::hypot(length, ToNumber(argument));
  return Value::Number(length);
}

// printf rounds an exact half to even, and JavaScript rounds it up.
std::string FixedDigits(double magnitude, int decimals) {
  const bool exact_half = std::fmod(std::ldexp(magnitude, decimals + 1), 2) == 1;
  if (!exact_half) return absl::StrFormat("%.*f", decimals, magnitude);
  if (decimals == 0) return absl::StrFormat("%.0f", std::ceil(magnitude));
  std::string digits = absl::StrFormat("%.*f", decimals + 1, magnitude);
  digits.pop_back();
  ++digits.back();  // The digits ended in 25 or 75, so there is no carry.
  return digits;
}

Value NumberToFixed(BuiltinCall& call) {
  const double decimals = ToInteger(call.argument(0));
  if (decimals < 0 || decimals > 100) return call.frame.Fail("toFixed takes 0 to 100 digits");
  const double number = call.self.number();
  if (!(std::abs(number) < 1e21)) return Value::String(ToText(call.self));
  return Value::String((number < 0 ? "-" : "") +
                       FixedDigits(std::abs(number), static_cast<int>(decimals)));
}

Value AnyToString(BuiltinCall& call) {
  const bool has_radix = call.self.is_number() && !call.argument(0).is_undefined();
  const double radix = has_radix ? ToInteger(call.argument(0)) : 10;
  if (radix < 2 || radix > 36) return call.frame.Fail("toString takes a radix from 2 to 36");
  if (radix == 10 || !std::isfinite(call.self.number())) return Value::String(ToText(call.self));
  const double number = call.self.number();
  if (number != std::trunc(number) || std::abs(number) > 0x1p53) {
    return call.frame.Fail("toString with a radix needs a whole number of at most 53 bits");
  }
  std::array<char, 64> digits{};
  const char* end = std::to_chars(digits.begin(), digits.end(), static_cast<int64_t>(number),
                                  static_cast<int>(radix))
                        .ptr;
  return Value::String(absl::string_view(digits.data(), end - digits.data()));
}

}  // namespace

absl::Span<const Builtin> MathFunctions() {
  static constexpr Builtin kTable[] = {
      {"Math.abs", OfOneNumber<std::fabs>},
      {"Math.acos", OfOneNumber<std::acos>},
      {"Math.acosh", OfOneNumber<std::acosh>},
      {"Math.asin", OfOneNumber<std::asin>},
      {"Math.asinh", OfOneNumber<std::asinh>},
      {"Math.atan", OfOneNumber<std::atan>},
      {"Math.atan2", OfTwoNumbers<std::atan2>},
      {"Math.atanh", OfOneNumber<std::atanh>},
      {"Math.cbrt", OfOneNumber<CubeRoot>},
      {"Math.ceil", OfOneNumber<std::ceil>},
      {"Math.cos", OfOneNumber<std::cos>},
      {"Math.cosh", OfOneNumber<std::cosh>},
      {"Math.exp", OfOneNumber<std::exp>},
      {"Math.expm1", OfOneNumber<std::expm1>},
      {"Math.floor", OfOneNumber<std::floor>},
      {"Math.hypot", MathHypot},
      {"Math.log", OfOneNumber<std::log>},
      {"Math.log10", OfOneNumber<std::log10>},
      {"Math.log1p", OfOneNumber<std::log1p>},
      {"Math.log2", OfOneNumber<std::log2>},
      {"Math.max", MathExtreme<1>},
      {"Math.min", MathExtreme<-1>},
      {"Math.pow", OfTwoNumbers<Power>},
      {"Math.round", OfOneNumber<RoundHalfUp>},
      {"Math.sign", OfOneNumber<SignOf>},
      {"Math.sin", OfOneNumber<std::sin>},
      {"Math.sinh", OfOneNumber<std::sinh>},
      {"Math.sqrt", OfOneNumber<std::sqrt>},
      {"Math.tan", OfOneNumber<std::tan>},
      {"Math.tanh", OfOneNumber<std::tanh>},
      {"Math.trunc", OfOneNumber<std::trunc>},
  };
  return kTable;
}

absl::Span<const Builtin> NumberMethods() {
  static constexpr Builtin kTable[] = {{"toFixed", NumberToFixed}, {"toString", AnyToString}};
  return kTable;
}

}  // namespace statehive
