// JavaScript's conversions between types.
#ifndef STATEHIVE_ENGINE_VALUE_CONVERSIONS_H_
#define STATEHIVE_ENGINE_VALUE_CONVERSIONS_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "engine/value/value.h"

namespace statehive {

// String(value) and Number(value).
std::string ToText(const Value& value);
double ToNumber(const Value& value);
// The value as a number without its fraction. NaN gives 0.
double ToInteger(const Value& value);
// The number wrapped to 32 bits, as the bit operators do.
int32_t ToInt32(double number);

// Number(text), parseFloat(text) and parseInt(text, radix).
double TextToNumber(absl::string_view text);
double ParseFloatPrefix(absl::string_view text);
double ParseIntPrefix(absl::string_view text, int radix);

// These remove what JavaScript counts as white space.
absl::string_view TrimStart(absl::string_view utf8);
absl::string_view TrimEnd(absl::string_view utf8);

// The array index that a key such as 2 or "2" stands for.
std::optional<size_t> ToIndex(const Value& key);
// The members in JavaScript's order: keys that are array indexes, ascending, then the rest as
// inserted.
std::vector<Value::Member> MembersInListingOrder(const Value& object);

// For messages: "a number", "an array", "null".
absl::string_view DescribeType(const Value& value);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_VALUE_CONVERSIONS_H_
