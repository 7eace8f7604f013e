#include "engine/step/nodes.h"

#include <algorithm>
#include <exception>
#include <optional>

#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/build/builder.h"
#include "engine/value/json.h"

namespace statehive {
namespace {

// What `call` threw, if it did.
std::optional<std::string> ExceptionOf(absl::FunctionRef<void()> call) {
  try {
    call();
    return std::nullopt;
  } catch (const std::exception& exception) {
    return absl::StrCat("it threw ", Quote(exception.what()));
  } catch (...) {
    return "it threw an exception";
  }
}

bool HoldsValidText(const Value& value) {
  if (value.is_string()) return IsValidUtf8(value.string());
  return std::ranges::all_of(value.items(), HoldsValidText) &&
         std::ranges::all_of(value.members(), [](const Value::Member& member) {
           return HoldsValidText(member.key) && HoldsValidText(member.value);
         });
}

}  // namespace

void NodeSetup::Run(absl::FunctionRef<void()> construct) {
  Diagnostics& diagnostics = builder_.diagnostics();
  if (const std::optional<std::string> thrown = ExceptionOf(construct)) {
    diagnostics.Error(use_.location, absl::StrCat(Quote(use_.name), ": ", *thrown));
    return;
  }
  if (use_.parameters.program != nullptr) {
    diagnostics.Error(use_.location,
                      "a C++ node takes its parameters by name, each its own {expr}");
  }
  for (const Value::Member& member : use_.parameters.literal.members()) {
    const absl::string_view name = member.key.string();
    if (std::ranges::count(taken_, name) > 0) continue;
    diagnostics.Error(use_.location, absl::StrCat(Quote(use_.name), " has no parameter ",
                                                  Quote(name), DidYouMean(name, taken_)));
  }
}

Template NodeSetup::Take(absl::string_view name, bool required, bool (*accepts)(const Value&),
                         absl::string_view type_name) {
  taken_.emplace_back(name);
  const Template& all = use_.parameters;
  const Value* literal = all.literal.Find(name);
  for (const Template& part : all.parts) {
    if (all.literal.members()[part.position].key.string() != name) continue;
    if (part.program != nullptr || accepts(part.literal)) return part;
  }
  if (literal == nullptr ? required : !accepts(*literal)) {
    builder_.diagnostics().Error(
        use_.location, absl::StrCat(Quote(use_.name), " needs ", type_name, " for ", Quote(name),
                                    literal == nullptr ? "" : ", not " + ToJson(*literal)));
  }
  return {literal == nullptr ? Value() : *literal};
}

int NodeSetup::AddSlot(absl::string_view name) {
  data_slots_.push_back(builder_.AddSlot(
      {use_.state, absl::StrCat(use_.key, "/", name), Layout::Slot::Kind::kWord, lasting_data_}));
  return data_slots_.back();
}

VariableHandle NodeSetup::UseVariable(absl::string_view name) {
  return {builder_.UseVariable({std::string(name), use_.location})};
}

TagHandle NodeSetup::UseTag(absl::string_view name) {
  return {builder_.UseTag({std::string(name), use_.location})};
}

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
