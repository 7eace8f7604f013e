#include "engine/value/conversions.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "engine/base/text.h"
#include "engine/base/utf16.h"

namespace statehive {
namespace {

constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();
constexpr double kTwoToThe32 = 4294967296.0;

bool IsScriptSpace(char32_t c) {
  return (c >= '\t' && c <= '\r') || c == ' ' || c == 0xa0 || c == 0x1680 ||
         (c >= 0x2000 && c <= 0x200a) || c == 0x2028 || c == 0x2029 || c == 0x202f || c == 0x205f ||
         c == 0x3000 || c == 0xfeff;
}

// The shortest digits that read back exactly, laid out as ECMAScript's Number::toString says.
std::string NumberToText(double number) {
  if (std::abs(number) < 1e15 && number == std::trunc(number)) {
    return absl::StrCat(static_cast<int64_t>(number));
  }
  if (std::isnan(number)) return "NaN";
  if (number < 0) return "-" + NumberToText(-number);
  if (std::isinf(number)) return "Infinity";

  std::array<char, 32> buffer{};
  char* end =
      std::to_chars(buffer.begin(), buffer.end(), number, std::chars_format::scientific).ptr;
  char* letter_e = std::find(buffer.begin(), end, 'e');
  const int exponent = std::stoi(std::string(letter_e + 1, end));
  std::string digits(buffer.begin(), letter_e);
  if (exponent < -6 || exponent > 20)
    return absl::StrCat(digits, exponent < 0 ? "e" : "e+", exponent);
  std::erase(digits, '.');
  if (exponent < 0) return absl::StrCat("0.", std::string(-exponent - 1, '0'), digits);
  const size_t whole_digits = exponent + 1;
  if (digits.size() > whole_digits) return digits.insert(whole_digits, ".");
  return digits.append(whole_digits - digits.size(), '0');
}

double ConsumeSign(absl::string_view& text) {
  if (absl::ConsumePrefix(&text, "-")) return -1;
  absl::ConsumePrefix(&text, "+");
  return 1;
}

// NaN if there is no digit.
double ConsumeDigits(absl::string_view& text, int radix) {
  long double number = 0;  // Exact to 64 bits, so that such a number is rounded only once.
  size_t count = 0;
  for (int digit = 0; count < text.size(); ++count) {
    if (std::from_chars(&text[count], &text[count] + 1, digit, radix).ec != std::errc()) break;
    if (number <= std::numeric_limits<double>::max()) number = number * radix + digit;
  }
  text.remove_prefix(count);
  return count == 0 ? kNotANumber : static_cast<double>(number);
}

double ConsumeDecimal(absl::string_view& text) {
  const double sign = ConsumeSign(text);
  if (absl::ConsumePrefix(&text, "Infinity")) return sign * HUGE_VAL;
  if (text.empty() || !(absl::ascii_isdigit(text[0]) || text[0] == '.')) return kNotANumber;
  double number = kNotANumber;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  // strtod tells an overflow from an underflow.
  if (error == std::errc::result_out_of_range) {
    number = std::strtod(std::string(text.begin(), end).c_str(), nullptr);
  }
  text.remove_prefix(end - text.begin());
  return sign * number;
}

int RadixOfPrefix(absl::string_view text) {
  if (absl::StartsWithIgnoreCase(text, "0x")) return 16;
  if (absl::StartsWithIgnoreCase(text, "0o")) return 8;
  return absl::StartsWithIgnoreCase(text, "0b") ? 2 : 10;
}

std::string JoinWithCommas(absl::Span<const Value> items) {
  std::string text;
  for (const Value& item : items) {
    if (&item != items.data()) text += ',';
    if (!item.is_nullish()) text += ToText(item);
  }
  return text;
}

}  // namespace

std::string ToText(const Value& value) {
  if (value.is_string()) return std::string(value.string());
  if (value.is_number()) return NumberToText(value.number());
  if (value.is_bool()) return value.boolean() ? "true" : "false";
  if (value.is_array()) return JoinWithCommas(value.items());
  if (value.is_object()) return "[object Object]";
  return value.is_null() ? "null" : "undefined";
}

double ToNumber(const Value& value) {
  if (value.is_number()) return value.number();
  if (value.is_string()) return TextToNumber(value.string());
  if (value.is_array()) return TextToNumber(ToText(value));
  if (value.is_undefined() || value.is_object()) return kNotANumber;
  return value.truthy() ? 1 : 0;
}

double ToInteger(const Value& value) {
  const double number = ToNumber(value);
  return std::isnan(number) ? 0 : std::trunc(number);
}

int32_t ToInt32(double number) {
  if (!std::isfinite(number)) return 0;
  if (std::abs(number) > kTwoToThe32) number = std::fmod(number, kTwoToThe32);
  return static_cast<int32_t>(static_cast<int64_t>(number));
}

double TextToNumber(absl::string_view text) {
  text = TrimEnd(TrimStart(text));
  if (text.empty()) return 0;
  const int radix = RadixOfPrefix(text);
  if (radix != 10) text.remove_prefix(2);
  const double number = radix == 10 ? ConsumeDecimal(text) : ConsumeDigits(text, radix);
  return text.empty() ? number : kNotANumber;
}

double ParseFloatPrefix(absl::string_view text) {
  text = TrimStart(text);
  return ConsumeDecimal(text);
}

double ParseIntPrefix(absl::string_view text, int radix) {
  text = TrimStart(text);
  const double sign = ConsumeSign(text);
  if ((radix == 0 || radix == 16) && RadixOfPrefix(text) == 16) {
    text.remove_prefix(2);
    radix = 16;
  }
  if (radix == 0) radix = 10;
  return radix < 2 || radix > 36 ? kNotANumber : sign * ConsumeDigits(text, radix);
}

absl::string_view TrimStart(absl::string_view utf8) {
  absl::string_view rest = utf8;
  while (!rest.empty() && IsScriptSpace(ConsumeCharacter(rest).value_or(0))) utf8 = rest;
  return utf8;
}

absl::string_view TrimEnd(absl::string_view utf8) {
  while (!utf8.empty()) {
    size_t last = utf8.size() - 1;
    while (last > 0 && IsUtf8Continuation(utf8[last])) --last;
    if (!TrimStart(utf8.substr(last)).empty()) break;
    utf8 = utf8.substr(0, last);
  }
  return utf8;
}

std::optional<size_t> ToIndex(const Value& key) {
  double number = -1;
  if (key.is_number()) {
    number = key.number();
  } else if (key.is_string()) {
    const absl::string_view text = key.string();
    const bool canonical = !text.empty() && text.size() <= 10 && (text[0] != '0' || text == "0") &&
                           std::ranges::all_of(text, absl::ascii_isdigit);
    if (canonical) number = TextToNumber(text);
  }
  if (!(number >= 0 && number < kTwoToThe32 - 1)) return std::nullopt;
  const auto index = static_cast<uint32_t>(number);
  return index == number ? std::optional<size_t>(index) : std::nullopt;
}

std::vector<Value::Member> MembersInListingOrder(const Value& object) {
  const Value::Members members = object.members();
  std::vector<std::pair<size_t, size_t>> indexes;  // Each index key with its position.
  std::vector<size_t> others;
  for (size_t position = 0; position < members.size(); ++position) {
    if (const std::optional<size_t> index = ToIndex(members[position].key)) {
      indexes.emplace_back(*index, position);
    } else {
      others.push_back(position);
    }
  }
  std::ranges::sort(indexes);
  std::vector<Value::Member> listed;
  listed.reserve(members.size());
  for (const auto& [index, position] : indexes) listed.push_back(members[position]);
  for (const size_t position : others) listed.push_back(members[position]);
  return listed;
}

absl::string_view DescribeType(const Value& value) {
  static constexpr std::array kInOrderOfType = {"undefined", "null",     "a boolean", "a number",
                                                "a string",  "an array", "an object"};
  return kInOrderOfType[static_cast<size_t>(value.type())];
}

}  // namespace statehive
