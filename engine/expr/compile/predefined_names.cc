#include "engine/expr/compile/predefined_names.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "engine/base/text.h"
#include "engine/expr/builtins/builtins.h"
#include "engine/expr/eval/nodes.h"
#include "engine/value/conversions.h"

namespace statehive {
namespace {

// Names whose members are resolved when compiling.
constexpr absl::string_view kNamespaces[] = {"Math",   "JSON",  "Number", "String", "Array",
                                             "Object", "event", "Date",   "console"};
// Functions that read or change the instance. The compiler handles them itself, so they are in no
// table of built-ins.
constexpr absl::string_view kInstanceFunctions[] = {"now",    "random", "Math.random", "In",
                                                    "hasTag", "stacks", "addTag",      "removeTag"};

template <Value (Environment::*kRead)()>
ExprPtr EnvironmentNode() {
  class Reader final : public ExprNode {
    Value Evaluate(Frame& frame) const override { return (frame.environment.*kRead)(); }
    bool Test(Frame& frame) const override { return Evaluate(frame).truthy(); }
    const Value& Borrow(Frame& frame, Value& holder) const override {
      return holder = Evaluate(frame);
    }
  };
  return std::make_unique<Reader>();
}

ExprPtr WholeEventNode() {
  return MakeNode([](Frame& frame) {
    Value event = Value::Object();
    event.Set("name", frame.environment.EventName());
    event.Set("data", frame.environment.EventData());
    event.Set("sender", frame.environment.EventSender());
    return frame.CheckLimits(event) ? event : Value();
  });
}

// `find_tag` gives nothing when it has failed the step.
template <typename FindTag>
ExprPtr TagNode(absl::string_view function, FindTag find_tag) {
  if (function == "hasTag") {
    return MakeNode([find_tag = std::move(find_tag)](Frame& frame) {
      const std::optional<int> tag = find_tag(frame);
      return tag.has_value() && frame.environment.HasTag(*tag);
    });
  }
  if (function == "stacks") {
    return MakeNode([find_tag = std::move(find_tag)](Frame& frame) {
      const std::optional<int> tag = find_tag(frame);
      return Value::Number(tag.has_value() ? frame.environment.Stacks(*tag) : 0);
    });
  }
  const auto change = function == "addTag" ? &Environment::AddTag : &Environment::RemoveTag;
  return MakeNode([change, find_tag = std::move(find_tag)](Frame& frame) {
    if (const std::optional<int> tag = find_tag(frame)) (frame.environment.*change)(*tag);
    return Value();
  });
}

struct InstanceValue {
  absl::string_view name;
  ExprPtr (*make)();
};
constexpr InstanceValue kInstanceValues[] = {
    {"dt", DtNode},
    {"self", EnvironmentNode<&Environment::Self>},
    {"parent", EnvironmentNode<&Environment::Parent>},
    {"event", WholeEventNode},
    {"event.name", EnvironmentNode<&Environment::EventName>},
    {"event.data", EnvironmentNode<&Environment::EventData>},
    {"event.sender", EnvironmentNode<&Environment::EventSender>},
};

}  // namespace

bool IsBuiltinNamespace(absl::string_view name) {
  return std::ranges::count(kNamespaces, name) > 0;
}

bool IsInstanceFunction(absl::string_view name) {
  return std::ranges::count(kInstanceFunctions, name) > 0;
}

bool IsBuiltinName(absl::string_view name) {
  return FindBuiltinNumber(name) != nullptr || FindBuiltinFunction(name) != nullptr ||
         IsBuiltinNamespace(name) || IsInstanceFunction(name) ||
         std::ranges::count(kInstanceValues, name, &InstanceValue::name) > 0;
}

ExprPtr InstanceValueNode(absl::string_view path) {
  for (const InstanceValue& value : kInstanceValues) {
    if (value.name == path) return value.make();
  }
  return nullptr;
}

ExprPtr TagCallNode(absl::string_view function, int tag) {
  return TagNode(function, [tag](Frame&) { return std::optional(tag); });
}

ExprPtr TagCallNode(absl::string_view function, ExprPtr name) {
  return TagNode(function, [name = std::move(name)](Frame& frame) -> std::optional<int> {
    const absl::StatusOr<int> tag = frame.environment.FindTag(ToText(name->Evaluate(frame)));
    if (tag.ok()) return *tag;
    frame.Fail(tag.status().message());
    return std::nullopt;
  });
}

ExprPtr AddTagForNode(ExprPtr name, ExprPtr duration) {
  return MakeNode([name = std::move(name), duration = std::move(duration)](Frame& frame) {
    const absl::StatusOr<int> tag = frame.environment.FindTag(ToText(name->Evaluate(frame)));
    if (!tag.ok()) return frame.Fail(tag.status().message());
    frame.environment.AddTagFor(*tag, duration->Evaluate(frame));
    return Value();
  });
}

std::string AdviceOnUnknownName(absl::string_view path, std::vector<std::string> known) {
  for (std::string& name : BuiltinNames()) known.push_back(std::move(name));
  for (const InstanceValue& value : kInstanceValues) known.emplace_back(value.name);
  for (const absl::string_view name : kInstanceFunctions) known.emplace_back(name);
  for (const absl::string_view name : kNamespaces) known.emplace_back(name);
  known.insert(known.end(), {"true", "false", "null", "undefined"});

  std::string advice = DidYouMean(path, known);
  if (absl::StartsWith(path, "event.")) {
    advice = "; an event has name, data and sender, and its fields are under event.data";
  } else if (path == "context") {
    advice = "; name a variable directly, without context in front";
  } else if (path == "eval") {
    advice = "; eval is not supported, since nothing is compiled at run time";
  }
  return advice;
}

}  // namespace statehive
