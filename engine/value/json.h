// Values to and from JSON text.
#ifndef STATEHIVE_ENGINE_VALUE_JSON_H_
#define STATEHIVE_ENGINE_VALUE_JSON_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "engine/value/value.h"

namespace statehive {

// What JSON.stringify gives, or "undefined" for undefined.
std::string ToJson(const Value& value);
// Like ToJson, with each item and member on its own line unless `indent` is empty.
std::string ToIndentedJson(const Value& value, absl::string_view indent);

// kInvalidArgument for what is not JSON in UTF-8; kResourceExhausted past the limits of a value.
absl::StatusOr<Value> ParseJson(absl::string_view json);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_VALUE_JSON_H_
