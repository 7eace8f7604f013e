// An event with the fields that SCXML gives it, and the errors that a chart handles as events.
#ifndef STATEHIVE_ENGINE_SCXML_EVENT_H_
#define STATEHIVE_ENGINE_SCXML_EVENT_H_

#include "absl/strings/string_view.h"
#include "engine/step/step_context.h"

namespace statehive {

inline constexpr absl::string_view kScxmlProcessor =
    "http://www.w3.org/TR/scxml/#SCXMLEventProcessor";

struct ScxmlEvent {
  enum class Type : uint8_t { kPlatform, kInternal, kExternal };

  // Queues and messages carry only a name and data, so Pack puts the whole event in an array, to
  // travel as the data. No other event's data is an array. Delayed events are stored in this form.
  Value Pack() const;
  static ScxmlEvent Unpack(const Value& packed);
  // Converts `event`, unpacking it if it is packed.
  static ScxmlEvent From(const Event& event, Type type_if_plain);
  // Returns the value of `_event`.
  Value ToObject() const;

  Value name;
  Type type = Type::kExternal;
  Value data;
  Value send_id;
  Value origin;
  Value invoke_id;
};

// Turns the step's error into the event error.execution, or error.communication for UNAVAILABLE.
// Returns true if there was no error. A step that has passed a limit stays failed.
bool RecoverFromError(StepContext& context, const Value& send_id = {});

// Whether the `type` of a <send>, or of an <invoke>, names SCXML.
bool IsScxmlSendType(absl::string_view type);
bool IsScxmlInvokeType(absl::string_view type);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_SCXML_EVENT_H_
