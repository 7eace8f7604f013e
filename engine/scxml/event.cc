#include "engine/scxml/event.h"

#include <array>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "engine/step/event_data.h"

namespace statehive {

Value ScxmlEvent::Pack() const {
  return Value::Array(
      {name, Value::Number(static_cast<int>(type)), data, send_id, origin, invoke_id});
}

ScxmlEvent ScxmlEvent::Unpack(const Value& packed) {
  const absl::Span<const Value> items = packed.items();
  const auto is_type = [&](Type type) { return items[1] == Value::Number(static_cast<int>(type)); };
  // A snapshot that was edited may hold anything.
  if (items.size() != 6 || !items[0].is_string() ||
      !(is_type(Type::kPlatform) || is_type(Type::kInternal) || is_type(Type::kExternal)))
    return {Value::String("error.platform"), Type::kPlatform};
  return {items[0], static_cast<Type>(items[1].number()), items[2], items[3], items[4], items[5]};
}

ScxmlEvent ScxmlEvent::From(const Event& event, Type type_if_plain) {
  if (event.data.is_array()) return Unpack(event.data);
  const bool is_done =
      type_if_plain == Type::kInternal && absl::StartsWith(event.name, "done.state.");
  return {.name = Value::String(event.name),
          .type = is_done ? Type::kPlatform : type_if_plain,
          .data = UnwrapEventData(event.data),
          .origin = event.sender.empty() ? Value()
                                         : Value::String(absl::StrCat("statehive:", event.sender))};
}

Value ScxmlEvent::ToObject() const {
  static constexpr std::array<absl::string_view, 3> kTypeNames = {"platform", "internal",
                                                                  "external"};
  Value object = Value::Object();
  object.Set("name", name);
  object.Set("type", Value::String(kTypeNames[static_cast<int>(type)]));
  object.Set("sendid", send_id);
  object.Set("origin", origin);
  object.Set("origintype", origin.is_undefined() ? Value() : Value::String(kScxmlProcessor));
  object.Set("invokeid", invoke_id);
  object.Set("data", data);
  return object;
}

bool RecoverFromError(StepContext& context, const Value& send_id) {
  if (!context.failed()) return true;
  if (absl::IsResourceExhausted(context.error())) return false;
  const absl::Status error = context.TakeError();
  ScxmlEvent event{
      .name = Value::String(absl::IsUnavailable(error) ? "error.communication" : "error.execution"),
      .type = ScxmlEvent::Type::kPlatform,
      .data = Value::Object(),
      .send_id = send_id};
  event.data.Set("message", Value::String(error.message()));
  if (context.explaining())
    context.Explain(absl::StrCat(event.name.string(), ": ", error.message()));
  context.Raise(event.name, event.Pack());
  return false;
}

bool IsScxmlSendType(absl::string_view type) {
  return type == "scxml" || absl::StripSuffix(type, "/") == kScxmlProcessor;
}

bool IsScxmlInvokeType(absl::string_view type) {
  return type == "scxml" || absl::StripSuffix(type, "/") == "http://www.w3.org/TR/scxml";
}

}  // namespace statehive
