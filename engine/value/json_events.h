// Reads JSON text as a series of events, each with the place where it starts.
#ifndef STATEHIVE_ENGINE_VALUE_JSON_EVENTS_H_
#define STATEHIVE_ENGINE_VALUE_JSON_EVENTS_H_

#include <cstddef>
#include <optional>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace statehive {

struct JsonEvent {
  enum class Kind { kNull, kBool, kNumber, kString, kKey, kStartArray, kStartObject, kEnd };

  Kind kind;
  absl::string_view text;  // Of a scalar or a key. Valid UTF-8, which lasts only for the call.
  size_t offset;
};

// The reader recurses, so a handler must refuse deep nesting.
class JsonHandler {
 public:
  virtual ~JsonHandler() = default;
  virtual absl::Status Handle(const JsonEvent& event) = 0;
};

struct JsonError {
  absl::Status status;
  size_t offset;
};

// Stops at the first error, its own or the handler's.
std::optional<JsonError> ReadJsonEvents(absl::string_view json, JsonHandler& handler);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_VALUE_JSON_EVENTS_H_
