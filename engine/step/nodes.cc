#include "engine/step/nodes.h"

#include <algorithm>
#include <optional>

#include "absl/strings/str_cat.h"
#include "engine/base/exception.h"
#include "engine/base/text.h"
#include "engine/value/json.h"

namespace statehive {
namespace {

bool HoldsValidText(const Value& value) {
  if (value.is_string()) return IsValidUtf8(value.string());
  return std::ranges::all_of(value.items(), HoldsValidText) &&
         std::ranges::all_of(value.members(), [](const Value::Member& member) {
           return HoldsValidText(member.key) && HoldsValidText(member.value);
         });
}

}  // namespace

void NodeContext::Set(VariableHandle variable, Value value) {
  CheckNodeValue(value, *this);
  step_.Assign(variable.ref->slot, std::move(value));
}

void NodeContext::SetOutput(Value value) {
  if (output_ != nullptr) Set(VariableHandle{output_}, std::move(value));
}

void NodeContext::Emit(absl::string_view name, Value params) {
  if (name.empty() || !IsValidUtf8(name) || !(params.is_undefined() || params.is_object())) {
    Fail("Emit takes a name, and an object or nothing");
    return;
  }
  CheckNodeValue(params, *this);
  step_.Emit(Value::String(name), std::move(params));
}

void NodeContext::Fail(absl::string_view reason) const {
  step_.Fail(absl::FailedPreconditionError(absl::StrCat(
      Quote(node_name_), ": ", IsValidUtf8(reason) ? std::string(reason) : Quote(reason))));
}

void NodeContext::FailOnType(absl::string_view parameter, absl::string_view type_name,
                             const Value& value) const {
  Fail(absl::StrCat(Quote(parameter), " must be ", type_name, ", not ", Quote(ToJson(value))));
}

void CallNode(absl::string_view name, StepContext& context,
              absl::FunctionRef<void(NodeContext&)> call, const VariableRef* output) {
  // A node may read the world outside, so there is no telling when its answer will change.
  context.MarkVolatile();
  NodeContext node_context(name, context, output);
  if (const std::optional<std::string> thrown = ExceptionOf([&] { call(node_context); })) {
    node_context.Fail(*thrown);
  }
}

void CheckNodeValue(const Value& value, const NodeContext& context) {
  if (value.depth() > kMaxValueDepth) {
    context.Fail(absl::StrCat("its value is nested deeper than the limit of ", kMaxValueDepth));
  } else if (!HoldsValidText(value)) {
    context.Fail("its value holds invalid UTF-8");
  }
}

}  // namespace statehive
